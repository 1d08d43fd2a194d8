"""What an estimator is and what it accepts."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Traits:
    kind: str | None = None  # "classifier", "regressor" or "clusterer"
    transformer: bool = False
    preserves_dtypes: tuple[str, ...] = ("float64",)
    requires_fit: bool = True
    requires_y: bool = False
    validates_input: bool = True
    allow_nan: bool = False
    sparse: bool = False
    text: bool = False
    categorical: bool = False
    pairwise: bool = False  # X holds distances to the training rows
    takes_table: bool = True  # False if X is a series, or recordings, or just labels
    multi_output: bool = False
    multi_label: bool = False
    multi_class: bool = True
    poor_score: bool = False
