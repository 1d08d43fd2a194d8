"""Putting a dispatcher in the place of one method or function, and taking it out again.

It goes inside scikit-learn's decorators, so that their checks of parameters, ``available_if`` and
``set_output`` apply to native calls as to any other.
"""

import copy
import functools
import inspect
from collections.abc import Callable
from types import CellType, FunctionType, ModuleType
from typing import Any

from brisklearn._accelerate.borrowing import Function, copy_of
from brisklearn._accelerate.coverage import Target
from brisklearn._accelerate.dispatch import dispatcher, pass_on
from brisklearn._accelerate.frames import drop_unseen, unseen
from brisklearn._accelerate.replaced import has_replaced_method
from brisklearn._accelerate.state import STATE

_ABSENT = object()


class Patch:
    """A value for an attribute of a class, a module or a closure's cell."""

    def __init__(self, holder: Any, name: str, value: Any) -> None:
        self._holder, self._name, self._value = holder, name, value
        self._before: Any = _ABSENT

    def _present(self) -> Any:
        if isinstance(self._holder, type):
            return vars(self._holder).get(self._name, _ABSENT)
        return getattr(self._holder, self._name)

    def apply(self) -> None:
        self._before = self._present()
        setattr(self._holder, self._name, self._value)

    def undo(self) -> None:
        # What someone has put there since stays. If it calls ours, that now passes the call on.
        if self._present() is not self._value:
            return
        if self._before is _ABSENT:
            delattr(self._holder, self._name)
        else:
            setattr(self._holder, self._name, self._before)


def around(module: ModuleType, path: str, wrapper: Function) -> list[Patch]:
    """While the accelerator is on, ``wrapper(original, ...)`` gets the calls of a function.

    ``path`` is "function" or "Class.method". There is no patch if this version lacks it.
    """
    owner, _, name = path.rpartition(".")
    holder = getattr(module, owner, None) if owner else module
    if (original := getattr(holder, name, None)) is None:
        return []
    return [Patch(holder, name, wrapping(original, wrapper))]


def wrapping(original: Function, wrapper: Function) -> Function:
    @functools.wraps(original)
    @unseen
    def wrapped(*args: Any, **kwargs: Any) -> Any:
        try:
            return wrapper(original, *args, **kwargs) if STATE.is_on else original(*args, **kwargs)
        except BaseException as error:
            drop_unseen(error)
            raise

    return wrapped


def patch_for(target: Target, module: ModuleType) -> Patch | None:
    """None where scikit-learn lacks the target, or another library has replaced it."""
    holder = module if target.owner is None else getattr(module, target.owner, None)
    found = inspect.getattr_static(holder, target.name, None)
    is_theirs = getattr(holder, "__module__", module.__name__).startswith("sklearn.")
    if not is_theirs or not _is_plain_sklearn(found):
        return None
    if target.owner is None:
        return _function_patch(target, module, found)
    assert isinstance(holder, type)
    replaced = _with_body(found, lambda body: dispatcher(target, body, holder))
    if target.name not in vars(holder):
        replaced = _with_outermost(replaced, lambda own: _for_exact_type(own, holder, target))
    return Patch(holder, target.name, replaced)


def _is_plain_sklearn(found: Any) -> bool:
    while found is not None:
        function = getattr(found, "fn", found)
        if not isinstance(function, FunctionType):
            return False
        if not function.__globals__.get("__name__", "").startswith("sklearn."):
            return False
        if (found := getattr(function, "__wrapped__", None)) is None:
            return True
    return False


def _cell_of_wrapped(wrapper: Any) -> CellType | None:
    wrapped = getattr(wrapper, "__wrapped__", _ABSENT)
    cells = getattr(wrapper, "__closure__", None) or ()
    return next((cell for cell in cells if cell == CellType(wrapped)), None)


def _function_patch(target: Target, module: ModuleType, function: Function) -> Patch:
    # Scorers, earlier imports and pickles hold the function itself, so it changes from within.
    cell = None
    while (inner := _cell_of_wrapped(function)) is not None:
        cell, function = inner, inner.cell_contents
    ours = dispatcher(target, function, None)
    return Patch(module, target.name, ours) if cell is None else Patch(cell, "cell_contents", ours)


def _with_outermost(method: Any, change: Callable[[Function], Function]) -> Any:
    """A function changed, or a copy of an ``available_if`` descriptor with its function changed."""
    if isinstance(method, FunctionType):
        return change(method)
    descriptor = copy.copy(method)
    descriptor.fn = change(method.fn)
    return descriptor


def _with_body(method: Any, change: Callable[[Function], Function]) -> Any:
    """Copies of a method's decorators around its changed body. Other classes share the method."""

    def rebuild(function: Any) -> Function:
        if (cell := _cell_of_wrapped(function)) is None:
            return change(function)
        inner = CellType(_with_body(cell.cell_contents, change))
        closure = tuple(inner if each is cell else each for each in function.__closure__)
        return functools.wraps(function)(copy_of(function, function.__globals__, closure))

    return _with_outermost(method, rebuild)


def _for_exact_type(method: Function, owner: type, target: Target) -> Function:
    """An inherited method, which must hide neither a subclass's other bases nor a base's mock."""

    @functools.wraps(method)
    @unseen
    def own(self: Any, /, *args: Any, **kwargs: Any) -> Any:
        try:
            if type(self) is owner and not has_replaced_method(owner, {}):
                return method(self, *args, **kwargs)
            base = super(owner, self) if isinstance(self, owner) else None
            inherited = getattr(base, target.name) if base else method.__get__(self)
            return pass_on(target, type(self), inherited, args, kwargs)
        except BaseException as error:
            drop_unseen(error)
            raise

    # Pickle finds a function by these.
    own.__module__, own.__qualname__ = owner.__module__, f"{owner.__qualname__}.{target.name}"
    return own
