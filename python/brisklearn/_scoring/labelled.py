"""The rows on which a semi-supervised model can be scored."""

from typing import Any

import numpy as np

from brisklearn._input.frames import count_rows, is_sparse, take_rows
from brisklearn._input.row_order import warn_of_other_order
from brisklearn._input.targets import check_weights
from brisklearn._runtime.types import Array, Data, Estimator


def labelled_rows(estimator: Any, y: Data) -> Array | None:
    """A mask of the rows with a label, or None if the model takes every value of ``y`` for one."""
    if y is None or estimator is None or is_sparse(y):
        return None
    if hasattr(type(estimator), "_labelled_rows"):
        known = np.asarray(estimator._labelled_rows(y))
    elif type(estimator).__module__.startswith("sklearn.semi_supervised"):
        known = np.asarray(y, dtype=object).ravel() != -1
    else:
        return labelled_rows(_inner_model(estimator), y)
    return None if known.all() else known


def _inner_model(estimator: Any) -> Any:
    """What a pipeline, a search or a threshold tuner hands ``y`` on to."""
    if hasattr(estimator, "steps"):
        return estimator.steps[-1][1]
    if hasattr(estimator, "cv"):
        return getattr(estimator, "best_estimator_", getattr(estimator, "estimator", None))
    return None


def only_labelled(known: Array | None, *parts: Data) -> list[Data]:
    """Those rows of each part that a result of ``labelled_rows`` marks."""
    if known is None:
        return list(parts)
    if not known.any():
        raise ValueError("No row of y has a label, so there is nothing to score.")
    rows = np.flatnonzero(known)
    return [None if part is None else take_rows(part, rows) for part in parts]


def labelled_part(estimator: Estimator, X: Data, y: Data, sample_weight: Data) -> list[Data]:
    """What a scorer is given, without the rows that the model takes to have no label."""
    warn_of_other_order(X, y=y, sample_weight=sample_weight)
    known = labelled_rows(estimator, y)
    if known is not None:
        if count_rows(X) != len(known):
            raise ValueError(
                f"Inconsistent numbers of samples: y has {len(known)} rows, not {count_rows(X)}."
            )
        sample_weight = check_weights(sample_weight, len(known))
    return only_labelled(known, X, y, sample_weight)
