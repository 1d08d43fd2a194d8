"""Whether an estimator is fitted, and care of its fitted attributes."""

from brisklearn._runtime.interop import compatible, traits_of
from brisklearn._runtime.types import Array, Estimator
from brisklearn.exceptions import NotFittedError


def forget(estimator: Estimator, *names: str) -> None:
    """Drop attributes that an earlier fit set and this one does not."""
    for name in names:
        estimator.__dict__.pop(name, None)


def is_fitted(estimator: Estimator) -> bool:
    if own_test := getattr(type(estimator), "__sklearn_is_fitted__", None):
        return bool(own_test(estimator))
    return has_fitted_attributes(estimator) or not traits_of(estimator).requires_fit


def has_fitted_attributes(estimator: Estimator) -> bool:
    state = vars(estimator)
    return "n_features_in_" in state or any(
        name.endswith("_") and not name.startswith("__") for name in state
    )


def check_fitted(estimator: Estimator) -> None:
    if not is_fitted(estimator):
        raise compatible(NotFittedError)(
            f"This {type(estimator).__name__} is not fitted yet; call fit before using it."
        )


def frozen(array: Array) -> Array:
    """Make an array read-only, as those behind a native cache must be."""
    array.flags.writeable = False
    return array
