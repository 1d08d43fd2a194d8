from brisklearn._runtime.types import Array

class Donors:
    """Rows with NaN for missing values. They must not change while this lives."""

    def __init__(self, X: Array, threads: int, /) -> None: ...
    def nearest(self, X: Array, k: int, threads: int, /) -> tuple[Array, Array]:
        """For each NaN of ``X``, row by row, the distances and indices of its nearest donors.

        Where there are fewer than ``k``, the rest are NaN and -1.
        """
