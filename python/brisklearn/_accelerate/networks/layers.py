"""A scikit-learn network's own arrays, read afresh at each call, in the form of the core."""

import itertools
from collections.abc import Mapping
from typing import Any

import numpy as np

from brisklearn import _core
from brisklearn._accelerate.fallback import require
from brisklearn._input.sparse import canonical_rows
from brisklearn._runtime.types import Array, Sparse

_UNITS = ("relu", "logistic", "tanh", "identity")


def require_stock(functions: Mapping[str, Any], key: str, name: str) -> None:
    """Programs get other units and losses by writing into scikit-learn's tables of them."""
    function = functions.get(key)
    found = getattr(function, "__module__", None), getattr(function, "__name__", None)
    require(found == ("sklearn.neural_network._base", name), "a custom activation or loss")


def sparse_rows(X: Any, dtype: Any) -> Sparse:
    """Duplicates are summed after the conversion, as in scikit-learn's products."""
    rows = X if X.dtype == dtype else type(X)((X.data.astype(dtype), X.indices, X.indptr), X.shape)
    return rows if rows.format == "csr" and _core.survey_sparse(rows)[0] else canonical_rows(rows)


class Layers:
    """``arrays`` are the weights of all layers and then their biases, as optimisers list them."""

    def __init__(self, model: Any) -> None:
        require(model.activation in _UNITS, "a custom activation or loss")
        self.arrays: list[Array] = [*model.coefs_, *model.intercepts_]
        self.count = model.n_layers_ - 1
        are_floats = all(type(a) is np.ndarray and a.dtype.char in "fd" for a in self.arrays)
        require(are_floats, "coefs_ or intercepts_ are not arrays of floats")
        # A model that was put together by hand may lack n_features_in_.
        first = self.arrays[0].shape[:1]
        self.sizes = (*first, *(biases.size for biases in model.intercepts_))
        pairs = list(itertools.pairwise(self.sizes))
        self.shapes = pairs + [pair[1:] for pair in pairs]
        require(len(pairs) == self.count and all(self.sizes), "the layers do not match")
        self.require_alike(self.arrays)
        self.activations = (*[model.activation] * (self.count - 1), "identity")

    def require_alike(self, arrays: list[Array]) -> None:
        require([array.shape for array in arrays] == self.shapes, "the layers do not match")

    def flatten(self, arrays: list[Array], dtype: Any) -> Array:
        by_layer = zip(arrays[: self.count], arrays[self.count :], strict=True)
        return np.concatenate([part.ravel() for layer in by_layer for part in layer], dtype=dtype)

    def unflatten(self, flat: Array) -> list[Array]:
        """Views, in the order of ``arrays``."""
        blocks = []
        for inputs, outputs in itertools.pairwise(self.sizes):
            blocks.append(flat[: (inputs + 1) * outputs].reshape(inputs + 1, outputs))
            flat = flat[blocks[-1].size :]
        return [block[:-1] for block in blocks] + [block[-1] for block in blocks]

    def overwrite(self, flat: Array) -> None:
        for array, values in zip(self.arrays, self.unflatten(flat), strict=True):
            array[...] = values
