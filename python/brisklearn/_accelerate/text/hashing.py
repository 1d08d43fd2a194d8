"""HashingVectorizer.transform."""

from collections.abc import Sized
from numbers import Integral
from typing import Any

import numpy as np

from brisklearn import _core
from brisklearn._accelerate.fallback import require
from brisklearn._accelerate.text.reading import is_repeatable, reading, require_usual
from brisklearn._numeric.terms import count_terms, weighted_entries
from brisklearn._runtime.interop import as_sparse_output
from brisklearn._runtime.threads import thread_count
from brisklearn._runtime.types import Output


def transform(self: Any, X: Any) -> Output:
    require(self.dtype in (np.float64, np.float32), "a dtype that is not a float")
    require_usual(self, X)
    is_size = isinstance(self.n_features, Integral) and 0 < int(self.n_features) < 2**31
    require(is_size and self.norm in ("l1", "l2", None), "an invalid parameter")
    require(not isinstance(X, Sized) or len(X), "no documents")
    with reading(self, X) as (reader, documents):
        read = reader.read(documents, takes_bytes=True)
        if len(read) == 0:
            raise ValueError("Cannot vectorize empty sequence.")
        if read.has_other_objects:
            raise TypeError("feature names must be strings")
    require(not (read.has_surrogate and is_repeatable(self, X)), "text that UTF-8 cannot encode")
    columns = _core.HashedColumns(self.n_features, bool(self.alternate_sign))
    counts = count_terms(read, columns, self.dtype, self.binary, thread_count(None))
    if self.norm is not None:
        weighted_entries(counts, None, self.norm, False, thread_count(None), in_place=True)
    return as_sparse_output(counts)
