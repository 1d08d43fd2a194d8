"""From what scikit-learn's checks return to what the native passes read."""

from typing import Any

import numpy as np
from scipy.sparse import issparse

from brisklearn._accelerate.fallback import require
from brisklearn._input.numbers import check_matrix
from brisklearn._input.sparse import with_values
from brisklearn._runtime.types import Rows


def checks_for(X: Any, accepts_sparse: bool = True) -> dict[str, Any]:
    """The options of ``validate_data``. ``native_rows`` is faster at finding NaN in dense rows."""
    return {"accept_sparse": accepts_sparse and "csr", "ensure_all_finite": issparse(X)}


def native_rows(X: Any) -> Rows:
    """Sparse entries stay as they are stored, since ``binarize`` takes duplicates one by one."""
    is_float = X.dtype in (np.float32, np.float64)
    require(is_float or X.dtype.kind in "biu", "X is of an unusual type")
    if not issparse(X):
        return check_matrix(X)
    require(X.shape[1] < 2**31, "X has too many columns")
    return X if is_float else with_values(X, X.data.astype(np.float64))
