"""Fitted models in other libraries' forms."""

from typing import Any

from brisklearn._runtime.errors import warn
from brisklearn._runtime.fitted import check_fitted
from brisklearn._runtime.sklearn_versions import TESTED_VERSIONS, is_tested_version
from brisklearn._runtime.types import Estimator
from brisklearn._to_sklearn.conversion import convert_whole

__all__ = ["to_sklearn"]


def to_sklearn(model: Estimator) -> Any:
    """A plain scikit-learn model with the same predictions, which needs no brisklearn.

    It is mostly of the class with the same name. A search gives its best model, and what
    scikit-learn does in several steps gives a pipeline.

    Parameters
    ----------
    model : estimator
        A fitted estimator or pipeline, whose parts may come from either library. It is not changed.

    Raises
    ------
    ValueError
        If scikit-learn cannot express the model. The message says which part, and why.

    Examples
    --------
    >>> from brisklearn.preprocessing import StandardScaler
    >>> plain = to_sklearn(StandardScaler().fit([[1.0], [3.0]]))
    >>> type(plain).__module__.partition(".")[0], plain.transform([[4.0]]).tolist()
    ('sklearn', [[2.0]])
    """
    if isinstance(model, type) or not hasattr(model, "fit"):
        raise TypeError(f"model must be a fitted estimator, got {model!r:.60}.")
    _check_sklearn()
    check_fitted(model)
    return convert_whole(model)


def _check_sklearn() -> None:
    try:
        from sklearn import __version__ as version
    except ImportError as error:
        raise ImportError(
            f"to_sklearn needs scikit-learn: pip install 'scikit-learn=={TESTED_VERSIONS[-1]}.*'."
        ) from error
    if not is_tested_version(version):
        warn(
            RuntimeWarning,
            f"to_sklearn is tested with scikit-learn {' and '.join(TESTED_VERSIONS)}, and this is "
            f"{version}. Compare the result's predictions with the model's before you use it.",
        )
