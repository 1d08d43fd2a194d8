"""A fitted model's method, applied to each block."""

import copy
from functools import partial
from typing import Any

import numpy as np

from brisklearn._input.frames import count_rows, is_sparse, take_rows
from brisklearn._input.lazy import is_dask
from brisklearn._runtime.errors import ParameterError
from brisklearn._runtime.fitted import check_fitted
from brisklearn._runtime.types import Array, Data, Estimator, Output
from brisklearn._runtime.valid import Function
from brisklearn.dask._graph import Graph
from brisklearn.dask._pieces import Blocks
from brisklearn.neighbors import NearestNeighbors

# Whether a method's outputs came as a tuple or a list, and each as an array.
_Answer = tuple[type | None, list[Array]]


def predict(model: Estimator, X: Data, *, method: str = "predict", **options: Any) -> Output:
    """Apply a fitted model, ours or scikit-learn's, to each block of a Dask array or DataFrame.

    The model is copied, and tried at once on one row. The rest waits until it is computed.

    Parameters
    ----------
    model : fitted estimator
        Any model or pipeline.
    X : Dask array or DataFrame of shape (n_samples, n_features)
        The samples to predict.
    method : str
        Any method that treats each sample independently: "predict_proba", "transform", ...
    **options
        Further arguments of that method.

    Returns
    -------
    A lazy Dask array with the row chunks of ``X``; several if the method returns several arrays.

    Examples
    --------
    >>> import dask.array as da
    >>> from brisklearn.neighbors import KNeighborsClassifier
    >>> model = KNeighborsClassifier(1).fit([[0], [10]], ["low", "high"])
    >>> predict(model, da.from_array([[1], [9], [2]], chunks=2)).compute().tolist()
    ['low', 'high', 'low']
    """
    if not (isinstance(method, str) and callable(getattr(model, method, None))):
        raise ParameterError(f"method is {method!r}, which {type(model).__name__} lacks.")
    if method.startswith(("fit", "partial_fit")):
        raise ParameterError(f"method is {method!r}, which would fit another model to each block.")
    if isinstance(model, NearestNeighbors) and "_table" in vars(model):
        raise TypeError("This model's rows are themselves on Dask; call its own kneighbors.")
    check_fitted(model)
    blocks = Blocks(X)
    # A later fit of the model must not change results that are still to be computed.
    call = partial(_answer, copy.deepcopy(model), method, options)
    kind, examples = _try_one_row(call, blocks)

    graph = Graph(method)
    shared = graph.shared(call)
    outputs = [graph.task(_outputs_of, shared, node, examples) for node in blocks.nodes(graph)]
    arrays = graph.arrays(outputs, blocks.sizes, examples)
    return arrays[0] if kind is None else kind(arrays)


def _answer(model: Estimator, method: str, options: dict[str, Any], rows: Data) -> _Answer:
    result = getattr(model, method)(rows, **options)
    is_several = isinstance(result, (tuple, list)) and all(np.ndim(part) for part in result)
    parts = result if is_several else [result]
    title = f"{type(model).__name__}.{method}"
    if any(map(is_sparse, parts)):
        raise TypeError(
            f"{title} gives sparse output, which is not supported here. "
            "Give an encoder sparse_output=False."
        )
    arrays = [np.asarray(part) for part in parts]
    if any(array.shape[:1] != (count_rows(rows),) for array in arrays):
        raise ValueError(f"{title} does not give one result for each row.")
    return ((list if isinstance(result, list) else tuple) if is_several else None), arrays


def _first_output(call: Function, rows: Data) -> _Answer | None:
    return call(take_rows(rows, np.arange(1))) if count_rows(rows) else None


def _try_one_row(call: Function, blocks: Blocks) -> _Answer:
    for number in np.flatnonzero(np.not_equal(blocks.sizes, 0)).tolist():
        graph = Graph("try")
        if found := graph.compute(graph.task(_first_output, call, blocks.node(graph, number))):
            return found[0], [array[:0] for array in found[1]]
    raise ValueError("X is empty; it needs at least one row.")


def _outputs_of(call: Function, rows: Data, examples: list[Array]) -> list[Array]:
    return call(rows)[1] if count_rows(rows) else examples


class BlockwiseTransform:
    """List it first. It is no ``TransformerMixin``, whose ``set_output`` would gather the rows."""

    def transform(self: Any, X: Data) -> Output:
        """As on one machine; but a Dask table gives a lazy array, despite ``set_output``."""
        if is_dask(X):
            return predict(self, X, method="transform")
        return super().transform(X)  # type: ignore[misc]

    def fit_transform(self: Any, X: Data, y: Data = None, **fit_params: Any) -> Output:
        """Fit, and transform the same rows."""
        return self.fit(X, y, **fit_params).transform(X)
