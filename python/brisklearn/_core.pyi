"""The native core. Matrices named X are C-ordered float32 or float64."""

from collections.abc import Sequence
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
def grow_trees(
    X: Array,
    is_categorical: Array,
    y: Array,
    width: int,
    weights: Array | None,
    rules: object,
    seeds: Array,
    draws: int,
    balances_classes: bool,
    threads: int,
    progress: Progress,
    /,
) -> list[dict[str, Array]]:
    """The fields of a ``tree.Tree`` for each seed. ``rules`` is a ``tree._growth.Rules``."""

class Bootstrap:
    def __init__(self, rows: int, weights: Array | None, draws: int, /) -> None: ...
    def counts(self, seed: object, /) -> Array:
        """How often ``grow_trees`` draws each row for this seed."""

class TreePredictor:
    """Checks and copies the trees. Tree t adds its ``width`` values to group t mod ``groups``."""

    def __init__(
        self, trees: Sequence[object], n_features: int, width: int, groups: int, /
    ) -> None: ...
    def sum(
        self, X: Array, threads: int, rows: Array | None = None, start: Array | None = None
    ) -> Array: ...
    def leaves(self, X: Array, threads: int, /) -> Array: ...
