"""Prediction intervals around any regressor."""

from __future__ import annotations

from dataclasses import KW_ONLY
from typing import Annotated, Any, Literal, Self

import numpy as np

from brisklearn._input.frames import count_rows
from brisklearn._input.numbers import as_array, as_floats, check_finite
from brisklearn._input.targets import check_targets
from brisklearn._runtime.errors import ParameterError
from brisklearn._runtime.seeds import draw_seed
from brisklearn._runtime.types import Array, Data, Rows
from brisklearn._runtime.valid import ProperShare, Values, check_real, check_value
from brisklearn._trees.ensemble import TreeEnsemble
from brisklearn.base import RegressorMixin
from brisklearn.model_selection._clues import Clues, beside, learn_clues
from brisklearn.model_selection._conformal import Conformal
from brisklearn.model_selection._difficulty import (
    FEWEST_ROWS,
    Difficulty,
    Errors,
    learn_difficulty,
    scores_of,
)
from brisklearn.model_selection._held_out import HeldOut, row_weights
from brisklearn.model_selection._ranks import ScoreRanks
from brisklearn.model_selection._trials import Task

# Targets that tie with a bound, as whole numbers do, must not fall out of it by rounding.
_OUTWARDS = 1 + 2.0**-40


def _check_bounds(name: str, pair: Any) -> tuple[float, float]:
    if getattr(pair, "ndim", 1) != 1 or len(pair) != 2:
        raise ParameterError(f"{name} must be (low, high); got {pair!r:.100}.")
    low, high = (
        far if end is None or end == far else check_real(f"Each end of {name}", end)
        for end, far in zip(pair, (-np.inf, np.inf), strict=True)
    )
    if low >= high:
        raise ParameterError(f"{name} must go from low to high; got {pair!r}.")
    return low, high


def _predictions(model: Any, X: Data) -> Array:
    """Of shape (n_samples, n_targets)."""
    name = "The result of predict"
    said = check_finite(as_floats(as_array(model.predict(X), name), name), name)
    return said.astype(np.float64, copy=False).reshape(len(said), -1)


class ConformalRegressor(RegressorMixin, Conformal):
    """Gives any regressor prediction intervals, which are wider where its errors are larger.

    Parameters
    ----------
    estimator
        A regressor or a pipeline, ours or scikit-learn's.
    difficulty
        What the width depends on. "features" uses the features and the prediction, through a small
        forest fitted to the held-out errors. "prediction" uses only the prediction. None gives
        every sample the same width.
    bounds
        The (low, high) between which all targets lie, with None for an open end. "auto" clips the
        intervals at zero if the training targets are never negative, or never positive.

    Examples
    --------
    >>> import numpy as np
    >>> from brisklearn.linear_model import Ridge
    >>> rng = np.random.default_rng(0)
    >>> X = rng.uniform(1, 10, (2000, 1))
    >>> y = X[:, 0] * rng.normal(10, 1, 2000)
    >>> lower, upper = ConformalRegressor(Ridge()).fit(X, y).predict_interval([[2], [9]], level=0.9)
    >>> bool((upper - lower)[1] > 3 * (upper - lower)[0])
    True
    """

    _: KW_ONLY
    difficulty: Literal["features", "prediction"] | None = "features"
    bounds: Literal["auto"] | Annotated[Values, _check_bounds] | None = "auto"

    def fit(self, X: Data, y: Data, *, groups: Data = None, **params: Any) -> Self:
        """Fit the estimator, and learn its errors on held-out rows.

        ``groups`` stay together in these splits and in any that the estimator makes. Other
        arguments go to its ``fit``, and the weights of its last step also weight the coverage.
        """
        self._require_kind("regressor", "ConformalClassifier gives sets of labels.")
        task = Task(self.estimator, X, y, groups, params, self.cv)
        if (n_rows := count_rows(task.X)) == 0:
            raise ValueError("X is empty; it needs rows to train on and to hold out.")
        task.y = check_targets(task.y, n_rows, two_d=True)
        targets, weights = task.y.reshape(n_rows, -1), row_weights(task)
        self._bounds = self._bounds_of(targets[weights > 0])
        rng = np.random.default_rng(draw_seed(self.random_state))
        held = self._fit_estimator(task, y, weights, _predictions, None, rng)
        if held.answers.shape[1] != targets.shape[1]:
            raise ValueError(
                f"y has {targets.shape[1]} target(s), but the estimator predicts "
                f"{held.answers.shape[1]}."
            )
        has_forest = self.difficulty == "features"
        self._clues = learn_clues(held.model, task.X) if has_forest else Clues()
        clues = self._clues.read(task.X)
        clues = None if clues is None else clues[held.rows]
        centres = held.answers.clip(*self._bounds)
        errors = check_finite(targets[held.rows] - centres, "y minus the prediction")
        self._difficulties, self._ranks = [], []
        for centre, error in zip(centres.T, errors.T, strict=True):
            seen = Errors(centre, error, held.weights, held.blocks)
            features = beside(clues, centre) if has_forest else None
            difficulty, ranks = self._calibrate(held, seen, features, rng)
            self._difficulties.append(difficulty)
            self._ranks.append(ranks)
        return self

    def _bounds_of(self, targets: Array) -> Array:
        """The least and the greatest value of each target, of shape (2, n_targets)."""
        least, most = targets.min(axis=0), targets.max(axis=0)
        if isinstance(self.bounds, str):
            return np.array([np.where(least < 0, -np.inf, 0), np.where(most > 0, np.inf, 0)])
        low, high = _check_bounds("bounds", (None, None) if self.bounds is None else self.bounds)
        if least.min() < low or most.max() > high:
            raise ValueError(
                f"y runs from {least.min():g} to {most.max():g}, beyond bounds={self.bounds!r}."
            )
        return np.repeat([[low], [high]], len(least), axis=1)

    def _calibrate(
        self, held: HeldOut, seen: Errors, features: Rows | None, rng: np.random.Generator
    ) -> tuple[Difficulty, ScoreRanks]:
        categorical, rows = self._clues.categorical(), held.rows
        if self.difficulty is None:
            difficulty, reach = Difficulty(), np.ones((len(rows), 2))
        elif held.is_refitted:
            difficulty, reach = learn_difficulty(seen, features, categorical, rng)
        else:
            # The ranked rows have a part in nothing else, which makes the guarantee exact.
            learnt, ranked = _halves(held, rng)
            first, second = (None if features is None else features[i] for i in (learnt, ranked))
            difficulty = learn_difficulty(seen.take(learnt), first, categorical, rng)[0]
            seen, rows, forest = seen.take(ranked), rows[ranked], difficulty.forest()
            votes = None if forest is None or second is None else forest.predict(second, None)
            reach = difficulty.reach(seen.predicted, votes)
        return difficulty, ScoreRanks.of(scores_of(seen.errors, reach), seen.weights, rows)

    def predict_interval(self, X: Data, *, level: float = 0.95) -> tuple[Array, Array]:
        """Intervals ``(lower, upper)`` that contain a fraction ``level`` of new targets.

        Each has shape (n_samples,), or (n_samples, n_targets) for several targets.
        """
        model, level = self._inner, check_value("level", level, ProperShare)
        limits = [ranks.limit(level) * _OUTWARDS for ranks in self._ranks]
        least, most = self._bounds
        centres = np.minimum(np.maximum(_predictions(model, self._handed_on(X)), least), most)
        forests: list[TreeEnsemble | None] = self._native(
            lambda: [difficulty.forest() for difficulty in self._difficulties]
        )
        clues = self._clues.read(X) if any(forests) else None
        lower, upper = np.empty_like(centres), np.empty_like(centres)
        for target, (centre, forest) in enumerate(zip(centres.T, forests, strict=True)):
            votes = None if forest is None else forest.predict(beside(clues, centre), None)
            reach = self._difficulties[target].reach(centre, votes) * limits[target]
            lower[:, target], upper[:, target] = centre - reach[:, 0], centre + reach[:, 1]
        lower, upper = np.maximum(lower, least), np.minimum(upper, most)
        return (lower[:, 0], upper[:, 0]) if len(limits) == 1 else (lower, upper)


def _halves(held: HeldOut, rng: np.random.Generator) -> tuple[Array, Array]:
    """The entries that teach the difficulty and those that are ranked, in whole blocks."""
    _, starts, blocks, sizes = np.unique(
        held.blocks, return_index=True, return_inverse=True, return_counts=True
    )
    # Neighbours in time err alike, so they stay together too. The latest are ranked.
    order = np.argsort(starts) if held.time_order else rng.permutation(len(sizes))
    is_spare = np.cumsum(sizes[order]) <= len(blocks) // 2
    is_learnt = np.isin(blocks, order[is_spare])
    is_learnt &= np.count_nonzero(is_learnt) >= FEWEST_ROWS
    return np.flatnonzero(is_learnt), np.flatnonzero(~is_learnt)
