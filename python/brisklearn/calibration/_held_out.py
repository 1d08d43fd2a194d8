"""The scores that a classifier gives to rows that it was not fitted on."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from brisklearn._input.frames import is_sparse, take_rows
from brisklearn._input.numbers import as_array
from brisklearn._input.targets import labels_judged
from brisklearn._meta.folds import inside_a_split
from brisklearn._meta.inner_splits import splitters_inside
from brisklearn._meta.routing import Arguments, fit_with, for_rows, uses_groups
from brisklearn._runtime.errors import listing
from brisklearn._runtime.interop import traits_of
from brisklearn._runtime.types import Array, Data, Estimator, Output
from brisklearn.base import clone
from brisklearn.calibration._calibrated import places_among, response_of, scores_of


class HeldOut(NamedTuple):
    model: Any  # None, unless it is to be kept
    rows: Array
    scores: Array


@dataclass(frozen=True)
class Labels:
    """Each row's position among the classes, and its weight, which is 0 if it has no label."""

    classes: Array
    codes: Array
    weights: Array

    def counted(self, rows: Array) -> Array:
        return np.asarray(rows[self.weights[rows] > 0])

    def present(self, rows: Array) -> Array:
        """Which classes have weight among these rows."""
        return np.bincount(self.codes[self.counted(rows)], minlength=len(self.classes)) > 0

    def held_out(self, model: Any, response: str, X: Data, rows: Array) -> HeldOut:
        """``X`` holds just these rows."""
        places = places_among(self.classes, model.classes_)
        return HeldOut(model, rows, scores_of(model, response, X, self.classes, places))


@dataclass(frozen=True)
class SplitScorer:
    """Fits a copy of the estimator on the training rows of a split, and scores its test rows."""

    estimator: Estimator
    labels: Labels
    # The method that all splits must use if their scores are pooled. Otherwise models are kept.
    pooled_response: str | None = None
    is_frozen: bool = False

    def __call__(
        self, train: Array, test: Array, X: Data, y: Data, groups: Data, params: Arguments
    ) -> HeldOut:
        model = self.estimator if self.is_frozen else self._fit(train, X, y, groups, params)
        rows, response = self.labels.counted(test), self.pooled_response or response_of(model)
        held_out = self.labels.held_out(model, response, self._features(X, rows, train), rows)
        return held_out._replace(model=None) if self.pooled_response else held_out

    def _fit(self, train: Array, X: Data, y: Data, groups: Data, params: Arguments) -> Estimator:
        if (present := self.labels.present(train)).sum() < 2:
            raise ValueError(
                f"The training samples of a split have only one class with weight, or none "
                f"({listing(self.labels.classes[present])}). Each class needs samples, with a "
                "sample_weight above zero, in two folds or more; with groups, in two groups."
            )
        if groups is not None:
            groups = take_rows(groups, train)
            keys = np.asarray(groups)
            # A single group can only be split by its rows.
            is_single = (keys == keys[0]).all()
            if is_single and not any(map(uses_groups, splitters_inside(self.estimator))):
                groups = None
        data = self._features(X, train, train), take_rows(y, train)
        params = for_rows(params, train, len(self.labels.codes))
        token = inside_a_split.set(True)
        try:
            with labels_judged():
                return fit_with(clone(self.estimator), *data, params, groups)
        except ValueError as error:
            if "at row" in str(error):
                error.add_note("That row number counts within the training rows of one split.")
            raise
        finally:
            inside_a_split.reset(token)

    def _features(self, X: Data, rows: Array, train: Array) -> Output:
        if self.is_frozen or not traits_of(self.estimator).pairwise:
            return take_rows(X, rows)
        return take_rows(X if is_sparse(X) else as_array(X, "X"), rows)[:, train]
