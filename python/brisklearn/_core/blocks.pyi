from brisklearn._runtime.types import Array

class ClusteredBlock:
    """Dense rows with k-means' bounds, on which no result depends. One thread at a time may use it.

    Sums are three arrays with a row for each cluster: its anchor; its rows' weighted offsets from
    that; and their count, weight and weighted squared offsets, followed by the last two again
    without the sign of the rows that leave. Rows of weight zero are left out.
    """

    def __init__(self, X: Array, weights: Array | None, threads: int, /) -> None: ...
    def labels(self, centres: Array, uses_bounds: bool, /) -> Array:
        """Each row's nearest centre. Bounds pay if the next centres will be near these."""
    def squared_distances(self, centres: Array, labels: Array, /) -> Array: ...
    def sums(self, labels: Array, k: int, /) -> tuple[Array, Array, Array]:
        """Of all rows, about each cluster's first."""
    def changes(self, before: Array, after: Array, /) -> tuple[Array, Array, Array]:
        """Of the rows whose nearest centre changes, about the later centres."""
