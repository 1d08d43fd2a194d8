from collections.abc import Callable

from brisklearn._runtime.types import Array, Rows

class BoostingBins:
    """Binned columns, which several boosters may read at once."""

    def __init__(
        self, X: Rows, is_categorical: Array, weights: Array | None, max_bins: int, threads: int, /
    ) -> None: ...

class Booster:
    """``training`` and ``validation`` are each an ``ensemble._boosting_progress.Tally``, whose
    scores are updated in place, and ``rules`` is an ``ensemble._boosting_rules.Rules``."""

    def __init__(
        self,
        bins: BoostingBins,
        training: object,
        validation: object | None,
        rules: object,
        threads: int,
        /,
    ) -> None: ...
    def add_round(self, rate: float, seed: int, number: int, /) -> None: ...
    def take_trees(self) -> tuple[dict[str, Array], list[list[int]]]:
        """The fields of those grown since the last call, end to end and in the user's units; and
        where each tree's nodes, ``category_starts`` and ``categories`` end."""
    def losses(self) -> tuple[float, float]:
        """Of the training and the validation rows, weighted and summed, if they are tracked."""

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
