"""The dense passes of decompositions and Gaussian processes. Pairs are in ``pdist``'s order."""

from brisklearn._core.linear import Design
from brisklearn._runtime.types import Array

def times_transpose(block: Array, X: Array, threads: int, /) -> Array:
    """block X', for a float64 X and a block of few rows."""

def times_gram(block: Array, X: Array, threads: int, /) -> Array:
    """block X'X, likewise."""

def uniform_block(n_rows: int, n_columns: int, seed: int, threads: int, /) -> Array:
    """Random float32 values from -1/2 to 1/2."""

def with_positive_leaders(axes: Array, threads: int, /) -> Array:
    """Each row turned so that the first of its largest entries is positive; in place if it can."""

def whole_gram(X: Array, scale: Array, centres: Array, threads: int, /) -> Array | None:
    """K'K for K = X * scale - centres, if those are small whole numbers and that is faster."""

def row_gram(design: Design, /) -> Array:
    """Z Z', without the weights."""

def dense_positions(
    X: Array, centre: Array, directions: Array, is_single: bool, threads: int, /
) -> Array:
    """(X - centre) directions', in float32 if X is and may. No row depends on the others."""

def radial_within(
    nu: float, X: Array, centre: Array, scale: Array, per_square: bool, threads: int, /
) -> tuple[Array, Array]:
    """The Matérn covariance of each pair of rows of (X - centre) * scale, and its derivative.

    That is by the logarithm of a common length scale, over the squared distance if ``per_square``.
    """

def radial_between(
    nu: float, X: Array, Y: Array, centre: Array, scale: Array, threads: int, /
) -> Array: ...
def unfold_pairs(pairs: Array, side: int, /) -> Array:
    """A square with the pairs above its diagonal, and zeros elsewhere."""

def fold_pairs(square: Array, /) -> Array: ...
