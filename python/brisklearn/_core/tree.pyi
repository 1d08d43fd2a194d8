from collections.abc import Callable, Sequence

from brisklearn._runtime.types import Array, Progress, Rows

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
    def __init__(self, X: Rows, threads: int, /) -> None: ...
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
    trees: list[object], X: Rows, width: int, votes: Array | None, threads: int, /
) -> Array | None: ...
def scikit_leaves(trees: list[object], X: Rows, threads: int, /) -> Array | None: ...

class RankedTable:
    """Keeps nothing of ``X``. Any number of fits may read it at once."""

    def __init__(self, X: Rows, is_categorical: Array, threads: int, /) -> None: ...

def grow_trees(
    table: RankedTable,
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

def row_hashes(X: Array, factors: Array, threads: int, /) -> Array:
    """Each row's sum of its float32 bits times ``factors``, in uint64."""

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
        self, X: Rows, threads: int, rows: Array | None = None, start: Array | None = None
    ) -> Array: ...
    def leaves(self, X: Rows, threads: int, /) -> Array: ...
