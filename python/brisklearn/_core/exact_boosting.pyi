from collections.abc import Sequence
from typing import Any

from brisklearn._core.tree import RankedTable, ScikitTable
from brisklearn._runtime.types import Array

class ExactBooster:
    """``task`` is a ``_trees.rounds.Task``. With a ``ScikitTable``, trees are scikit-learn's."""

    huber_threshold: float

    def __init__(
        self, table: RankedTable | ScikitTable, task: object, rules: object, threads: int, /
    ) -> None: ...
    def add_round(self, rate: float, seeds: Sequence[int], roles: Array, /) -> list[Any] | None:
        """The fields of a tree for each score, or None once a score or residual is not finite.

        They are as from ``grow_trees``, or the bytes of scikit-learn's nodes, values and depth.
        """

    def mean_losses(self, roles: Array, /) -> list[float]:
        """By role; NaN for one that no row with weight has."""
