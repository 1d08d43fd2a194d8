"""What happens around every fit."""

import functools
import inspect
from collections.abc import Callable
from typing import Any, TypeVar, cast

from brisklearn._input.row_order import warn_of_other_order
from brisklearn._runtime.valid import check_parameters

_Method = TypeVar("_Method", bound=Callable[..., Any])
_FITTING_METHODS = ("fit", "partial_fit", "fit_transform", "fit_predict")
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
        checked = check_parameters(self).items()
        plain = {name: value for name, value in checked if value is not before.get(name, value)}
        if hasattr(X := args[0] if args else kwargs.get("X"), "iloc"):
            given = dict(zip(names, args, strict=False)) | kwargs
            warn_of_other_order(X, **{name: given.get(name) for name in _PER_ROW})
        try:
            vars(self).update(plain)
            result = fit(self, *args, **kwargs)
            vars(self).update({name: before[name] for name in plain})
            return result
        except BaseException:
            if self._restores_after_failure:
                self.__dict__ = before
            raise

    return cast(_Method, guarded)


def guard_fitting_methods(cls: type) -> None:
    for name in _FITTING_METHODS:
        if inspect.isfunction(method := vars(cls).get(name)):
            setattr(cls, name, fitting(method))
