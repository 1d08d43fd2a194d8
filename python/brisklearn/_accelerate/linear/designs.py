"""scikit-learn's checked matrices, as the native passes take them."""

from typing import Any

import numpy as np

from brisklearn import _core
from brisklearn._runtime.threads import thread_count
from brisklearn._runtime.types import Array


def sparse_design(
    parts: tuple[Array, Array, Array], n_columns: int, weights: Array | None = None
) -> _core.SparseDesign:
    """From CSR's ``indptr``, ``indices`` and ``data``."""
    starts, columns, values = parts
    frame = np.zeros(n_columns), np.ones(n_columns), weights
    columns = columns.astype(np.int32, copy=False)
    return _core.SparseDesign(starts, columns, values, *frame, thread_count(None))


def parts_of(X: Any) -> tuple[Array, Array, Array]:
    rows = X.tocsr()
    return rows.indptr, rows.indices, rows.data


def table_shape(X: Any) -> tuple[int, int]:
    """The shape of an X that is not yet checked; (0, 0) for a list or whatever is no table."""
    shape = getattr(X, "shape", ())
    return shape if isinstance(shape, tuple) and len(shape) == 2 else (0, 0)
