"""Agglomerative clustering by its definition."""

import math
from fractions import Fraction

import numpy as np
from scipy.spatial.distance import cdist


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
        return math.sqrt(2 * m * n / (m + n)) * math.hypot(*gaps)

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
        assert math.isclose(offers[a, b], height, rel_tol=1e-12)
        assert math.isclose(min(offers.values()), height, rel_tol=1e-12)
        costs.merge(a, b)
        gone = [ends for ends in offers if a in ends or b in ends]
        for ends in gone:
            del offers[ends]
        for other in {end for ends in gone for end in ends} - {a, b}:
            offers[other, node] = costs.between(other, node)
    assert not offers


def assert_cheapest_for_its_parts(model, X):
    """For Ward's linkage on many rows, where neither part had a cheaper merge open to it."""
    means, sizes, places = X.copy(), np.ones(len(X)), list(range(len(X)))
    for nodes, height in zip(model.children_.tolist(), model.distances_, strict=True):
        a, b = pair = [places[node] for node in nodes]
        costs = cdist(means[pair], means, "sqeuclidean") * 2 / (1 / sizes[pair, None] + 1 / sizes)
        costs[0, a] = costs[1, b] = np.inf
        assert math.isclose(costs[0, b], height**2, rel_tol=1e-11)
        assert math.isclose(costs.min(), height**2, rel_tol=1e-11)
        sizes[a] += sizes[b]
        means[a] += (means[b] - means[a]) * sizes[b] / sizes[a]
        means[b] = np.inf
        places.append(a)
