"""Sets of labels around any classifier."""

from __future__ import annotations

import functools
from dataclasses import KW_ONLY
from typing import Any, Self

import numpy as np

from brisklearn._input.numbers import as_array, as_floats
from brisklearn._runtime.errors import ParameterError, listing
from brisklearn._runtime.seeds import draw_seed
from brisklearn._runtime.traits import with_traits
from brisklearn._runtime.types import Array, Data
from brisklearn._runtime.valid import ProperShare, check_value
from brisklearn.base import ClassifierMixin
from brisklearn.metrics import get_scorer
from brisklearn.model_selection._conformal import Conformal
from brisklearn.model_selection._held_out import row_weights
from brisklearn.model_selection._predictions import read_labels
from brisklearn.model_selection._ranks import ScoreRanks
from brisklearn.model_selection._trials import Task


def _doubts(model: Any, X: Data) -> Array:
    """For each row and each of the model's classes, a score that is lower the likelier it is."""
    method = "predict_proba" if hasattr(model, "predict_proba") else "decision_function"
    name = f"The result of {method}"
    said = as_floats(as_array(getattr(model, method)(X), name), name).astype(np.float64)
    if said.ndim == 1:
        said = np.column_stack([-said, said])
    if said.shape[1] != len(model.classes_) or np.isnan(said).any():
        raise ValueError(f"{name} must have a number for each class, and no NaN.")
    return -said


def _doubts_of(classes: Array, model: Any, X: Data) -> Array:
    """With a column for each of ``classes``. One that the model has never seen is least likely."""
    place = {label: index for index, label in enumerate(np.asarray(model.classes_).tolist())}
    doubts = _doubts(model, X)
    padded = np.column_stack([doubts, np.full(len(doubts), np.inf)])
    return padded[:, [place.get(label, -1) for label in classes.tolist()]]


class ConformalClassifier(ClassifierMixin, Conformal):
    """Gives any classifier sets of labels, which hold the true one with a chosen probability.

    Parameters
    ----------
    estimator
        A classifier or a pipeline with ``predict_proba`` or ``decision_function``.
    per_class
        Reach the level within every class, rare ones too, rather than over all rows. The sets are
        larger, and each class needs enough rows for the level.

    Attributes
    ----------
    classes_

    Examples
    --------
    >>> import numpy as np
    >>> from brisklearn.linear_model import LogisticRegression
    >>> rng = np.random.default_rng(0)
    >>> y = rng.integers(2, size=500)
    >>> model = ConformalClassifier(LogisticRegression()).fit(rng.normal(2 * y)[:, None], y)
    >>> model.predict_set([[-2], [1]]).tolist()
    [[True, False], [True, True]]
    """

    _: KW_ONLY
    per_class: bool = False

    _traits = with_traits(multi_label=False, multi_output=False)

    def fit(self, X: Data, y: Data, *, groups: Data = None, **params: Any) -> Self:
        """Fit the estimator, and calibrate the sets on its scores for held-out samples.

        ``groups`` stay together in these splits and in any that the estimator makes. Other
        arguments go to its ``fit``, and the weights of its last step also weight the coverage.
        """
        self._require_kind("classifier", "ConformalRegressor gives intervals.")
        if not any(hasattr(self.estimator, m) for m in ("predict_proba", "decision_function")):
            name = type(self.estimator).__name__
            raise ParameterError(f"{name} has no predict_proba or decision_function to rank by.")
        task = Task(self.estimator, X, y, groups, params, self.cv)
        task.y, classes, codes = read_labels(self.estimator, task.y)
        rng = np.random.default_rng(draw_seed(self.random_state))
        ask = functools.partial(_doubts_of, classes)
        held = self._fit_estimator(task, y, row_weights(task), ask, codes, rng)
        known, codes = np.asarray(held.model.classes_).tolist(), codes[held.rows]
        code_of = {label: code for code, label in enumerate(classes.tolist())}
        if unknown := [label for label in classes[np.unique(codes)].tolist() if label not in known]:
            raise ValueError(
                f"y has the labels {listing(unknown)}, which no set can hold, since the estimator "
                f"was fitted on {listing(known)}. Train it on rows of every class."
            )
        scores = held.answers[np.arange(len(codes)), codes]
        parts = (
            [codes == code_of.get(label, -1) for label in known]
            if self.per_class
            else [np.ones(len(codes), bool)]
        )
        self._ranks = [ScoreRanks.of(scores[i], held.weights[i], held.rows[i]) for i in parts]
        return self

    def predict_set(self, X: Data, *, level: float = 0.95) -> Array:
        """Whether each of ``classes_`` is in each row's set, of shape (n_samples, n_classes).

        A fraction ``level`` or more of the sets contain the true label. No set is empty.
        """
        model, level = self._inner, check_value("level", level, ProperShare)
        limits = self._limits(level)
        doubts = _doubts(model, self._handed_on(X))
        is_in_set: Array = doubts <= limits
        empty = np.flatnonzero(~is_in_set.any(axis=1))
        is_in_set[empty, doubts[empty].argmin(axis=1)] = True
        return is_in_set

    def _limits(self, level: float) -> Array:
        if len(self._ranks) == 1:
            return np.array([self._ranks[0].limit(level)])
        pairs = zip(np.asarray(self.classes_).tolist(), self._ranks, strict=True)
        return np.array([ranks.limit(level, f" of class {label!r}") for label, ranks in pairs])

    def score(self, X: Data, y: Data, sample_weight: Data = None) -> float:
        """The share of the labelled rows whose label is predicted correctly."""
        return float(get_scorer("accuracy")(self, X, y, sample_weight))
