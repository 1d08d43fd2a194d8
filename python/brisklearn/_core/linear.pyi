from typing import Self

from brisklearn._runtime.types import Array, Rows, Sparse

def column_moments(X: Rows, weights: Array | None, threads: int, /) -> tuple[Array, Array]:
    """Weighted means and variances, in float64. A constant column's variance is exactly 0."""

def column_log_sizes(X: Sparse, threads: int = 1, /) -> Array:
    """Two rows: each column's sum of log2 |entry|, each to within 0.09, and their count."""

def linear_scores(X: Rows, coef: Array, threads: int, /) -> Array:
    """X coef', in float64. Rows do not affect each other."""

def linear_predictions(
    X: Array, coef: Array, intercepts: Array, wants_classes: bool, threads: int, /
) -> Array | None:
    """X coef' + intercepts; or each row's first highest score, or whether its only one is above 0.

    None if a product is not finite, as it is for every X that is not.
    """

class _Passes:
    """Passes over Z = (X - centre) * scale, which is never stored. Other arrays are float64."""

    def reweighted(self, weights: Array, /) -> Self:
        """The same Z under other weights."""
    def gram(self) -> Array:
        """Z' diag(weights) Z."""
    def project(self, directions: Array, /) -> Array:
        """Z directions', in float32 if the products are. Rows do not affect each other."""
    def combine_rows(self, factors: Array, /) -> Array:
        """factors' diag(weights) Z, for factors of shape (rows, k)."""
    def exact_residuals(self, y: Array, coef: Array, intercept: float, /) -> tuple[Array, Array]:
        """r = y - X coef - intercept; and Z' diag(weights) r followed by the weighted sum of r.

        Both are summed in double-double, from X itself, for terms within about 1e±290.
        """
    def logistic_loss(self, labels: Array, parameters: Array, /) -> tuple[float, Array]:
        """The weighted sum of cross-entropies for int32 labels, and its gradient.

        ``parameters`` has a row for each class: coefficients on Z, and then the intercept. For two
        classes it may have only the second's.
        """
    def fit_logistic(
        self, labels: Array, start: Array, plan: object, /
    ) -> tuple[Array, float, float, int, int]:
        """L-BFGS on that loss, as a ``_numeric.plans.LogisticPlan`` says.

        ``start`` has the shape of the transpose of ``logistic_loss``'s parameters. Returns the
        variables, the objective, its steepest slope, the iterations, and why it ended.
        """

class Design(_Passes):
    """Over a dense X.

    With ``is_single`` and a float32 X, products are float32 and long sums float64; Z and the
    weights should then be of moderate size.
    """

    def __init__(
        self,
        X: Array,
        centre: Array,
        scale: Array,
        weights: Array | None,
        is_single: bool,
        threads: int,
        /,
    ) -> None: ...
    def row_products(self) -> Array:
        """Y Y' in float64, for Y = √weights Z."""
    def left_out_errors(
        self,
        directions: Array,
        solutions: Array,
        leverages: Array,
        targets: Array,
        has_intercept: bool,
        least_slack: float,
        /,
    ) -> Array:
        """A row's error for each target and ridge penalty; see ``cpp/linear/left_out.hpp``."""

class SparseDesign(_Passes):
    """Over a sparse X, in time and memory that follow its entries. ``gram`` needs distinct ones."""

    def __init__(
        self,
        indptr: Array,
        indices: Array,
        values: Array,
        centre: Array,
        scale: Array,
        weights: Array | None,
        threads: int,
        /,
    ) -> None:
        """CSR arrays, of which ``indices`` is int32."""
    def multiply(self, factors: Array, /) -> Array:
        """X factors, for X as it is stored."""
    def conjugate_gradients(
        self, pulls: Array, ridge: Array, plan: object, /
    ) -> tuple[Array, Array, Array]:
        """Solve (Z' diag(weights) Z + diag(ridge)) x = b, for each row b of ``pulls``.

        ``plan`` is a ``_numeric.plans.ConjugatePlan``. Returns a row x for each, its number of
        steps, and whether it passed a test.
        """
    def sweep_rows(
        self, targets: Array, penalty: float, tolerance: float, most_sweeps: int, /
    ) -> tuple[Array, Array, Array]:
        """Ridge regression on each row of ``targets``, by coordinate descent on the dual.

        Returns the coefficients, the numbers of sweeps, and whether each error is proven to be
        within ``tolerance`` times the coefficients' length.
        """

def compress_rows(X: Array, threads: int, /) -> tuple[Array, Array, Array]:
    """The first three arguments of ``SparseDesign``, for a dense X."""

def sorted_entries(X: Sparse, threads: int, /) -> tuple[Array, Array]:
    """Copies of a CSR matrix's float ``data`` and its ``indices``, each row stably sorted."""

def coordinate_descent(
    columns: Array,
    residuals: Array,
    coef: Array,
    l1: Array,
    l2: Array,
    is_positive: bool,
    most_sweeps: int,
    tolerance: float,
    /,
) -> tuple[Array, int]:
    """Minimise |y - Z w|² / 2 + sum(l1 |w|) + sum(l2 w²) / 2, starting from ``coef``.

    ``columns`` is Z' and ``residuals`` y - Z w. It stops when no coefficient moves Z w by more than
    ``tolerance`` in length. Returns the new coefficients, and the number of full sweeps.
    """

class ImplicitGram:
    """X'X, which is never formed, for a CSR matrix. One thread at a time may use it."""

    def __init__(self, X: Rows, /) -> None: ...
    def multiply(self, vectors: Array, threads: int, /) -> Array:
        """vectors X'X, in float64."""

def without_overlaps(block: Array, basis: Array, threads: int, /) -> tuple[Array, Array]:
    """block - overlaps' basis, and overlaps = basis block'. It suits a block of few rows."""

def shifted_gram_times(X: Rows, block: Array, shift: float, threads: int, /) -> Array:
    """(X'X - shift I) block, for a CSR matrix, in the type of the C-ordered block."""

def sparse_positions(X: Rows, directions: Array, is_single: bool, threads: int, /) -> Array:
    """X directions', for a CSR matrix, summed in float64. No row's result depends on the others."""
