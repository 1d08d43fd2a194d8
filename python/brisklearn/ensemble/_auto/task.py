"""What the members are to learn."""

from dataclasses import dataclass, field
from threading import Event

import numpy as np

from brisklearn._runtime.types import Array


@dataclass(frozen=True)
class Task:
    y: Array  # class codes, or standardised targets
    n_classes: int  # 0 for a quantity
    weights: Array | None  # positive, with a mean of 1
    # Rows of one group, or of one stretch of time, share a block. Later blocks have higher numbers.
    blocks: Array
    is_time_ordered: bool
    # Whether new rows are taken to be a random sample of the same table.
    is_shuffled: bool
    # Ctrl-C reaches only the main thread, which then tells the others.
    abandoned: Event = field(default_factory=Event)

    def weights_of(self, rows: Array) -> Array | None:
        return None if self.weights is None else self.weights[rows]

    def class_shares(self) -> Array:
        return np.bincount(self.y, self.weights) / len(self.y)
