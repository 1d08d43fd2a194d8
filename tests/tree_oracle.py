"""Trees by exhaustive search and plain loops."""

from itertools import combinations

import numpy as np


def impurity(y, weights, criterion):
    shares = weights / weights.sum()
    if criterion == "squared_error":
        y = y.reshape(len(y), -1).astype(float)
        y = y - y[0]
        return (shares @ (y - shares @ y) ** 2).mean()
    if criterion == "absolute_error":
        columns = y.reshape(len(y), -1).T.astype(float)
        return np.mean([(np.abs(each - each[:, None]) @ shares).min() for each in columns])
    if criterion == "poisson":
        y = y.reshape(len(y), -1).astype(float)
        ratios = np.divide(y, shares @ y, out=np.ones_like(y), where=y > 0)
        return (shares @ (y * np.log(ratios))).mean()
    p = np.bincount(y, shares)
    p = p[p > 0]
    return 1 - p @ p if criterion == "gini" else -(p @ np.log2(p))


def gain(left, y, weights, criterion):
    """The fall in impurity when the rows marked ``left`` are split from the others."""
    sides = (weights[s].sum() * impurity(y[s], weights[s], criterion) for s in (left, ~left))
    return impurity(y, weights, criterion) - sum(sides) / weights.sum()


def divisions(x, is_categorical):
    """Every way in which one column can divide the rows."""
    gaps = np.isnan(x)
    values = np.unique(x[~gaps])
    if is_categorical:
        sizes = range(1, len(values) + 1)
        sides = [np.isin(x, subset) for size in sizes for subset in combinations(values, size)]
    else:
        sides = [x <= value for value in values]
        sides += [side | gaps for side in sides] if gaps.any() else []
    return [side for side in sides if not side.all()]


def best_gain(X, y, weights, criterion, is_categorical, least_rows=1, least_weight=0):
    """None if no division is allowed."""
    gains = [
        gain(left, y, weights, criterion)
        for x, flag in zip(X.T, is_categorical, strict=True)
        for left in divisions(x, flag)
        if min(left.sum(), (~left).sum()) >= least_rows
        and min(weights[left].sum(), weights[~left].sum()) >= least_weight
        and (criterion != "poisson" or np.array_equal(y[left].any(0), y[~left].any(0)))
    ]
    return max(gains, default=None)


def goes_left(tree, node, X):
    x = X[:, tree.feature[node]].astype(float)
    gaps_left = bool(tree.missing_go_to_left[node])
    if np.isnan(tree.threshold[node]):
        return np.isin(x, tree.listed_categories(node)) != gaps_left
    return np.where(np.isnan(x), gaps_left, x <= tree.threshold[node])


def rows_of_nodes(tree, X):
    rows = {0: np.arange(len(X))}
    for node in np.flatnonzero(tree.children_left >= 0):
        left = goes_left(tree, node, X[rows[node]])
        rows[tree.children_left[node]] = rows[node][left]
        rows[tree.children_right[node]] = rows[node][~left]
    return rows


def leaves(tree, X):
    found = np.zeros(len(X), int)
    for node, rows in rows_of_nodes(tree, X).items():
        if tree.children_left[node] < 0:
            found[rows] = node
    return found
