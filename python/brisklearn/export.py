"""Export fitted models to ONNX or scikit-learn."""

from importlib.util import find_spec
from typing import Any

from brisklearn._runtime.errors import warn
from brisklearn._runtime.fitted import check_fitted
from brisklearn._runtime.sklearn_versions import TESTED_VERSIONS, is_tested_version
from brisklearn._runtime.types import Data, Estimator
from brisklearn._to_sklearn.conversion import convert_whole

__all__ = ["to_onnx", "to_sklearn"]


def to_onnx(model: Estimator, X: Data = None) -> Any:
    """An ``onnx.ModelProto`` with the same predictions, for onnxruntime in any language.

    A model fitted on a DataFrame gets an input for each column, under its name: doubles, strings
    with "nan" for a missing value, or times as int64 microseconds. One fitted on an array of
    numbers gets the matrix ``X``.

    A classifier gives ``label`` and ``probabilities``; or if it has none, ``label`` and the
    ``scores`` of ``decision_function``. A regressor gives ``prediction``, k-means ``label`` and
    ``distances``, and a transformer ``transformed``.

    Parameters
    ----------
    model : estimator
        A fitted estimator, pipeline, search, or calibrated or automatic model. It is not changed.
    X : DataFrame or array, optional
        Some rows, of which only the types are read. Their float32 columns become float32 inputs,
        and are rounded between steps as the model rounds them.

    Raises
    ------
    ValueError
        If the model cannot be exported. The message says which part, and why.

    Examples
    --------
    >>> from brisklearn.tree import DecisionTreeClassifier
    >>> graph = to_onnx(DecisionTreeClassifier().fit([[1.0], [3.0]], ["no", "yes"])).graph
    >>> [each.name for each in graph.input], [each.name for each in graph.output]
    (['X'], ['label', 'probabilities'])
    """
    _check_estimator(model)
    if find_spec("onnx") is None:
        raise ImportError("to_onnx needs the package onnx: pip install onnx")
    from brisklearn._to_onnx.assembly import assemble

    return assemble(model, X)


def to_sklearn(model: Estimator) -> Any:
    """A plain scikit-learn model with the same predictions, which needs no brisklearn.

    The result is usually scikit-learn's class of the same name. A search gives its best model,
    and an estimator whose work takes several steps in scikit-learn gives a pipeline.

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
    _check_estimator(model)
    _check_sklearn()
    check_fitted(model)
    return convert_whole(model)


def _check_estimator(model: Any) -> None:
    if isinstance(model, type) or not hasattr(model, "fit"):
        raise TypeError(f"model must be a fitted estimator, got {model!r:.60}.")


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
