"""Our decision trees as scikit-learn's, which round their features to float32."""

from typing import Any

import numpy as np
from sklearn import tree as sklearn_trees
from sklearn.tree._tree import NODE_DTYPE

from brisklearn._runtime.errors import warn
from brisklearn._runtime.types import Array
from brisklearn._to_sklearn.conversion import counterpart, refuse
from brisklearn._to_sklearn.tree_nodes import sklearn_tree
from brisklearn._trees.constraints import monotonic_trends
from brisklearn.exceptions import DataWarning
from brisklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

_RENAMED = {"left_child": "children_left", "right_child": "children_right"}
# From here float32 steps by 32, which blurs time stamps and identifiers.
_COARSE = 2.0**28
# Of a column's thresholds, so many may round to one float32 by chance.
_MOST_MERGED, _MOST_MERGED_SHARE = 2, 0.02
# Rows start to stray once float32 has fewer steps than this across so many of a column's splits.
_FEWEST_STEPS, _FEWEST_SPLITS = 100_000, 10


def tree_twin(model: Any, theirs: type | None = None) -> Any:
    """A value that float32 cannot tell from a threshold may go the other way; no other does."""
    for column, schema in model._schemas.items():
        if schema.kind not in ("boolean", "empty"):
            refuse(
                model,
                f"its trees take only numbers, and {_title(model, column)} is a {schema.kind} "
                "column. Encode it in a step before the model, as with OneHotEncoder",
            )
    theirs = theirs or getattr(sklearn_trees, type(model).__name__)
    twin: Any = counterpart(model, theirs, **growth_parameters(model))
    twin.n_outputs_, twin.max_features_ = model.n_outputs_, model.max_features_
    if hasattr(model, "classes_"):
        twin.classes_, twin.n_classes_ = model.classes_.copy(), np.intp(model.n_classes_)
    tree = model.tree_
    nodes = np.zeros(tree.node_count, NODE_DTYPE)
    for name in NODE_DTYPE.names:
        nodes[name] = getattr(tree, _RENAMED.get(name, name))
    is_wide = np.ones(tree.n_features, bool)
    if model._float32_columns is not None:
        is_wide[model._float32_columns] = False
    splits = np.flatnonzero((tree.children_left >= 0) & np.isfinite(tree.threshold))
    splits = splits[is_wide[tree.feature[splits]] & ~is_between_singles(tree.threshold[splits])]
    _check_precision(model, tree.feature[splits], tree.threshold[splits])
    nodes["threshold"][splits] = _after_rounding(tree.threshold[splits])
    values = np.ascontiguousarray(tree.value)
    twin.tree_ = sklearn_tree(nodes, values, tree.max_depth, tree.n_features)
    return twin


def growth_parameters(model: Any) -> dict[str, Any]:
    """Those of a tree or a forest that scikit-learn takes in another form."""
    return {
        "criterion": "squared_error" if model.criterion == "friedman_mse" else model.criterion,
        "monotonic_cst": monotonic_trends(model, model.monotonic_cst) or None,
    }


def is_between_singles(thresholds: Array) -> Array:
    """Which have so few bits that they came from float32 values, which a step may have widened.

    Large integers have few bits too.
    """
    is_short: Array = thresholds.view(np.uint64) % 2**22 == 0
    return is_short & (np.abs(thresholds) < 2**20)


def _title(model: Any, column: int) -> str:
    names = getattr(model, "feature_names_in_", None)
    return f"column {column if names is None else repr(names[column])}"


def _check_precision(model: Any, columns: Array, thresholds: Array) -> None:
    order = np.lexsort((thresholds, columns))
    columns, thresholds = columns[order], thresholds[order]
    with np.errstate(over="ignore"):
        rounded = thresholds.astype(np.float32)
    is_merged = (rounded[1:] == rounded[:-1]) & (columns[1:] == columns[:-1])
    is_merged &= ~np.isclose(thresholds[1:], thresholds[:-1], rtol=1e-13, atol=0)
    totals = np.bincount(columns, minlength=model.n_features_in_)
    merged = np.bincount(columns[1:][is_merged], minlength=len(totals))
    is_blurred = merged > np.maximum(_MOST_MERGED, _MOST_MERGED_SHARE * totals)
    is_blurred[columns[(np.abs(thresholds) >= _COARSE) & (rounded != thresholds)]] = True
    if is_blurred.any():
        refuse(
            model,
            f"its trees round to float32, which is too coarse for the splits on "
            f"{_title(model, int(is_blurred.argmax()))}. Centre and scale that column, or fit on "
            "it as float32",
        )
    ends = np.cumsum(totals)
    for column in np.flatnonzero(totals >= _FEWEST_SPLITS).tolist():
        if _is_crowded(thresholds[ends[column] - totals[column] : ends[column]]):
            warn(
                DataWarning,
                f"scikit-learn's trees round to float32, which has too few digits for "
                f"{_title(model, column)}, so a few rows may take another branch. Centre that "
                "column, or fit on it as float32.",
            )


def _is_crowded(thresholds: Array) -> bool:
    """Whether these lie close together for their size, and most have more digits than float32."""
    rounded = thresholds.astype(np.float32)
    if np.ptp(thresholds) >= _FEWEST_STEPS * np.spacing(np.abs(rounded).max()):
        return False
    shortest = rounded.astype(str).astype(np.float64)
    return bool(np.isclose(shortest, thresholds, rtol=1e-13, atol=0).mean() < 0.5)


def _after_rounding(thresholds: Array) -> Array:
    """All values that round like a threshold must go one way: that of the shortest decimal.

    In data with few digits, such as 0.1, 0.2 and 0.3, that is the only one to occur.
    """
    rounded = thresholds.astype(np.float32)
    is_left = rounded.astype(str).astype(np.float64) <= thresholds
    last_left = np.where(is_left, rounded, np.nextafter(rounded, np.float32(-np.inf)))
    return np.where(is_left == (rounded <= thresholds), thresholds, last_left)


CONVERTERS = {DecisionTreeClassifier: tree_twin, DecisionTreeRegressor: tree_twin}
