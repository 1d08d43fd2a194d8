from brisklearn._runtime.types import Array, Progress, Rows

class IsolationSampler:
    def __init__(
        self, rows: int, weights: Array | None, draws: int, with_replacement: bool, /
    ) -> None: ...
    def draw(self, seed: object, /) -> Array:
        """The rows, in ascending order, on which the tree of this seed grows."""

def grow_isolation_trees(
    X: Rows,
    is_categorical: Array,
    sampler: IsolationSampler,
    max_depth: int,
    seeds: Array,
    columns: Array | None,
    threads: int,
    progress: Progress,
    /,
) -> list[dict[str, Array]]:
    """The fields of a ``tree.Tree`` for each seed, with path lengths as values.

    ``columns`` has a row for each seed. A tree's features are then places in its row.
    """
