"""The native core. Matrices named X are C-ordered float32 or float64."""

from collections.abc import Callable, Sequence
from typing import Protocol, overload, type_check_only

from brisklearn._runtime.types import Array, Progress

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
    def __init__(self, X: Array, weights: Array | None, threads: int, /) -> None: ...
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
    X: Array, Y: Array, metric: str, p: float, threads: int, takes_roots: bool = True, /
) -> Array: ...
def cluster_distances(
    X: Array, ends: Array, metric: str, p: float, takes_roots: bool, threads: int, /
) -> tuple[Array, Array]:
    """Each row's summed distance to its own run of rows, and its least mean one to another."""

def mean_variance(X: Array, threads: int, /) -> float: ...
def nearest_centres(X: Array, centres: Array, threads: int, /) -> Array: ...
def inertia(X: Array, weights: Array | None, centres: Array, threads: int, /) -> float: ...

MOST_DENSE_CLASSES: int
MOST_PLANE_COLUMNS: int

def grow_oblique_tree(
    X: Array,
    is_categorical: Array,
    labels: Array,
    n_classes: int,
    weights: Array | None,
    rules: object,
    search: object,
    threads: int,
    progress: Progress,
    /,
) -> tuple[dict[str, Array], Array, Array]:
    """A tree's fields as from ``grow_trees``, and its planes' centres and directions, both flat.

    ``search`` is a ``tree._plane_search.PlaneSearch``.
    """

class ScikitTable:
    def __init__(self, X: Array, threads: int, /) -> None: ...
    def grow(
        self,
        y: Array,
        width: int,
        weights: Array | None,
        rules: object,
        seeds: Array,
        draws: int,
        balances_classes: bool,
        threads: int,
        progress: Progress,
        take: Callable[[int, Array, Array, int], None],
        /,
    ) -> None: ...

def scikit_stream_start(seed: int, /) -> int: ...
def scikit_sums(
    trees: list[object], X: Array, width: int, votes: Array | None, threads: int, /
) -> Array | None: ...
def scikit_leaves(trees: list[object], X: Array, threads: int, /) -> Array | None: ...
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
    """The fields of a ``tree.Tree`` for each seed. ``rules`` is a ``_trees.growth.Rules``.

    Beyond ``MOST_DENSE_CLASSES``, "value" is a tuple of the arrays of a ``LeafShares``.
    """

def weakest_links(
    children_left: Array, children_right: Array, falls: Array, /
) -> tuple[Array, Array, Array]:
    """The alpha from which each node is split no more; each cut's alpha and rise in impurity."""

class Bootstrap:
    def __init__(self, rows: int, weights: Array | None, draws: int, /) -> None: ...
    def counts(self, seed: object, /) -> Array:
        """How often ``grow_trees`` draws each row for this seed."""

class TreePredictor:
    """Checks and copies the trees. Tree t adds its ``width`` values to group t mod ``groups``.

    ``planes`` are the centres and the directions of an oblique tree.
    """

    def __init__(
        self,
        trees: Sequence[object],
        n_features: int,
        width: int,
        groups: int,
        planes: tuple[Array, Array] | None = None,
        /,
    ) -> None: ...
    def sum(
        self, X: Array, threads: int, rows: Array | None = None, start: Array | None = None
    ) -> Array: ...
    def leaves(self, X: Array, threads: int, /) -> Array: ...

def column_moments(X: Array, weights: Array | None, threads: int, /) -> tuple[Array, Array]:
    """Weighted means and variances, in float64. A constant column's variance is exactly 0."""

class Design:
    """Passes over Z = (X - centre) * scale, which is never stored. Other arrays are float64.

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
    ) -> tuple[Array, float, int, int]:
        """L-BFGS on that loss: the parameters, the objective, the iterations, and why it ended.

        ``start`` is the transpose of ``logistic_loss``'s parameters, and ``plan`` an
        ``_accelerate.linear.lbfgs.Plan``.
        """

class SparseDesign:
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
    def logistic_loss(self, labels: Array, parameters: Array, /) -> tuple[float, Array]: ...
    def fit_logistic(
        self, labels: Array, start: Array, plan: object, /
    ) -> tuple[Array, float, int, int]:
        """As of ``Design``, for X as it is stored."""
    def multiply(self, factors: Array, /) -> Array:
        """X factors, for X as it is stored."""

def compress_rows(X: Array, threads: int, /) -> tuple[Array, Array, Array]:
    """The first three arguments of ``SparseDesign``, for a dense X."""

def coordinate_descent(
    matrix: Array,
    is_gram: bool,
    state: Array,
    coef: Array,
    l1: Array,
    l2: Array,
    is_positive: bool,
    most_sweeps: int,
    tolerance: float,
    /,
) -> tuple[Array, Array, int]:
    """Minimise |y - Z w|² / 2 + sum(l1 |w|) + sum(l2 w²) / 2, starting from ``coef``.

    ``matrix`` is Z' and ``state`` y - Z w; or, with ``is_gram``, Z'Z and Z'(y - Z w). It stops when
    no coefficient moves Z w by more than ``tolerance`` in length. Returns the new coefficients and
    state, and the number of full sweeps.
    """

class Booster:
    """``scores`` has shape (n_scores, n_rows), and is updated in place. ``objective`` is an
    ``ensemble._boosting_objective.Objective``."""

    def __init__(
        self,
        X: Array,
        is_categorical: Array,
        y: Array,
        weights: Array | None,
        scores: Array,
        objective: object,
        threads: int,
        *,
        max_leaf_nodes: int,
        max_depth: int,
        min_samples_leaf: int,
        max_features: int,
        max_bins: int,
        l2: float,
        lightest_event: float,
    ) -> None: ...
    def add_round(self, rate: float, seed: int, number: int, /) -> list[dict[str, Array]]: ...
    def loss(self) -> float:
        """Of the present scores, weighted and summed."""

def boosting_loss(
    y: Array, weights: Array | None, scores: Array, objective: object, threads: int, /
) -> float: ...

class SklearnBinning:
    """A ``_BinMapper``'s thresholds. Nothing else may be called unless they are regular."""

    is_regular: bool
    def __init__(
        self, limits: list[Array], is_categorical: Array, gap_bin: int, reads_quantities: bool, /
    ) -> None: ...
    def bins_of(self, X: Array, threads: int, /) -> Array: ...
    def add_trees(
        self,
        rounds: list[list[object]],
        record: object,
        X: Array | None,
        bins: Array | None,
        scores: Array,
        threads: int,
    ) -> bool:
        """Add ``TreePredictor``s' values to Fortran-ordered scores. False if one is damaged."""

class SklearnGrowers:
    """Grows scikit-learn's boosted trees. ``record`` is the dtype of their nodes."""

    def __init__(
        self,
        binning: SklearnBinning,
        bins: Array,
        record: object,
        threads: int,
        *,
        has_unit_hessians: bool,
        max_leaf_nodes: int,
        max_depth: int,
        min_samples_leaf: int,
        l2: float,
        rate: float,
        lists_rows: bool,
        trends: list[int],
        choose_columns: Callable[[list[int]], list[int]] | None,
    ) -> None: ...
    def grow_round(self, gradients: Array, hessians: Array, /) -> list[tuple[Array, Array, Array]]:
        """For each column of gradients, the arguments of a ``TreePredictor``."""
    def rows_by_leaf(self) -> Array:
        """With ``lists_rows``, after a round of one tree, its rows, leaf by leaf from the left."""

def write_entropy_derivatives(
    y: Array, weights: Array | None, scores: Array, gradients: Array, hessians: Array, threads: int
) -> None: ...

class Network:
    """``flat`` holds each layer's weights, row by row, and then its biases."""

    def __init__(
        self, sizes: Sequence[int], activations: Sequence[str], flat: Array, /
    ) -> None: ...
    def forward(self, X: Array, first: int, last: int, threads: int, /) -> Array:
        """X after the layers from ``first`` to before ``last``."""

class NetworkTrainer:
    """Learns from the listed rows, in the type of X. ``y`` is int32 labels or a matrix.

    X may be CSR arrays: int64 starts, rising int32 columns, and values. Each row's or output's loss
    is told as at most ``loss_ceiling``, times ``loss_factor``; the gradient follows neither.
    ``may_halve`` sums small layers' gradients in an order that suits threads, with other last bits.
    """

    def __init__(
        self,
        sizes: Sequence[int],
        activations: Sequence[str],
        loss: str,
        X: Array | tuple[Array, Array, Array],
        y: Array,
        weights: Array | None,
        rows: Array,
        n_frozen: int,
        threads: int,
        /,
        emphasis: float = 1.0,
        loss_ceiling: float = ...,
        loss_factor: float = 1.0,
        may_halve: bool = False,
    ) -> None: ...
    def write(self, slot: str, flat: Array, /) -> None:
        """The slots are "weights", "velocity", "second_moment" and "gradient"."""
    def read(self, slot: str, /) -> Array: ...
    def run_epoch(
        self, plan: object, rate: float, l2: float, l1: float, seed: int, epoch: int, steps: int, /
    ) -> float:
        """The mean penalised loss. ``Problem.run_epoch`` lists the fields of ``plan``."""
    def run_in_order(
        self, plan: object, rate: float, l2: float, order: Array, steps: int, /
    ) -> float:
        """The same in a given order of ``rows``, with each batch divided by its own weight."""
    def evaluate(self, wants_gradient: bool, /) -> float:
        """The mean loss without penalties or dropout; its gradient goes to that slot."""

def number_values(values: Array, most: int, /) -> tuple[Array, Array]:
    """The first row of each distinct value, and each row's place among those.

    Objects are compared as a dict's keys, with all NaN as one. Other types are compared by their
    bytes, and give no rows if more than ``most`` are distinct.
    """

def column_sums(X: Array, centres: Array, threads: int, /) -> Array:
    """Counts, sums and sums of squares about ``centres``, without NaN. X is in C or F order."""

def column_bounds(X: Array, threads: int, /) -> Array:
    """The least and the greatest values, without NaN; infinite for a column that has no others."""

def rescale_columns(
    X: Array, shifts: Array, scales: Array, multiplies: bool, threads: int, /
) -> tuple[Array, bool]:
    """``(X - shifts) / scales`` or ``X * scales + shifts``, and whether any of it is infinite."""

def train_perceptrons(
    X: Array,
    labels: Array,
    weights: Array | None,
    positive_factors: Array,
    rule: object,
    seed: int,
    parameters: Array,
    totals: Array,
    threads: int,
    progress: Progress,
    /,
) -> Array:
    """Updates each class's row of ``parameters`` and ``totals`` in place; returns its epochs."""
