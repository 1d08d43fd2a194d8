"""Predicting from the arrays of scikit-learn's trees, as they are at the call."""

import math
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn.tree._tree import Tree

from brisklearn import _core
from brisklearn._accelerate.fallback import require
from brisklearn._runtime.threads import thread_count
from brisklearn._runtime.types import Array, Rows

IRREGULAR = "a tree is not as scikit-learn grows them"
# Below this, asking how many threads there are costs more than they would save.
_FEWEST_WALKS_FOR_THREADS = 2000
# From this many trees, rows in C order save more than the copy costs.
_FEWEST_TREES_FOR_COPY = 8


def plain_rows(model: Any, X: Any) -> Array | None:
    """X as float32, if scikit-learn's slower checks would plainly have nothing to say."""
    names = vars(model).get("feature_names_in_")
    if type(X) is np.ndarray:
        is_plain = names is None and X.dtype.kind in "fiub"
    elif type(X) is getattr(sys.modules.get("pandas"), "DataFrame", None):
        is_plain = names is not None and X.columns.tolist() == names.tolist()
        is_plain = is_plain and all(
            isinstance(t, np.dtype) and t.kind in "fiub" for t in set(X.dtypes)
        )
    else:
        return None
    if not is_plain or X.shape[1:] != (vars(model).get("n_features_in_"),) or not len(X):
        return None
    with np.errstate(all="ignore"):
        rows = np.asarray(X, np.float32) if names is None else X.to_numpy(np.float32)
    return rows if _core.largest_magnitude(rows.ravel("K")[None], 1) < math.inf else None


def trees_of(members: Any, kinds: set[type], n_features: int) -> list[Any]:
    """The members' ``tree_``."""
    require(set(map(type, members)) <= kinds, "an estimator is not one of scikit-learn's trees")
    trees = [member.tree_ for member in members]
    is_regular = {member.n_features_in_ for member in members} == {n_features}
    require(is_regular and set(map(type, trees)) == {Tree}, IRREGULAR)
    return trees


def _walk(
    walk: Callable[[Rows, int], Array | None], X: Any, n_trees: int, n_jobs: int | None
) -> Array:
    is_matrix = X.format == "csr" if issparse(X) else isinstance(X, np.ndarray)
    require(is_matrix and X.dtype == np.float32 and X.ndim == 2, "unchecked input is invalid")
    if not issparse(X) and (n_trees >= _FEWEST_TREES_FOR_COPY or not X.flags.aligned):
        X = np.require(X, requirements=["C", "A"])
    are_few = X.shape[0] * n_trees < _FEWEST_WALKS_FOR_THREADS
    found = walk(X, 1 if are_few and n_jobs != 0 else thread_count(n_jobs))
    require(found is not None, IRREGULAR)
    assert found is not None
    return found


def sums(
    trees: list[Any],
    X: Any,
    shape: tuple[int, ...],
    n_jobs: int | None = None,
    votes: Array | None = None,
) -> Array:
    """For each row, the sum over the trees of its leaves' values, which have this shape."""
    width = math.prod(shape)
    total = _walk(
        lambda rows, threads: _core.scikit_sums(trees, rows, width, votes, threads),
        X,
        len(trees),
        n_jobs,
    )
    return total.reshape(len(total), *shape)


def leaves(trees: list[Any], X: Any, n_jobs: int | None = None) -> Array:
    """(n_trees, n_rows)"""
    return _walk(
        lambda rows, threads: _core.scikit_leaves(trees, rows, threads), X, len(trees), n_jobs
    )
