"""What a linear model asks of rows that lie in blocks, perhaps on other machines."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np

from brisklearn._numeric.moments import Moments, complete_moments
from brisklearn._runtime.types import Array

_Summary = TypeVar("_Summary")


@dataclass
class Block:
    """Checked rows, on a worker. ``start`` is the number of the first in the whole table."""

    rows: Array
    weights: Array | None
    start: int
    name: str
    threads: int
    targets: Any = None
    # Work that later passes may find here, if the block is kept for them.
    cache: dict[str, Any] = field(default_factory=dict)

    def moments(self) -> Moments:
        if self.weights is not None and not self.weights.any():
            return Moments(*np.zeros((3, self.rows.shape[1])))
        return complete_moments(self.rows, self.weights, self.threads)

    def row_weights(self) -> Array:
        return np.ones(len(self.rows)) if self.weights is None else self.weights


class SpreadTable(ABC):
    """Blocks that have rows. Their weights have been divided by ``weight_unit``."""

    n_rows: int
    n_columns: int
    weight_unit: float
    is_weighted: bool
    has_flat_targets: bool

    @abstractmethod
    def summarize(
        self,
        title: str,
        summary_of: Callable[..., _Summary],
        merge: Callable[[Sequence[_Summary]], _Summary],
        *arguments: Any,
        n_values: float,
    ) -> _Summary:
        """One pass: ``summary_of(block, *arguments)`` for each block, merged in a fixed order.

        ``n_values`` is about how many numbers a summary holds.
        """
