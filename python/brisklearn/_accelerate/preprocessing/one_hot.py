"""OneHotEncoder.transform. What to drop is decided for each level, and not for each row."""

from itertools import accumulate
from typing import Any

import numpy as np
from scipy import sparse
from sklearn import get_config
from sklearn.utils._set_output import _get_output_config

from brisklearn._accelerate.fallback import require
from brisklearn._accelerate.preprocessing.encoders import encode_levels
from brisklearn._accelerate.preprocessing.few_rows import UNKNOWN, places_in_few_rows
from brisklearn._runtime.types import Array

_NOWHERE = -1


def transform(self: Any, X: Any) -> Any:
    require(hasattr(self, "_n_features_outs"), "not fitted")
    container = _get_output_config("transform", self)["dense"]
    require(container == "default" or not self.sparse_output, "sparse output as a frame")
    dtype = np.dtype(self.dtype)
    require(dtype.kind in "biuf" and dtype != np.float16, "an unusual dtype")
    width = sum(self._n_features_outs)
    require(width < 2**31, "over 2**31 cells")
    policy = "infrequent_if_exist" if self.handle_unknown == "warn" else self.handle_unknown
    warns = self.handle_unknown == "warn" or self.drop is not None
    places = places_in_few_rows(self, X, policy != "error" and not warns)
    hot = _of_levels(self, X, policy, warns) if places is None else _of_places(self, places)

    indices, is_set = hot.ravel(), hot != _NOWHERE
    ends = np.arange(0, hot.size + 1, hot.shape[1], dtype=np.int32)
    if np.count_nonzero(is_set) < hot.size:
        is_set.sum(axis=1, dtype=np.int32).cumsum(out=ends[1:])
        indices = indices.compress(is_set.ravel())
    is_array = get_config()["sparse_interface"] == "sparray"
    build = sparse.csr_array if is_array else sparse.csr_matrix
    result = build((np.ones(len(indices), dtype), indices, ends), shape=(len(hot), width))
    return result if self.sparse_output else result.toarray()


def _of_levels(encoder: Any, X: Any, policy: str, warns: bool) -> Array:
    """The output that each cell sets, of shape (n_samples, n_features)."""
    encoded = encode_levels(encoder, X, policy, warns)
    n_rows, dropped = len(encoded[0][2]), encoder._drop_idx_after_grouping
    require(n_rows * len(encoded) < 2**31, "over 2**31 cells")
    by_column, start = np.empty((len(encoded), n_rows), np.int32), 0
    for index, (numbers, is_kept, codes) in enumerate(encoded):
        targets = start + numbers
        if dropped is not None and dropped[index] is not None:
            is_kept = is_kept & (numbers != dropped[index])
            targets -= numbers > dropped[index]
        targets[~is_kept] = _NOWHERE
        targets.astype(np.int32).take(codes, out=by_column[index], mode="clip")
        start += encoder._n_features_outs[index]
    return np.ascontiguousarray(by_column.T)


def _of_places(encoder: Any, places: Array) -> Array:
    hot: Array = places + list(accumulate(encoder._n_features_outs[:-1], initial=0))
    is_dropped = places == UNKNOWN
    if (given := encoder._drop_idx_after_grouping) is not None:
        dropped = np.array([2**31 if place is None else place for place in given])
        is_dropped |= places == dropped
        hot -= places > dropped
    hot[is_dropped] = _NOWHERE
    return hot.astype(np.int32)
