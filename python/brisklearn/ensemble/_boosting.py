"""Gradient-boosted trees on binned columns."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from brisklearn._base.fitting import store_parameters
from brisklearn._input.known_classes import codes_among
from brisklearn._input.targets import apply_class_weight, check_labels, check_targets, learn_classes
from brisklearn._numeric.links import class_probabilities
from brisklearn._runtime.checks import check_choice
from brisklearn._runtime.errors import listing
from brisklearn._runtime.types import Array, Data
from brisklearn._runtime.valid import Seed
from brisklearn.base import ClassifierMixin, RegressorMixin
from brisklearn.ensemble._boosting_base import Boosting
from brisklearn.ensemble._boosting_rules import LOGARITHMIC_LOSSES


class HistGradientBoostingClassifier(ClassifierMixin, Boosting):
    """A sum of small trees, each of which corrects those before it.

    It takes a table as it is: numbers, text, categories and gaps.

    Parameters
    ----------
    loss : "log_loss"
    class_weight : None, "balanced" or a dict by label
    learning_rate : the share of its correction that each tree makes
    max_iter : the most rounds; each grows one tree, or with three or more classes one per class
    max_leaf_nodes, max_depth, min_samples_leaf : each tree's limits; the first two may be None
    l2_regularization : the penalty on leaves' values
    max_features : the share of the columns that each node draws to choose among
    max_bins : the most bins, or categories, of a column; up to 255, beside one for gaps
    categorical_features : "from_dtype", or names, positions or flags
        Columns of numbers to treat as categories. Text and categorical types always are.
    early_stopping : True, False or "auto", which is on above 10,000 rows or given ``X_val``
    scoring : "loss", a scorer or its name, or None for ``score``
    validation_fraction : the share or number of rows held out, or None to watch the training rows
    n_iter_no_change, tol
        Stop once so many rounds have not raised the score by more than ``tol`` times its size.
    warm_start : whether ``fit`` adds rounds to the last fit, up to ``max_iter``
    monotonic_cst, interaction_cst : not supported
    verbose, random_state, n_jobs

    Attributes
    ----------
    classes_, n_iter_, n_trees_per_iteration_, do_early_stopping_, categories_, is_categorical_
    train_score_, validation_score_ : with early stopping, before the first round and after each

    Examples
    --------
    >>> X, y = [[x] for x in range(100)], ["low"] * 60 + ["high"] * 40
    >>> HistGradientBoostingClassifier().fit(X, y).predict([[59], [60]]).tolist()
    ['low', 'high']
    """

    loss: str
    class_weight: Any

    def __init__(
        self,
        loss: str = "log_loss",
        *,
        class_weight: Any = None,
        learning_rate: float = 0.1,
        max_iter: int = 100,
        max_leaf_nodes: int | None = 31,
        max_depth: int | None = None,
        min_samples_leaf: int = 20,
        l2_regularization: float = 0.0,
        max_features: float = 1.0,
        max_bins: int = 255,
        categorical_features: Any = "from_dtype",
        monotonic_cst: None = None,
        interaction_cst: None = None,
        warm_start: bool = False,
        early_stopping: bool | str = "auto",
        scoring: Any = "loss",
        validation_fraction: float | None = 0.1,
        n_iter_no_change: int = 10,
        tol: float = 1e-7,
        verbose: bool | int = 0,
        random_state: Seed = None,
        n_jobs: int | None = None,
    ) -> None:
        store_parameters(self, locals())

    def _check_loss(self) -> str:
        return check_choice("loss", self.loss, ("log_loss",))

    def _read_targets(
        self, y: Data, weights: Array | None, n_rows: int, name: str, is_new: bool
    ) -> tuple[Array, Array | None]:
        labels = check_labels(y, n_rows, name)
        if is_new:
            self.classes_, codes = learn_classes(labels)
            if len(self.classes_) < 2:
                raise ValueError(f"y has only one class, {listing(self.classes_)}; 2 are needed.")
            self.n_trees_per_iteration_ = 1 if len(self.classes_) == 2 else len(self.classes_)
        else:
            codes = codes_among(self.classes_, labels, name)
        weights = apply_class_weight(self.class_weight, self.classes_, codes, weights)
        return codes.astype(np.float64), weights

    def _users_targets(self, y: Array) -> Array:
        return np.take(self.classes_, y.astype(np.intp))

    def _labels(self, scores: Array) -> Array:
        best = scores.argmax(axis=1) if scores.shape[1] > 1 else (scores[:, 0] > 0).view(np.int8)
        return np.take(self.classes_, best)

    def predict(self, X: Data) -> Array:
        """The most probable class."""
        return self._from_scores(self._labels, X)

    def predict_proba(self, X: Data) -> Array:
        """The probability of each class, of shape (n_samples, n_classes)."""
        return class_probabilities(self._scores(X))

    def decision_function(self, X: Data) -> Array:
        """Each class's score; or of two classes, the log-odds of the second."""
        return _decisions(self._scores(X))

    def staged_predict(self, X: Data) -> Iterator[Array]:
        """``predict`` after each round."""
        return map(self._labels, self._staged_scores(X))

    def staged_predict_proba(self, X: Data) -> Iterator[Array]:
        """``predict_proba`` after each round."""
        return map(class_probabilities, self._staged_scores(X))

    def staged_decision_function(self, X: Data) -> Iterator[Array]:
        """``decision_function`` after each round."""
        return map(_decisions, self._staged_scores(X))


def _decisions(scores: Array) -> Array:
    return scores[:, 0] if scores.shape[1] == 1 else scores


class HistGradientBoostingRegressor(RegressorMixin, Boosting):
    """Boosted trees for a quantity.

    The other parameters and the attributes are those of ``HistGradientBoostingClassifier``.

    Parameters
    ----------
    loss : "squared_error", "absolute_error", "quantile", "poisson" or "gamma"
        They predict the mean, the median, a quantile, and the mean of counts or of positive values.
    quantile : between 0 and 1, for ``loss="quantile"``

    Examples
    --------
    >>> X, y = [[x] for x in range(100)], [1.0] * 60 + [5.0] * 40
    >>> HistGradientBoostingRegressor().fit(X, y).predict([[59], [60]]).round(2).tolist()
    [1.0, 5.0]
    """

    loss: str

    def __init__(
        self,
        loss: str = "squared_error",
        *,
        quantile: float | None = None,
        learning_rate: float = 0.1,
        max_iter: int = 100,
        max_leaf_nodes: int | None = 31,
        max_depth: int | None = None,
        min_samples_leaf: int = 20,
        l2_regularization: float = 0.0,
        max_features: float = 1.0,
        max_bins: int = 255,
        categorical_features: Any = "from_dtype",
        monotonic_cst: None = None,
        interaction_cst: None = None,
        warm_start: bool = False,
        early_stopping: bool | str = "auto",
        scoring: Any = "loss",
        validation_fraction: float | None = 0.1,
        n_iter_no_change: int = 10,
        tol: float = 1e-7,
        verbose: bool | int = 0,
        random_state: Seed = None,
        n_jobs: int | None = None,
    ) -> None:
        store_parameters(self, locals())

    def _check_loss(self) -> str:
        losses = ("squared_error", "absolute_error", "quantile", *LOGARITHMIC_LOSSES)
        return check_choice("loss", self.loss, losses)

    def _read_targets(
        self, y: Data, weights: Array | None, n_rows: int, name: str, is_new: bool
    ) -> tuple[Array, Array | None]:
        targets = check_targets(y, n_rows, name)
        least = targets.min()
        if (self._loss == "poisson" and least < 0) or (self._loss == "gamma" and least <= 0):
            wanted = "positive" if self._loss == "gamma" else "non-negative"
            raise ValueError(f"loss={self._loss!r} needs {wanted} {name}, but it holds {least}.")
        self.n_trees_per_iteration_ = 1
        return targets, weights

    def _values(self, scores: Array) -> Array:
        return np.exp(scores[:, 0]) if self._loss in LOGARITHMIC_LOSSES else scores[:, 0]

    def predict(self, X: Data) -> Array:
        """One value for each row."""
        return self._values(self._scores(X))

    def staged_predict(self, X: Data) -> Iterator[Array]:
        """``predict`` after each round."""
        return map(self._values, self._staged_scores(X))
