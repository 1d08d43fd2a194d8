"""The base of all estimators: parameters, cloning and stored state."""

import copy
import inspect
from collections.abc import Callable
from dataclasses import field
from typing import TYPE_CHECKING, Any, ClassVar, Self, TypeVar, cast, dataclass_transform

from brisklearn._base.constructor import add_constructor, defaults_of
from brisklearn._base.docstrings import CompletedDocstring
from brisklearn._base.fitting import fitting, wrap_own_methods
from brisklearn._base.printing import as_text, is_laid_out, lays_out_parameters
from brisklearn._runtime import interop
from brisklearn._runtime.fitted import has_fitted_attributes
from brisklearn._runtime.requests import RequestMethods
from brisklearn._runtime.stored import State, Versioned
from brisklearn._runtime.traits import Traits
from brisklearn._runtime.types import Array
from brisklearn._runtime.valid import is_ours

_T = TypeVar("_T")
# Settings that are not parameters, yet belong to a clone.
_SETTINGS = ("_output_container", "_metadata_requests")


def _is_estimator(value: Any) -> bool:
    return hasattr(value, "get_params") and not isinstance(value, type)


@dataclass_transform(eq_default=False, field_specifiers=(field,))
class BaseEstimator(Versioned, RequestMethods):
    """The base of all estimators.

    A subclass's constructor stores each argument, unchanged, under its own name. ``fit`` checks
    them and sets attributes whose names end in an underscore.
    """

    # The cache lives outside __dict__, so it is never copied, pickled or compared.
    __slots__ = ("__dict__", "__weakref__", "_native_cache")
    # False for an estimator that fits its members in place, and so sees to a failed fit itself.
    _restores_after_failure: ClassVar[bool] = True

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        if is_ours(cls):
            add_constructor(cls)
            wrap_own_methods(cls, fitting, "fit", "partial_fit", "fit_transform", "fit_predict")
            cls.__doc__ = cast(str, CompletedDocstring(cls.__doc__ or ""))

    @classmethod
    def _upgraded(cls, stored: State) -> State:
        # A parameter that an older state lacks takes its default, unless an upgrade has set it.
        state = super()._upgraded(stored)
        if is_ours(cls):
            for name, default in defaults_of(cls).items():
                if default is not inspect.Parameter.empty:
                    state.setdefault(name, default)
        return state

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The parameters by name; with ``deep``, those of inner estimators as ``outer__inner``."""
        params = {name: getattr(self, name) for name in defaults_of(type(self))}
        if deep:
            params.update(self._named_members())
            for name, value in list(params.items()):
                if _is_estimator(value):
                    params.update({f"{name}__{k}": v for k, v in value.get_params().items()})
        return params

    def set_params(self, **params: Any) -> Self:
        """Set parameters, those of inner estimators by ``outer__inner``, and return self."""
        own = defaults_of(type(self))
        nested: dict[str, dict[str, Any]] = {}
        # Whole parameters go first, since they may bring the members that other keys name.
        for key in sorted(params, key=lambda key: key not in own):
            name, _, inner = key.partition("__")
            if name not in own and name not in self._named_members():
                valid = ", ".join([*own, *self._named_members()])
                raise ValueError(
                    f"Invalid parameter {name!r} for {type(self).__name__}; it has: {valid}."
                )
            if inner:
                nested.setdefault(name, {})[inner] = params[key]
            elif name in own:
                setattr(self, name, params[key])
            else:
                self._replace_member(name, params[key])
        for name, inner_params in nested.items():
            member = getattr(self, name) if name in own else self._named_members()[name]
            if not _is_estimator(member):
                raise ValueError(f"{name} is {member!r}, which has no parameters to set.")
            member.set_params(**inner_params)
        return self

    # The parameter, if any, that lists (name, estimator, ...) tuples, like a pipeline's steps.
    _members_parameter: ClassVar[str | None] = None

    def _named_members(self) -> dict[str, Any]:
        if self._members_parameter is None:
            return {}
        try:
            return {name: member for name, member, *_ in getattr(self, self._members_parameter)}
        except (TypeError, ValueError):
            # A malformed list is fit's to report; get_params must work on anything.
            return {}

    def _replace_member(self, name: str, member: Any) -> None:
        parameter = cast(str, self._members_parameter)
        entries = getattr(self, parameter)
        replaced = [(name, member, *entry[2:]) if entry[0] == name else entry for entry in entries]
        setattr(self, parameter, replaced)

    @lays_out_parameters
    def __repr__(self) -> str:
        return as_text(self)

    def _repr_html_(self) -> str | None:
        from brisklearn._base.diagram import as_html

        return as_html(self) if is_laid_out(self) else None

    def _sk_visual_block_(self) -> Any:
        from brisklearn._base.diagram import visual_block

        return visual_block(self)

    def _state_for_file(self, state: State) -> State:
        """What a model file holds in place of the state that a pickle does."""
        return state

    def _traits(self) -> Traits:
        return Traits()

    def _after_fit(self, X: Any) -> None:
        """Called with the first argument of any method of fitting that has succeeded."""

    def _native(self, build: Callable[[], _T]) -> _T:
        """A native object made from the fitted state, kept until an attribute is assigned."""
        cache = getattr(self, "_native_cache", None)
        if cache is None:
            cache = build()
            object.__setattr__(self, "_native_cache", cache)
        return cast(_T, cache)

    if TYPE_CHECKING:
        n_features_in_: int = field(init=False)
        feature_names_in_: Array = field(init=False)

        def fit(self, *args: Any, **kwargs: Any) -> Any: ...

    else:  # A visible __setattr__ would stop mypy from checking attributes.

        def __setattr__(self, name: str, value: Any) -> None:
            object.__setattr__(self, "_native_cache", None)
            object.__setattr__(self, name, value)

    def __sklearn_clone__(self) -> Self:
        fresh = _rebuilt(self)
        for name in _SETTINGS:
            if name in vars(self):
                setattr(fresh, name, copy.deepcopy(getattr(self, name)))
        return fresh

    def __sklearn_is_fitted__(self) -> bool:
        return has_fitted_attributes(self) or not self._traits().requires_fit

    def __sklearn_tags__(self) -> Any:
        return interop.tags_from(self._traits())


# The slots stay; but scikit-learn's base, which a subclass may list too, refuses to pickle by them.
del BaseEstimator.__slots__


def _rebuilt(estimator: _T) -> _T:
    params = cast(Any, estimator).get_params(deep=False)
    return type(estimator)(**{name: clone(value, safe=False) for name, value in params.items()})


def clone(estimator: _T, *, safe: bool = True) -> _T:
    """An unfitted estimator with the same parameters; or a list, tuple, set or dict of such.

    With ``safe=False``, anything that is not an estimator is copied instead of refused.
    """
    original: Any = estimator
    if type(original) is dict:
        return cast(_T, {key: clone(value, safe=safe) for key, value in original.items()})
    if type(original) in (list, tuple, set, frozenset):
        return cast(_T, type(original)(clone(item, safe=safe) for item in original))
    if hasattr(type(original), "__sklearn_clone__"):
        return cast(_T, original.__sklearn_clone__())
    if _is_estimator(original):
        return _rebuilt(estimator)
    if safe:
        raise TypeError(f"Cannot clone {estimator!r}: pass an estimator instance, with get_params.")
    return copy.deepcopy(estimator)
