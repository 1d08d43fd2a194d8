"""Shapley values by their definition: every subset of the players."""

from itertools import combinations
from math import comb

import numpy as np


def shapley(worth, n_players):
    """From the worth of each set of players, by player and then in the shape of a worth."""
    everyone = range(n_players)
    subsets = [frozenset(c) for size in range(n_players + 1) for c in combinations(everyone, size)]
    worths = {subset: np.asarray(worth(subset)) for subset in subsets}
    return np.array(
        [
            sum(
                (worths[subset | {player}] - worths[subset]) / comb(n_players - 1, len(subset))
                for subset in subsets
                if player not in subset
            )
            / n_players
            for player in everyone
        ]
    )


def expected_value(tree, row, is_known, node=0):
    """Where the column is not known, the row goes both ways as the training rows did."""
    left, right = tree.children_left[node], tree.children_right[node]
    if left < 0:
        return tree.value[node].ravel()
    column, threshold = tree.feature[node], tree.threshold[node]
    if not is_known[column]:
        weights = tree.weighted_n_node_samples[[left, right]]
        values = [expected_value(tree, row, is_known, child) for child in (left, right)]
        return np.average(values, axis=0, weights=weights)
    goes_left = bool(tree.missing_go_to_left[node])
    if np.isnan(threshold):
        goes_left ^= row[column] in tree.listed_categories(node)
    elif not np.isnan(row[column]):
        goes_left = row[column] <= threshold
    return expected_value(tree, row, is_known, left if goes_left else right)


def along_paths(tree, row, players=None):
    players = range(len(row)) if players is None else players
    return shapley(
        lambda known: expected_value(tree, row, [player in known for player in players]),
        max(players) + 1,
    )


def against_rows(predict, row, background):
    def worth(known):
        mixed = background.copy()
        mixed[:, list(known)] = row[list(known)]
        return predict(mixed).mean(axis=0)

    return shapley(worth, len(row))
