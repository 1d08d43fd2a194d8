"""Fitted models in other libraries' forms."""

from typing import Any

from brisklearn._runtime.types import Estimator
from brisklearn._to_sklearn.conversion import convert

__all__ = ["to_sklearn"]


def to_sklearn(model: Estimator) -> Any:
    """A plain scikit-learn model with the same predictions, which needs no brisklearn.

    Parameters
    ----------
    model : estimator
        A fitted brisklearn estimator or pipeline. It is not changed.

    Raises
    ------
    ValueError
        If scikit-learn cannot express the model. The message says which part.
    """
    return convert(model)
