"""Finding a model's converter, and what all converters share."""

import inspect
from importlib import import_module
from importlib.util import find_spec
from typing import Any, NoReturn, TypeVar

from brisklearn._runtime.fitted import check_fitted
from brisklearn.base import BaseEstimator

_Model = TypeVar("_Model")


def convert(model: Any) -> Any:
    """A fitted model of ours as scikit-learn's."""
    package, _, rest = type(model).__module__.partition(".")
    name = f"{__package__}.{rest.partition('.')[0]}"
    has_converters = package == "brisklearn" and find_spec(name) is not None
    converters = import_module(name).CONVERTERS if has_converters else {}
    if type(model) not in converters:
        refuse(model, "it has no such estimator")
    check_fitted(model)
    return converters[type(model)](model)


def refuse(model: BaseEstimator, why: str) -> NoReturn:
    raise ValueError(f"scikit-learn cannot express this {type(model).__name__}: {why}.")


def counterpart(model: BaseEstimator, theirs: type[_Model], **parameters: Any) -> _Model:
    """A new ``theirs`` with the model's parameters of the same names and its record of columns."""
    names = inspect.signature(theirs).parameters
    shared = {name: value for name, value in model.get_params(deep=False).items() if name in names}
    twin = theirs(**shared | parameters)
    for name in ("n_features_in_", "feature_names_in_"):
        if hasattr(model, name):
            setattr(twin, name, getattr(model, name))
    return twin
