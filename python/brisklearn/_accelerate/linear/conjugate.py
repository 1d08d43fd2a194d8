"""Ridge regression on sparse rows: scikit-learn's conjugate gradients, for all targets at once."""

from collections.abc import Callable
from typing import Any

import numpy as np

from brisklearn._accelerate.fallback import require
from brisklearn._accelerate.linear.designs import parts_of, sparse_design
from brisklearn._numeric.design import row_blocks
from brisklearn._runtime.types import Array

Product = Callable[[Array], Array]

# SciPy's limit, where none is given.
_STEPS_PER_UNKNOWN = 10
# Each of a few arrays holds up to this many values, or one target's.
_MOST_CELLS = 4_000_000


def conjugate_gradients(
    X: Any,
    y: Array,
    alpha: Array,
    *,
    max_iter: int | None,
    tol: float,
    verbose: int,
    X_offset: Array | None,
    X_scale: Array | None,
    sample_weight_sqrt: Array | None,
) -> Array:
    """X and y come multiplied by the weights' roots, and X still lacks its centring."""
    n_rows, n_columns = X.shape
    roots = np.ones(n_rows) if sample_weight_sqrt is None else sample_weight_sqrt
    forward, back = _product(X, roots, X_offset), _product(X.T, X_offset, roots)
    coef = np.empty((y.shape[1], n_columns), X.dtype)
    for some in row_blocks(len(coef), max(X.shape), cells=_MOST_CELLS):
        targets = y[:, some].astype(np.float64, order="C")
        if n_columns > n_rows:
            found = back(_solve(lambda v: forward(back(v)), alpha[some], targets, tol, None))
        else:
            found = _solve(lambda v: back(forward(v)), alpha[some], back(targets), tol, max_iter)
        coef[some] = found.T
    require(np.isfinite(coef).all(), "the coefficients overflow")
    return coef


def _product(X: Any, left: Array | None, right: Array | None) -> Product:
    """Multiplying by X - left right'."""
    design = sparse_design(parts_of(X), X.shape[1])

    def multiply(factors: Array) -> Array:
        result = design.multiply(factors)
        if left is not None and right is not None:
            result -= np.outer(left, np.einsum("i,ij->j", right, factors))
        return result

    return multiply


def _solve(product: Product, alpha: Array, rest: Array, tol: float, most: int | None) -> Array:
    """Each column v of the result has product(v) + alpha v = that of ``rest``, nearly."""
    solution, direction = np.zeros_like(rest), rest.copy()
    squares = _dots(rest, rest)
    enough = tol**2 * squares
    is_open = np.ones(len(squares), bool)
    with np.errstate(all="ignore"):
        for _ in range(most or _STEPS_PER_UNKNOWN * len(rest)):
            is_open &= (squares >= enough) & (squares > 0)
            if not is_open.any():
                break
            image = product(direction)
            image += alpha * direction
            length = np.where(is_open, squares / _dots(direction, image), 0)
            solution += length * direction
            image *= length
            rest -= image
            earlier, squares = squares, _dots(rest, rest)
            direction *= np.where(is_open, squares / earlier, 0)
            direction += rest
    return solution


def _dots(a: Array, b: Array) -> Array:
    dots: Array = np.einsum("ij,ij->j", a, b)
    return dots
