"""Calling a scorer or a model's own ``score``, and shaping a model's output for a metric."""

import inspect
from typing import Any

import numpy as np

from brisklearn._input.labels import check_pos_label
from brisklearn._runtime.stored import stored_as
from brisklearn._runtime.types import Array, Data, Estimator
from brisklearn._runtime.valid import Function
from brisklearn._scoring.labelled import labelled_part


def name_of(function: Function) -> str:
    return getattr(function, "__name__", None) or repr(function)


def weight_argument(sample_weight: Data, function: Function) -> dict[str, Any]:
    if sample_weight is None:
        return {}
    parameters = inspect.signature(function).parameters.values()
    if not any(p.name == "sample_weight" or p.kind is p.VAR_KEYWORD for p in parameters):
        raise TypeError(f"{name_of(function)} does not take sample_weight.")
    return {"sample_weight": sample_weight}


# Pickles name a function by its file, so this one stays here.
@stored_as("metrics._own_score")
def own_score(
    estimator: Any, X: Data, y: Data = None, sample_weight: Data = None, **params: Any
) -> Any:
    """The scorer that ``scoring=None`` stands for."""
    X, y, sample_weight = labelled_part(estimator, X, y, sample_weight)
    data = (X,) if y is None else (X, y)
    return estimator.score(*data, **weight_argument(sample_weight, estimator.score), **params)


def only_predicts(scorer: Function) -> bool:
    """Whether a scorer is known to do nothing with a model and ``X`` but predict or score."""
    kind = type(scorer)
    is_known = kind.__module__.startswith(("brisklearn.metrics", "sklearn.metrics"))
    return scorer is own_score or (is_known and kind.__name__ == "_Scorer")


def score_labelled(
    scorer: Function, estimator: Estimator, X: Data, y: Data, sample_weight: Data
) -> Any:
    """Any scorer's value, without the rows that a semi-supervised model takes to have no label."""
    X, y, weights = labelled_part(estimator, X, y, sample_weight)
    return scorer(estimator, X, y, **({} if weights is None else {"sample_weight": weights}))


def positive_scores(response: Data, classes: Array, pos_label: Any) -> Array:
    """A two-class model's output as one score of ``pos_label``, by default the last class."""
    column = 1
    if pos_label is not None:
        check_pos_label(pos_label, classes)
        column = classes.tolist().index(pos_label)
    scores = np.asarray(response)
    if scores.ndim == 2 and scores.shape[1] == 2:
        return scores[:, column]
    return scores if column == 1 else -scores
