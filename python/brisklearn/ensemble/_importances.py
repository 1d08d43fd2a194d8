"""Importances of columns: in boosting, and in forests by the rows that each tree has not seen."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from brisklearn._input.groups import group_codes
from brisklearn._runtime.seeds import draw_seed
from brisklearn._runtime.types import Array, Data, Rows
from brisklearn._trees.ensemble import TreeEnsemble
from brisklearn._trees.gains import normalised
from brisklearn._trees.structure import Tree
from brisklearn._trees.targets import Targets
from brisklearn.ensemble._difficulty import unit_of
from brisklearn.ensemble._out_of_bag import LEAST_CHANCE_OF_CLASS, hidden_folds
from brisklearn.ensemble._row_keys import row_keys

if TYPE_CHECKING:
    from brisklearn.ensemble._forest_base import Forest

# A tree, the rows that it has not seen, and their weights.
_Trial = tuple[Tree, Array, Array]


def _branch_ends(tree: Tree) -> Array:
    """A node's branch is the nodes from itself to just before this one."""
    last = np.where(tree.children_left < 0, np.arange(tree.node_count), tree.children_right)
    for _ in range(tree.node_count.bit_length()):
        if np.array_equal(further := last[last], last):
            break
        last = further
    return last + 1


def score_importances(trees: list[Tree], origins: Array, n_features: int) -> Array:
    """Each column's share of the variance of sound trees' values, over their training rows.

    ``origins`` has the user's column for each that the trees read.
    """
    totals = np.zeros(n_features)
    leaves = [np.where(tree.children_left < 0, tree.value[:, 0, 0], 0) for tree in trees]
    unit = unit_of(np.concatenate(leaves))
    heaviest = max(tree.weighted_n_node_samples[0] for tree in trees)
    for tree, values in zip(trees, leaves, strict=True):
        splits = np.flatnonzero(tree.children_left >= 0)
        left, right = tree.children_left[splits], tree.children_right[splits]
        weights = (tree.weighted_n_node_samples / heaviest).clip(np.finfo(float).tiny)
        # A split's own value is no mean of its leaves' under most losses.
        spans = np.column_stack([np.arange(tree.node_count), _branch_ends(tree)]).ravel()
        means = np.add.reduceat(np.append(values / unit * weights, 0), spans)[::2] / weights
        gains = (
            (means[left] - means[right]) ** 2 * weights[left] * (weights[right] / weights[splits])
        )
        np.add.at(totals, origins[tree.feature[splits]], gains)
    return normalised(totals)


def oob_importances(forest: "Forest", X: Data, y: Data, weights: Data, groups: Data) -> Array:
    rows = forest._coded(X)
    forest._ensemble()  # refuses damaged trees
    targets = forest._targets(y, weights, rows.shape[0])
    n_rows, chances, draws = vars(forest.estimators_[-1])["_draw"]
    keys = row_keys(rows, targets.values)
    records = [vars(member).get("_seen_rows") for member in forest.estimators_]
    are_same = {record: record is not None and record.matches(keys) for record in set(records)}
    if n_rows != len(keys) or (records[-1] is not None and not are_same[records[-1]]):
        raise ValueError(
            f"oob_importances needs the X and y that fit was given: {n_rows:,} rows, in the same "
            "order. For held-out rows, or after a TargetEncoder, whose transform gives other "
            "values than fit saw, use inspection.permutation_importance."
        )
    if weights is None and chances is not None:
        targets = replace(targets, weights=chances)
    shares = targets.row_weights / targets.row_weights.sum()
    expected_draws = draws * (1 / n_rows if chances is None else chances / chances.sum())
    codes = group_codes(groups, n_rows)
    has_groups = codes is not None and len(np.unique(codes)) < n_rows
    has_heavy_rows = np.max(expected_draws) > -math.log(LEAST_CHANCE_OF_CLASS)
    if draws and all(are_same.values()) and not (has_groups or has_heavy_rows):
        # A row that is seldom out of bag counts for more when it is.
        trials = _own_trials(forest, shares * np.exp(expected_draws))
    else:
        trials = _stand_in_trials(forest, rows, targets, codes, draws)
    return _confirmed_gains(trials, rows, targets, forest.n_jobs)


def _own_trials(forest: "Forest", weights: Array) -> Iterator[_Trial]:
    for member, counts in zip(forest.estimators_, forest._draw_counts(), strict=True):
        unseen = np.flatnonzero(counts == 0)
        yield member.tree_, unseen, weights[unseen]


def _stand_in_trials(
    forest: "Forest", rows: Rows, targets: Targets, groups: Array | None, draws: int
) -> Iterator[_Trial]:
    """As many trees again, each grown without a fold of the rows."""
    ranks, shares = forest._ranked(rows), targets.row_weights / targets.row_weights.sum()
    rng = np.random.default_rng(draw_seed(forest.estimators_[-1].random_state))
    folds = list(hidden_folds(targets, groups, rng))
    if not folds:
        raise ValueError("oob_importances needs rows with weight in two or more groups.")
    for rest, hidden in folds:
        seeds = rng.integers(2**32, size=math.ceil(len(forest.estimators_) / len(folds))).tolist()
        for tree in forest._grow(ranks, rest, seeds, draws):
            yield tree, hidden, shares[hidden]


def _confirmed_gains(
    trials: Iterable[_Trial], rows: Rows, targets: Targets, n_jobs: int | None
) -> Array:
    """By column, the covariance of its splits' steps with unseen targets, over their variance.

    A split's gain is the squared gap between its sides' means. Here one of the two factors comes
    from unseen rows, so that a split on noise gains nothing on average, however it was chosen.
    """
    shares = targets.row_weights / targets.row_weights.sum()
    if targets.classes is None:
        unit = unit_of(targets.values[shares > 0]).max()
        y = np.where(shares[:, None] > 0, targets.values, 0) / unit
        y -= y[shares.argmax()]
        y -= np.einsum("n,nk->k", shares, y)
        variance = np.einsum("n,nk->", shares, y**2)
    else:
        unit, variance = 1.0, 1 - (np.bincount(targets.values, shares) ** 2).sum()
    totals, total_weight = np.zeros(rows.shape[1]), 0.0
    for tree, unseen, weights in trials:
        if len(unseen) == 0:
            continue
        # Row i + 1 is for node i, so that a running sum gives a branch's total as a difference.
        places = TreeEnsemble([tree], rows.shape[1]).leaves(rows[unseen], n_jobs)[:, 0] + 1
        masses = np.bincount(places, weights, tree.node_count + 1).cumsum()
        sums = np.zeros((tree.node_count + 1, targets.width))
        if targets.classes is None:
            np.add.at(sums, places, y[unseen] * weights[:, None])
        else:
            np.add.at(sums, (places, targets.values[unseen]), weights)
        np.cumsum(sums, axis=0, out=sums)

        splits = np.flatnonzero(tree.children_left >= 0)
        left, right = tree.children_left[splits], tree.children_right[splits]
        end = _branch_ends(tree)[splits]
        is_tried = (masses[left] < masses[right]) & (masses[right] < masses[end])
        splits, left, right, end = splits[is_tried], left[is_tried], right[is_tried], end[is_tried]
        share_left = (masses[right] - masses[left]) / (masses[end] - masses[left])
        excess = sums[right] - sums[left] - share_left[:, None] * (sums[end] - sums[left])
        values = tree.value.reshape(tree.node_count, -1)
        gaps = values[left] / unit - values[right] / unit
        np.add.at(totals, tree.feature[splits], np.einsum("nk,nk->n", gaps, excess))
        total_weight += masses[-1]
    return totals / (total_weight * variance) if total_weight * variance > 0 else 0 * totals
