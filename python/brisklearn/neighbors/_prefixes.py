"""Fewer neighbours as the nearest of more, so that a search queries each fold once."""

from typing import Any

import numpy as np

from brisklearn._meta.prefixes import Prefixes, declare_prefixes
from brisklearn._numeric.search import Found
from brisklearn._runtime.prepared import prepared
from brisklearn._runtime.types import Data
from brisklearn.neighbors._voting import KNeighborsClassifier, KNeighborsRegressor


def _applies(model: Any, is_inspected: bool) -> bool:
    # The model that `_cut` gives cannot be pickled or fitted again.
    return not is_inspected


def _cut(model: Any, longest: Any) -> float:
    # Names the query without keeping the model's rows alive.
    key = vars(longest).setdefault("_query_key", object())
    n_rows, k = longest.n_samples_fit_, int(model.n_neighbors)

    def nearest(X: Data) -> Found:
        most = min(longest.n_neighbors, n_rows)
        # Equal distances are ordered by index, so the first k are those of a query for k.
        distances, indices = prepared(X, key, lambda: longest._nearest(X, most))
        return np.array(distances[:, :k], order="C"), np.array(indices[:, :k], order="C")

    # With too few rows, its own query raises.
    if k <= n_rows:
        vars(model)["_nearest"] = nearest
    return 1.0


declare_prefixes(
    Prefixes("n_neighbors", _applies, _cut, free=("weights",)),
    *(KNeighborsClassifier, KNeighborsRegressor),
)
