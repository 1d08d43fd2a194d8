"""Classifying one row at a time; with several classes, each against the rest."""

from typing import Self

import numpy as np

from brisklearn._base.linear import read_classes
from brisklearn._input.features import fit_matrix, predict_matrix
from brisklearn._input.known_classes import announced_classes, codes_among
from brisklearn._input.targets import (
    apply_class_weight,
    check_labels,
    check_weights,
    is_weightless,
    labels_judged,
)
from brisklearn._runtime.fitted import is_fitted
from brisklearn._runtime.types import Array, Data, Rows
from brisklearn.linear_model._base import LinearClassifier
from brisklearn.linear_model._sgd_training import Lesson, RowByRow


class RowByRowClassifier(LinearClassifier, RowByRow):
    """Boundaries that take a step for each row."""

    def fit(
        self,
        X: Data,
        y: Data,
        coef_init: Data = None,
        intercept_init: Data = None,
        sample_weight: Data = None,
        *,
        groups: Data = None,
    ) -> Self:
        """Fit the model, starting from zero, ``coef_init`` or, with ``warm_start``, the last fit.

        Early stopping keeps samples with the same value in ``groups`` together.
        """
        self._check_together(is_partial=False)
        if self.warm_start and is_fitted(self):
            rows = predict_matrix(self, X, sparse=True)
            codes = codes_among(self.classes_, check_labels(y, rows.shape[0]), "y")
        else:
            rows = fit_matrix(self, X, sparse=True)
            self.classes_, codes = read_classes(y, rows.shape[0])
            self._start_at_zero()
        lesson = self._lesson(rows, codes, sample_weight)
        check_weights(lesson.weights, len(codes), "class_weight times sample_weight")
        self._fit(lesson, coef_init, intercept_init, groups)
        return self

    def partial_fit(
        self, X: Data, y: Data, classes: Data = None, sample_weight: Data = None
    ) -> Self:
        """Train for one epoch on this batch. The first call needs all labels in ``classes``."""
        self._check_together(is_partial=True)
        listed = announced_classes(self, classes)
        if not is_fitted(self):
            rows = fit_matrix(self, X, sparse=True)
            with labels_judged():  # A list of classes has one for every entry.
                self.classes_ = read_classes(listed, len(listed))[0]
            self._start_at_zero()
        else:
            rows = predict_matrix(self, X, sparse=True)
        codes = codes_among(self.classes_, check_labels(y, rows.shape[0]), "y")
        if not is_weightless(sample_weight, len(codes)):
            self._learn(self._lesson(rows, codes, sample_weight), 1)
        return self

    def _shape(self) -> tuple[int, ...]:
        return 1 if len(self.classes_) == 2 else len(self.classes_), self.n_features_in_

    def _lesson(self, rows: Rows, codes: Array, sample_weight: Data) -> Lesson:
        weights = check_weights(sample_weight, len(codes))
        factors = np.ones((self._shape()[0], 2))
        if self.class_weight is not None:
            by_class = self._class_factors(codes, weights)
            if len(self.classes_) == 2:
                weights = by_class[codes] * (1 if weights is None else weights)
            else:
                # As in scikit-learn, a class's weight counts only against the rest.
                factors[:, 1] = by_class
        return Lesson(rows, codes, weights, factors)

    def _class_factors(self, codes: Array, weights: Array | None) -> Array:
        each = np.arange(len(self.classes_))
        totals = np.ones(len(each))
        if isinstance(self.class_weight, str):
            totals = np.bincount(codes, weights, len(each)).astype(np.float64)
        weighted = apply_class_weight(self.class_weight, self.classes_, each, totals)
        return np.asarray(weighted / np.where(totals > 0, totals, 1))
