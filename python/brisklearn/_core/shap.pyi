from collections.abc import Callable, Sequence
from typing import Any

from brisklearn._runtime.types import Array, Rows

def add_tree_shap(
    trees: Sequence[Any],
    scale: float,
    X: Rows,
    background: Rows | None,
    players: Array,
    values: Array,
    threads: int,
    progress: Callable[[int], object] | None,
) -> Array: ...
