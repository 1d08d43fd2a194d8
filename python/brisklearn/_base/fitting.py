"""What happens around every fit."""

import functools
import inspect
from collections.abc import Callable
from typing import Any, TypeVar, cast

from brisklearn._base.left_out import refuse_left_out
from brisklearn._input.row_order import warn_of_other_order
from brisklearn._runtime.valid import check_parameters

_Method = TypeVar("_Method", bound=Callable[..., Any])
_PER_ROW = ("y", "sample_weight", "groups")


def fitting(fit: _Method) -> _Method:
    """Check the parameters first, and leave the earlier fit intact if this one fails.

    The method must assign new objects to attributes, and never change the old ones in place.
    It sees numbers and flags as the plain types declared, so that no NumPy integer overflows.
    Since every fit passes through here, this also looks for rows given in different orders.
    """
    names = list(inspect.signature(fit).parameters)[1:]

    @functools.wraps(fit)
    def guarded(self: Any, *args: Any, **kwargs: Any) -> Any:
        before = dict(vars(self))
        refuse_left_out(self)
        plain = {
            name: value
            for name, value in check_parameters(self).items()
            if type(value) is not type(before.get(name, value))
        }
        if hasattr(X := args[0] if args else kwargs.get("X"), "iloc"):
            given = dict(zip(names, args, strict=False)) | kwargs
            warn_of_other_order(X, **{name: given.get(name) for name in _PER_ROW})
        try:
            vars(self).update(plain)
            result = fit(self, *args, **kwargs)
            self._after_fit(X)
            return result
        except BaseException:
            if self._restores_after_failure:
                self.__dict__ = dict(before)
            raise
        finally:
            for name, value in plain.items():
                # A callback or another thread may have set a new value meanwhile.
                if vars(self).get(name) is value:
                    vars(self)[name] = before[name]

    return cast(_Method, guarded)


def wrap_own_methods(cls: type, wrap: Callable[[Any], object], *names: str) -> None:
    for name in names:
        if inspect.isfunction(method := vars(cls).get(name)):
            setattr(cls, name, wrap(method))
