"""The radius of a pile: of more equal rows than there are neighbours.

A pile's last neighbour is at distance 0, so its density would be infinite, and every row beside it
an outlier. Breunig, Kriegel, Ng and Sander, who defined the local outlier factor, suggest the
distance to the k-th distinct place instead. Three limits keep a far row from setting that radius,
and so from looking normal:

- the count stops at half of the other places;
- a pile is at least as dense as the places around it;
- with fewer than k rows outside the pile, the radius shrinks in proportion.
"""

import numpy as np

from brisklearn._input.frames import is_sparse
from brisklearn._numeric.distances import Metric
from brisklearn._numeric.search import Found, RowSearch
from brisklearn._runtime.errors import warn
from brisklearn._runtime.types import Array, Rows
from brisklearn.exceptions import DataWarning

# Rows that point the same way are this far apart, by the rounding of their lengths alone.
_COSINE_ROUNDING = 1e-29
# Rows that differ by the rounding of float32 give their neighbours larger factors than this.
_SUSPECT_FACTOR = 1e5


def without_rounding(found: Found, metric: Metric) -> Found:
    if metric.name == "cosine":
        found[0][found[0] < _COSINE_ROUNDING] = 0
    return found


def _first_equals(found: Found) -> Array:
    """For each row, the first of those at distance 0 from it, which may be itself."""
    distances, indices = found
    own = np.arange(len(indices))
    first: Array = np.minimum(own, np.where(distances == 0, indices, len(own)).min(axis=1))
    while not np.array_equal(earlier := first[first], first):
        first = earlier
    return first


def _place_radii(
    rows: Rows, metric: Metric, found: Found, n_jobs: int | None
) -> tuple[Array, Array]:
    """Each row's place, and each place's radius by the first two limits."""
    k = found[0].shape[1]
    place_of = kept = np.arange(rows.shape[0])
    # One turn is enough unless being at distance 0 is not transitive, as with rounded cosines.
    while True:
        distinct, merged = np.unique(_first_equals(found), return_inverse=True)
        place_of, kept = merged[place_of], kept[distinct]
        if len(kept) == 1:
            return place_of, np.zeros(1)
        places = rows[np.ix_(kept, kept)] if metric.name == "precomputed" else rows[kept]
        count = min(k, max(1, (len(kept) - 1) // 2))
        found = without_rounding(RowSearch(places, metric).nearest(None, count, n_jobs), metric)
        if np.array_equal(_first_equals(found), np.arange(len(kept))):
            break
    radii = found[0][:, -1]
    return place_of, np.minimum(radii, np.median(radii[found[1]], axis=1))


def neighborhood_radii(rows: Rows, metric: Metric, found: Found, n_jobs: int | None) -> Array:
    """Each row's distance to the last of its ``found`` neighbours, or the radius of its pile.

    It is 0 only if all rows are equal.
    """
    radii: Array = found[0][:, -1].copy()
    if not (is_piled := radii == 0).any():
        return radii
    if metric.name == "precomputed" and is_sparse(rows):
        # A graph may link a pile to nothing else, so the other rows stand for its surroundings.
        others = radii[~is_piled]
        place_of = _first_equals(found)
        usual = np.sort(others)[(len(others) - 1) // 2] if len(others) else 0.0
        of_places = np.full(len(radii), usual)
    else:
        place_of, of_places = _place_radii(rows, metric, found, n_jobs)
    n_outside = len(radii) - np.bincount(place_of)
    shrunk = of_places[place_of] * np.minimum(1, n_outside[place_of] / found[0].shape[1])
    return np.where(is_piled, shrunk, radii)


def warn_of_near_duplicates(factors: Array, reaches: Array) -> None:
    """A vast factor comes from a far row, or from an ordinary one beside almost equal rows.

    Only the user knows whether those differ by rounding or form a very tight cluster.
    """
    if not (is_vast := factors > _SUSPECT_FACTOR).any():
        return
    suspects = np.flatnonzero(is_vast & (reaches / 10 <= np.quantile(reaches, 0.9)))
    if len(suspects):
        worst = suspects[factors[suspects].argmax()]
        warn(
            DataWarning,
            f"Sample {worst} has an outlier factor of {factors[worst]:.2g} only because its "
            "neighbours are almost, but not exactly, duplicates of each other. If they differ by "
            "rounding, round X or drop the duplicates; otherwise raise n_neighbors.",
        )
