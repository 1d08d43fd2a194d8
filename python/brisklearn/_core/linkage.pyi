from brisklearn._runtime.types import Array, Progress, Rows

# Each merge's two nodes and its height, and whether a cluster had two nearest.
_Hierarchy = tuple[Array, Array, bool]

def ward_linkage(X: Array, threads: int, progress: Progress, /) -> _Hierarchy: ...
def condensed_distances(
    X: Array, metric: str, p: float, threads: int, progress: Progress, /
) -> Array:
    """The distances of all pairs, in SciPy's order. "precomputed" reads the upper triangle."""

def chain_linkage(distances: Array, n_rows: int, linkage: str, progress: Progress, /) -> _Hierarchy:
    """It overwrites the condensed distances."""

def single_linkage(
    ends: Array, weights: Array, n_rows: int, from_first_row: bool, threads: int, /
) -> _Hierarchy:
    """Of a connected graph. The left node holds the edge's first end, or that on row 0's side."""

def link_lengths(X: Array, ends: Array, metric: str, p: float, threads: int, /) -> Array: ...
def constrained_linkage(
    X: Array,
    ends: Array,
    lengths: Array | None,
    is_metric: bool,
    linkage: str,
    progress: Progress,
    /,
) -> _Hierarchy: ...
def cut_tree(children: Array, n_clusters: int, by_node: bool, /) -> Array:
    """Labels in scikit-learn's order: by node, or as it has them for a full tree."""

def labels_and_inertia(
    X: Rows, weights: Array | None, centres: Array, threads: int, /
) -> tuple[Array, float]: ...
def learn_batch(
    X: Rows, weights: Array | None, centres: Array, counts: Array, threads: int
) -> float:
    """A step of mini-batch k-means, in place. Returns the batch's inertia before it."""
