"""Trees of merges, for agglomerative clustering."""

from typing import NamedTuple

import numpy as np

from brisklearn import _core
from brisklearn._numeric.design import row_blocks
from brisklearn._numeric.distances import Metric
from brisklearn._numeric.spanning import spanning_tree
from brisklearn._runtime.memory import require_memory
from brisklearn._runtime.types import Array, Progress

_DISTANCES_AT_ONCE = 1 << 21
# A link is held in several arrays here, and from both its ends in the core.
_BYTES_PER_LINK = 120.0
# Ward's searches among the means read long rows again and again. On a wide table it is cheaper to
# measure each pair once, and the pairs take no more memory than the table.
_MOST_ROWS_FOR_WARD_PAIRS = 2000
_SAFE_TO_SQUARE = 1e100


class Hierarchy(NamedTuple):
    """Merge i joins two nodes into node ``n_rows + i``; the nodes below ``n_rows`` are rows."""

    children: Array
    heights: Array
    has_tied_choice: bool  # a cluster had two nearest; single linkage does not look


def lesser_first(children: Array, heights: Array, has_tied_choice: bool) -> Hierarchy:
    ordered = np.column_stack([np.minimum(*children.T), np.maximum(*children.T)])
    return Hierarchy(ordered, heights, has_tied_choice)


def steps_of(linkage: str, n_rows: int, has_links: bool) -> int:
    """The progress that the functions below report in all."""
    return n_rows - 1 if has_links or linkage == "ward" else 2 * n_rows - 1


def require_room_for_pairs(n_rows: int, linkage: str) -> None:
    require_memory(
        4.0 * n_rows * (n_rows - 1),
        f"For linkage={linkage!r}, the distances between all {n_rows:,} rows",
        "Use fewer rows, a connectivity, or linkage='ward' or 'single' on the features.",
    )


def _ward_hierarchy(rows: Array, threads: int, progress: Progress) -> Hierarchy:
    n_rows, n_columns = rows.shape
    if n_rows <= min(n_columns, _MOST_ROWS_FOR_WARD_PAIRS):
        distances = _core.condensed_distances(rows, "euclidean", 2.0, threads, None)
        least = distances.min(where=distances > 0, initial=1)
        if least > 1 / _SAFE_TO_SQUARE and distances.max(initial=0) < _SAFE_TO_SQUARE:
            return lesser_first(*_core.chain_linkage(distances, n_rows, "ward", progress))
    return lesser_first(*_core.ward_linkage(rows, threads, progress))


def free_hierarchy(
    rows: Array, metric: Metric, linkage: str, threads: int, progress: Progress = None
) -> Hierarchy:
    """Where any two clusters may merge. The rows are prepared by ``metric``."""
    n_rows = len(rows)
    if linkage == "ward":
        return _ward_hierarchy(rows, threads, progress)
    if linkage == "single" and metric.name != "precomputed":
        tree = spanning_tree(rows, metric, threads, progress)
        found = _core.single_linkage(tree.ends, tree.weights, n_rows, True, threads)
        # scikit-learn leaves cosine to SciPy, which puts the lesser node first.
        return lesser_first(*found) if metric.name == "cosine" else Hierarchy(*found)
    require_room_for_pairs(n_rows, linkage)
    distances = _core.condensed_distances(rows, metric.kernel, metric.p, threads, progress)
    for block in row_blocks(len(distances), 1):
        metric.finish(distances[block])
    return lesser_first(*_core.chain_linkage(distances, n_rows, linkage, progress))


def linked_hierarchy(
    rows: Array, metric: Metric, linkage: str, links: Array, threads: int, progress: Progress = None
) -> Hierarchy:
    """Where only linked clusters may. The links, lesser row first, connect all rows."""
    if linkage == "ward":
        return lesser_first(*_core.constrained_linkage(rows, links, None, True, linkage, progress))
    if is_given := metric.name == "precomputed":
        lengths = rows[links[:, 0], links[:, 1]].astype(np.float64)
    else:
        lengths = metric.finish(_core.link_lengths(rows, links, metric.kernel, metric.p, threads))
    if linkage == "single":
        return Hierarchy(*_core.single_linkage(links, lengths, len(rows), False, threads))
    found = _core.constrained_linkage(rows, links, lengths, not is_given, linkage, progress)
    return lesser_first(*found)


def links_of(graph: object) -> tuple[Array, Array]:
    """Each pair of rows that a square matrix links either way, and each row's connected part."""
    from scipy.sparse import csr_array, triu
    from scipy.sparse.csgraph import connected_components

    is_linked = csr_array(graph) != 0
    pairs = triu(is_linked + is_linked.T, 1, format="csr")
    parts = connected_components(pairs, directed=False)[1]
    return np.column_stack(pairs.nonzero()).astype(np.int64), parts


def with_bridges(links: Array, parts: Array, rows: Array, metric: Metric, threads: int) -> Array:
    """The links, and one between the nearest rows of every two parts."""
    n_parts = int(parts.max()) + 1
    require_memory(
        _BYTES_PER_LINK * n_parts * (n_parts - 1) / 2,
        f"Links between all {n_parts:,} connected components of connectivity",
        "Link each row to more neighbours.",
    )
    order = np.argsort(parts, kind="stable")
    starts = np.searchsorted(parts[order], np.arange(n_parts + 1))
    is_given, found = metric.name == "precomputed", [links]
    grouped = rows if is_given else rows[order]
    for part in range(1, n_parts):
        first, own = starts[part], slice(starts[part], starts[part + 1])
        # For each row of the earlier parts, the nearest in this one.
        least, nearest = np.full(first, np.inf), np.zeros(first, np.int64)
        for block in row_blocks(own.stop - first, first, cells=_DISTANCES_AT_ONCE):
            members = order[own][block]
            if is_given:
                distances = rows[np.ix_(members, order[:first])]
            else:
                distances = metric.between(grouped[own][block], grouped[:first], threads)
            lows = distances.min(axis=0)
            nearer = np.flatnonzero(lows < least)
            least[nearer], nearest[nearer] = lows[nearer], members[distances[:, nearer].argmin(0)]
        lowest = np.repeat(np.minimum.reduceat(least, starts[:part]), np.diff(starts[: part + 1]))
        candidates = np.flatnonzero(least == lowest)
        best = candidates[np.searchsorted(candidates, starts[:part])]
        found.append(np.sort(np.column_stack([order[best], nearest[best]]), axis=1))
    return np.concatenate(found)
