"""Telling a fit whose steps were too large from one that is merely poor."""

from collections.abc import Callable

import numpy as np

from brisklearn._input.frames import is_sparse
from brisklearn._runtime.types import Array, Rows
from brisklearn.linear_model._columns import sample_of
from brisklearn.linear_model._sgd_training import Lesson

# Their slopes grow with the error, so a step that overshoots makes the next one larger.
SQUARED_LOSSES = frozenset({"squared_error", "squared_hinge", "squared_epsilon_insensitive"})
_SAMPLE_ROWS = 256
# Predicting 0 errs by at most the largest target, and by a margin of 1.
_WORST_ERROR, _WORST_SHORTFALL = 3, 100
# Of the way from guessing to being always right.
_LEAST_SKILL = 0.2

Scorer = Callable[[Rows], Array]


def _sample(lesson: Lesson, scorer: Scorer) -> tuple[Array, Array]:
    """The scores and the targets of some rows that have weight."""
    rows, y, weights, _ = lesson
    if weights is not None:
        kept = np.flatnonzero(weights)
        chosen = kept[sample_of(len(kept), _SAMPLE_ROWS)]
    elif len(y) > 4 * _SAMPLE_ROWS:
        chosen = sample_of(len(y), _SAMPLE_ROWS)
    else:
        return scorer(rows), y
    return scorer(rows[chosen]), y[chosen]


def regression_fault(lesson: Lesson, scorer: Scorer, largest_target: float) -> str | None:
    scores, y = _sample(lesson, scorer)
    error = (np.abs(scores[:, 0] - y) / len(y)).sum()
    if error <= _WORST_ERROR * largest_target:
        return None
    return (
        f"its mean training error is {error:.2g}, on targets that reach only {largest_target:.2g}"
    )


def classification_fault(lesson: Lesson, scorer: Scorer, loss: str) -> str | None:
    scores, codes = _sample(lesson, scorer)
    if len(codes) == 0:
        return None
    is_binary = scores.shape[1] == 1
    is_own = codes[:, None] == np.arange(scores.shape[1]) + is_binary
    shortfall = (np.maximum(np.where(is_own, -scores, scores), 0) / scores.size).sum()
    if shortfall <= _WORST_SHORTFALL:
        return None
    fault = f"its scores lie on the wrong side of 0 by {shortfall:.2g} on average"
    if loss in SQUARED_LOSSES:
        return fault
    # With a bounded slope, large features give large scores, which may well classify.
    predicted = scores[:, 0] > 0 if is_binary else scores.argmax(axis=1)
    sizes = np.bincount(codes)
    recalls = np.bincount(codes, predicted == codes)[sizes > 0] / sizes[sizes > 0]
    chance = 1 / len(recalls)
    if recalls.mean() >= chance + _LEAST_SKILL * (1 - chance):
        return None
    return f"{fault}, and it does little better than guessing"


def cause_and_mend(lesson: Lesson, schedule: str, loss: str) -> str:
    values = lesson.rows.data if is_sparse(lesson.rows) else lesson.rows
    largest = max(values.max(initial=0), -values.min(initial=0))
    cause = f"Its steps are too large for features that reach {largest:.2g}"
    if lesson.weights is not None and lesson.weights.max() > 1:
        cause += f" and sample weights that reach {lesson.weights.max():.2g}"
    smaller = "lower eta0"
    if schedule == "optimal":
        smaller = 'set learning_rate="adaptive" with a small eta0'
    robust = ", or choose a loss that is not squared" * (loss in SQUARED_LOSSES)
    return f"{cause}. Scale the features, as StandardScaler does; or {smaller}{robust}."
