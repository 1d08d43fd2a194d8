"""The forward pass behind predict, predict_proba and predict_log_proba."""

from contextlib import suppress
from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn.neural_network._base import ACTIVATIONS
from sklearn.utils.validation import _num_samples, validate_data

from brisklearn import _core
from brisklearn._accelerate.borrowing import original
from brisklearn._accelerate.fallback import require_gain
from brisklearn._accelerate.networks.layers import Layers, require_stock, sparse_rows
from brisklearn._runtime.threads import thread_count

# Fewer do not repay laying the weights out anew.
_FEWEST_ROWS = 500
# The gain lies in the hidden units. With more columns than this for each, a copy of X outweighs it.
_FEWEST_UNITS, _MOST_COLUMNS_PER_UNIT = 32, 2
# Laying out a column's weights takes as long as is won on this many sparse entries.
_FEWEST_ENTRIES_PER_COLUMN = 60


def _forward_pass_fast(self: Any, X: Any, check_input: bool = True) -> Any:
    require_gain(_num_samples(X) >= _FEWEST_ROWS)
    layers = Layers(self)
    n_units = sum(layers.sizes[1:-1])
    require_gain(n_units >= _FEWEST_UNITS, "the network is too small to gain")
    if issparse(X):
        is_full = X.nnz >= _FEWEST_ENTRIES_PER_COLUMN * layers.sizes[0]
        require_gain(is_full, "a sparse X with few entries for each column")
    else:
        is_by_rows = isinstance(X, np.ndarray) and X.flags.c_contiguous
        is_narrow = layers.sizes[0] <= _MOST_COLUMNS_PER_UNIT * n_units
        require_gain(is_by_rows or is_narrow, "a wide X that is not a C-ordered array")
    require_stock(ACTIVATIONS, self.activation, f"inplace_{self.activation}")
    X = validate_data(self, X, accept_sparse=["csr", "csc"], reset=False) if check_input else X
    dtype = np.result_type(X.dtype, layers.arrays[0].dtype)
    is_uniform = len({array.dtype for array in layers.arrays}) == 1
    if is_uniform and dtype.char in "fd":
        if issparse(X):
            rows = sparse_rows(X, dtype)
        else:
            rows = np.ascontiguousarray(X, None if X.dtype in (np.float32, np.float64) else dtype)
        flat = layers.flatten(layers.arrays, dtype)
        # The core refuses outputs that are not finite, which scikit-learn returns.
        with suppress(ValueError):
            network = _core.Network(layers.sizes, layers.activations, flat)
            outputs = network.forward(rows, 0, layers.count, thread_count(None))
            ACTIVATIONS[self.out_activation_](outputs)
            return outputs
    return original(type(self)._forward_pass_fast)(self, X, check_input=False)
