"""Agglomerative clustering by its definition."""

from fractions import Fraction

import numpy as np


def blobs(n_rows, n_columns, seed=0):
    rng = np.random.default_rng(seed)
    centres = 3 * rng.normal(size=(5, n_columns))
    return centres[rng.integers(5, size=n_rows)] + rng.normal(size=(n_rows, n_columns))


class WardCosts:
    """From exact sums, so no offset costs the oracle a digit."""

    def __init__(self, X):
        self.sums = [[Fraction(value) for value in row] for row in X.tolist()]
        self.sizes = [1] * len(X)

    def between(self, a, b):
        m, n = self.sizes[a], self.sizes[b]
        gaps = [float(x / m - y / n) for x, y in zip(self.sums[a], self.sums[b], strict=True)]
        return np.sqrt(2 * m * n / (m + n)) * np.hypot.reduce(np.abs(gaps))

    def merge(self, a, b):
        self.sums.append([x + y for x, y in zip(self.sums[a], self.sums[b], strict=True)])
        self.sizes.append(self.sizes[a] + self.sizes[b])


class PairCosts:
    def __init__(self, distances, linkage):
        self.distances, self.members = distances, [[row] for row in range(len(distances))]
        self.summary = {"single": np.min, "complete": np.max, "average": np.mean}[linkage]

    def between(self, a, b):
        return self.summary(self.distances[self.members[a]][:, self.members[b]])

    def merge(self, a, b):
        self.members.append(self.members[a] + self.members[b])


def assert_always_cheapest(model, costs, links=None):
    """Each merge is as cheap as any that was open to it. That holds however ties fall."""
    n = model.n_leaves_
    links = np.ones((n, n), bool) if links is None else links | links.T
    offers = {(a, b): costs.between(a, b) for b in range(n) for a in range(b) if links[a, b]}
    for node, (pair, height) in enumerate(zip(model.children_, model.distances_, strict=True), n):
        a, b = sorted(pair.tolist())
        np.testing.assert_allclose([offers[a, b], min(offers.values())], height, rtol=1e-12)
        costs.merge(a, b)
        gone = [ends for ends in offers if a in ends or b in ends]
        for ends in gone:
            del offers[ends]
        for other in {end for ends in gone for end in ends} - {a, b}:
            offers[other, node] = costs.between(other, node)
    assert not offers
