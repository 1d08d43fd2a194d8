from typing import Protocol, overload, type_check_only

from brisklearn._runtime.types import Array, Progress, Rows, Sparse

class NeighborIndex:
    """Exact search of X, which it keeps. Without arguments, queries are rows of distances."""

    @overload
    def __init__(self) -> None: ...
    @overload
    def __init__(self, X: Array, metric: str, p: float, algorithm: str, /) -> None: ...
    def nearest(self, X: Array, k: int, threads: int, progress: Progress, /) -> tuple[Array, Array]:
        """Distances and indices."""
    def within(
        self, X: Array, radius: float, most: int, threads: int, /
    ) -> tuple[Array, Array, Array]:
        """Distances, indices and each query's start in them; MemoryError past ``most``."""
    @property
    def last_algorithm(self) -> str: ...

class SparseIndex:
    """The same for sparse rows and sparse queries."""

    def __init__(self, X: Sparse, metric: str, p: float, /) -> None: ...
    def nearest(
        self, X: Sparse, k: int, threads: int, progress: Progress, /
    ) -> tuple[Array, Array]: ...
    def within(
        self, X: Sparse, radius: float, most: int, threads: int, /
    ) -> tuple[Array, Array, Array]: ...

def copy_rows(X: Array, threads: int, /) -> Array: ...
def build_box_tree(X: Array, n_levels: int, threads: int, /) -> tuple[Array, Array, Array]:
    """Each position's row, each node's span of positions, and its low and high corners."""

class BoxTree:
    """Searches such a tree in place. Each is for one thread."""

    def __init__(
        self, X: Array, order: Array, lows: Array, highs: Array, metric: str, p: float, /
    ) -> None: ...
    def nearest(self, X: Array, k: int, threads: int, /) -> tuple[Array, Array, int]:
        """Each query's heap of sums and of indices, and how many rows all of them read."""
    def within(
        self,
        X: Array,
        radius: float,
        wants_distances: bool,
        sorts: bool,
        skips_own: bool,
        threads: int,
        /,
    ) -> tuple[list[Array], list[Array]]:
        """Each query's distances, if wanted, and indices. Query i's own row is row i."""

def seeding_draws(k: int, /) -> int: ...

class KMeans:
    def __init__(self, X: Rows, weights: Array | None, threads: int, /) -> None: ...
    def seed(self, k: int, seed: int, start: int, /) -> Array:
        """The rows that greedy k-means++ picks."""
    def seed_from(self, k: int, draws: Array, /) -> Array:
        """The same for ``seeding_draws(k)`` uniform numbers."""
    def lloyd(
        self,
        centres: Array,
        max_iterations: int,
        tolerance: float,
        spherical: bool,
        bounds: str,
        progress: Progress,
        /,
    ) -> tuple[Array, Array, float, int]:
        """Centres, labels, inertia and the number of iterations."""
    def lloyd_until(
        self, centres: Array, max_iterations: int, movement: float, /
    ) -> tuple[Array, Array, float, int]:
        """The same, stopping once the centres' summed squared movement is at most this."""

@type_check_only
class ClusterPasses(Protocol):
    def means(self, centres: Array, moves: dict[int, int], /) -> tuple[Array, Array]:
        """Each cluster's count and mean. ``moves`` gives some rows to other than the nearest."""
    def farthest(self, centres: Array, /) -> tuple[Array, Array]:
        """The numbers and clusters of the rows farthest from their centres, one for each centre."""

def lloyd(
    passes: ClusterPasses,
    centres: Array,
    max_iterations: int,
    tolerance: float,
    mean_variance: float,
    spherical: bool,
    progress: Progress,
    /,
) -> tuple[Array, int]:
    """The loop of ``KMeans.lloyd`` on rows kept elsewhere. Centres and the number of iterations."""

def pairwise_distances(
    X: Rows, Y: Rows, metric: str, p: float, threads: int, takes_roots: bool = True, /
) -> Array: ...
def cluster_distances(
    X: Rows, ends: Array, metric: str, p: float, takes_roots: bool, threads: int, /
) -> tuple[Array, Array]:
    """Each row's summed distance to its own run of rows, and its least mean one to another."""

def mean_variance(X: Rows, threads: int, /) -> float: ...
def nearest_centres(X: Rows, centres: Array, threads: int, /) -> Array: ...
def centre_distances(X: Sparse, centres: Array, threads: int, /) -> Array: ...
def inertia(X: Rows, weights: Array | None, centres: Array, threads: int, /) -> float: ...
