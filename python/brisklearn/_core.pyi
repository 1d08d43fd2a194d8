"""The native core. Matrices named X are C-ordered float32 or float64."""

from typing import overload

from brisklearn._typing import Array, Progress

compiler: str

def simd_level() -> str: ...
def simd_levels() -> list[str]: ...
def select_simd_level(name: str) -> None: ...
def openmp_thread_limit() -> int: ...
def is_forked_child() -> bool: ...
def largest_magnitude(X: Array, threads: int) -> float:
    """The largest absolute value, or NaN if there is one."""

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

class KMeans:
    def __init__(self, X: Array, weights: Array | None, threads: int, /) -> None: ...
    def mean_variance(self) -> float: ...
    def seed(self, k: int, seed: int, start: int, /) -> Array:
        """The rows that greedy k-means++ picks."""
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

def pairwise_distances(X: Array, Y: Array, metric: str, p: float, threads: int, /) -> Array: ...
def nearest_centres(X: Array, centres: Array, threads: int, /) -> Array: ...
def inertia(X: Array, weights: Array | None, centres: Array, threads: int, /) -> float: ...
