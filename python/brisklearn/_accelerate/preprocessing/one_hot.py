"""OneHotEncoder.transform. What to drop is decided for each level, and not for each row."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn import get_config
from sklearn.utils._set_output import _get_output_config

from brisklearn._accelerate.fallback import require
from brisklearn._accelerate.preprocessing.encoders import encode_levels

_NOWHERE = -1


def transform(self: Any, X: Any) -> Any:
    require(hasattr(self, "_n_features_outs"), "not fitted")
    container = _get_output_config("transform", self)["dense"]
    require(container == "default" or not self.sparse_output, "sparse output as a frame")
    dtype = np.dtype(self.dtype)
    require(dtype.kind in "biuf" and dtype != np.float16, "an unusual dtype")
    width = sum(self._n_features_outs)
    policy, dropped = self.handle_unknown, self._drop_idx_after_grouping
    warns = policy == "warn" or self.drop is not None
    encoded = encode_levels(self, X, "infrequent_if_exist" if policy == "warn" else policy, warns)

    n_rows = len(encoded[0][2])
    require(max(width, n_rows * len(encoded)) < 2**31, "over 2**31 cells")
    by_column = np.empty((len(encoded), n_rows), np.int32)
    start, is_full = 0, True
    for index, (numbers, is_kept, codes) in enumerate(encoded):
        targets = start + numbers
        if dropped is not None and dropped[index] is not None:
            is_kept = is_kept & (numbers != dropped[index])
            targets -= numbers > dropped[index]
        if not is_kept.all():
            is_full, targets[~is_kept] = False, _NOWHERE
        targets.astype(np.int32).take(codes, out=by_column[index], mode="clip")
        start += self._n_features_outs[index]

    indices = by_column.T.ravel()
    if is_full:
        ends = np.arange(0, indices.size + 1, len(encoded), dtype=np.int32)
    else:
        ends = np.zeros(n_rows + 1, np.int32)
        (by_column != _NOWHERE).sum(axis=0, dtype=np.int32).cumsum(out=ends[1:])
        indices = indices.compress(indices != _NOWHERE)
    is_array = get_config()["sparse_interface"] == "sparray"
    build = sparse.csr_array if is_array else sparse.csr_matrix
    result = build((np.ones(len(indices), dtype), indices, ends), shape=(n_rows, width))
    return result if self.sparse_output else result.toarray()
