from brisklearn._runtime.types import Array, Progress, Rows

class MapDescent:
    """t-SNE's descent from ``start``, for one thread at a time.

    The joint probabilities are ``affinities`` plus its transpose, scaled to a total of 1. If it is
    dense the gradient is exact, and if it is sparse that of Barnes and Hut. From three axes on,
    ``is_steep`` gives scikit-learn's forces, which fall off faster than the gradient.
    """

    def __init__(
        self, affinities: Rows, start: Array, angle: float, threads: int, is_steep: bool = False
    ) -> None: ...
    def rest(self) -> None:
        """Forget the velocities and the gains."""
    def advance(
        self, n_steps: int, exaggeration: float, momentum: float, rate: float, progress: Progress, /
    ) -> tuple[float, float]:
        """The last step's divergence, and the length of its gradient times the gains."""
    def measure(self) -> tuple[float, Array]:
        """The divergence and its gradient at the present places."""
    def places(self) -> Array:
        """The map, in float32 and about 0."""

class MapPlacer:
    """Places further rows on a float32 map, which it copies."""

    def __init__(self, places: Array, threads: int, /) -> None: ...
    def place(self, neighbors: Array, probabilities: Array, threads: int, /) -> Array: ...

def conditional_probabilities(distances: Array, perplexity: float, threads: int, /) -> Array:
    """For each row, a Gaussian of its distances with this perplexity. Infinite ones get 0."""

def first_equal_rows(X: Rows, threads: int, /) -> Array:
    """For each row, the number of the first that equals it."""

def excess_ranks(distances: Array, first_row: int, neighbors: Array, threads: int, /) -> float:
    """By how much the ranks of these rows' k neighbours exceed k, in all."""

def euclidean_excess_ranks(X: Array, centre: Array, neighbors: Array, threads: int, /) -> float:
    """The same for all rows, from their coordinates. ``centre`` affects only the speed."""

def sparse_excess_ranks(
    queries: Rows, X: Rows, metric: str, p: float, neighbors: Array, threads: int, /
) -> float:
    """The same for sparse rows. ``queries`` are the same rows, prepared as queries."""
