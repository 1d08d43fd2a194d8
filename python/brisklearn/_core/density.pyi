from brisklearn._runtime.types import Array, Progress, Rows

class SpanningTree:
    """Finds the nearest rows of each row of X, which it keeps. Progress is one for each row."""

    def __init__(
        self,
        X: Rows,
        metric: str,
        p: float,
        min_samples: int,
        least_listed: int,
        threads: int,
        progress: Progress,
        /,
    ) -> None: ...
    def core_distances(self) -> Array: ...
    def nearest(self, k: int, /) -> tuple[Array, Array]:
        """Distances and indices, for any k up to ``least_listed``."""
    def edges(
        self, cores: Array | None, threads: int, progress: Progress, /
    ) -> tuple[Array, Array]:
        """The two rows and the weight of each edge, lightest first. Progress is one for each."""

def kth_least_entries(distances: Rows, k: int, threads: int, progress: Progress, /) -> Array:
    """Infinite for a row with too few."""

def prim_edges(
    distances: Rows, cores: Array, alpha: float, progress: Progress, /
) -> tuple[Array, Array]:
    """The edges in the order of Prim's algorithm from row 0; infinite between separate parts."""

def scikit_prim_edges(
    X: Array,
    metric: str,
    places: Array | None,
    min_samples: int,
    cores: Array,
    alpha: float,
    threads: int,
    /,
) -> tuple[Array, Array]:
    """The same for float64 rows, with distances and cores rounded as scikit-learn's are.

    For the haversine distance, X lies on the unit sphere and ``places`` are its angles.
    """

def linkage_of_edges(ends: Array, weights: Array, threads: int, /) -> Array:
    """SciPy's linkage table of a tree. Edges of equal weight keep their order."""

def cut_linkage(linkage: Array, height: float, min_size: int, /) -> Array:
    """The groups that the merges below ``height`` make, by first row; -1 for smaller ones."""

def hdbscan_of_edges(
    ends: Array,
    weights: Array,
    min_size: int,
    max_size: int,
    epsilon: float,
    takes_leaves: bool,
    allows_root: bool,
    threads: int,
    /,
) -> tuple[Array, Array, Array, Array]:
    """The linkage table, labels, probabilities, and the greatest weight that joins each cluster."""

def dbscan(
    X: Rows,
    metric: str,
    p: float,
    radius: float,
    least_weight: float,
    weights: Array | None,
    threads: int,
    progress: Progress,
    /,
) -> tuple[Array, Array]:
    """Each row's label, and whether it is a core row. Progress is two for each row."""
