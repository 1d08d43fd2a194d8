"""What the core's exact boosting is given, by the native classes and by the accelerator."""

from dataclasses import dataclass

from brisklearn._runtime.types import Array

# What a row does in a round, as uint8.
OUT_OF_BAG, IN_BAG, HELD_OUT = range(3)


@dataclass(frozen=True)
class Task:
    """The core reads these by name, and adds each round to ``scores``."""

    loss: str
    quantile: float  # to predict, or of the errors that Huber's loss squares
    y: Array  # float64 targets or class codes
    weights: Array | None
    scores: Array  # C-ordered, with a line of rows for each tree of a round
    ccp_alpha: float = 0.0
    # Whether the absolute and pinball losses give an exact prediction no residual.
    spares_exact_rows: bool = False
