"""Histogram boosting's rounds, early stopping and raw scores."""

from __future__ import annotations

import copy
import math
from collections.abc import Iterator
from dataclasses import dataclass
from numbers import Integral
from typing import Any, Self

import numpy as np

from brisklearn import _core
from brisklearn._early_stopping import blaming_validation_rows, has_validation_rows, hold_out
from brisklearn._estimator import atomic, check_fitted
from brisklearn._input.frames import take_rows
from brisklearn._input.table import fit_table
from brisklearn._input.targets import check_weights
from brisklearn._memory import require_memory
from brisklearn._parameters import (
    ParameterError,
    check_choice,
    check_flag,
    check_integer,
    check_real,
    draw_seed,
)
from brisklearn._progress import progress_bar
from brisklearn._threads import thread_count
from brisklearn._typing import Array, Data, Seed
from brisklearn.ensemble._boosting_rules import Rules, Units, declared_categories
from brisklearn.tree._model import TreeModel
from brisklearn.tree._structure import Tree, compile_trees, tree_from

_MOST_ROWS_WITHOUT_STOPPING = 10_000
_MOST_TRAINING_ROWS_SCORED = 10_000


@dataclass(frozen=True)
class _Examples:
    X: Array
    y: Array  # float64 targets, or class codes
    weights: Array | None
    table: Data  # the same rows as the user gave them; None unless a scorer will read them

    def take(self, rows: Array) -> _Examples:
        weights = None if self.weights is None else self.weights[rows]
        table = None if self.table is None else take_rows(self.table, rows)
        return _Examples(self.X[rows], self.y[rows], weights, table)


class _Tally:
    """Some rows' running scores, in the core's units, with a line for each tree of a round."""

    def __init__(self, examples: _Examples, scores: Array, units: Units) -> None:
        self.examples, self.units = examples, units
        self.y = examples.y / units.target
        self.weights = None if examples.weights is None else examples.weights / units.weight
        self.total_weight = len(self.y) if self.weights is None else float(self.weights.sum())
        self.scores: Array = np.ascontiguousarray((scores.T - units.origin) / units.step)

    def add(self, trees: list[Tree], threads: int) -> None:
        X = self.examples.X
        steps = compile_trees(trees, X.shape[1], len(trees)).sum(X, threads)
        self.scores += steps.T / self.units.step

    def users_scores(self, rows: Array) -> Array:
        return self.scores.T[rows] * self.units.step + self.units.origin


class Boosting(TreeModel):
    learning_rate: float
    max_iter: int
    max_bins: int
    warm_start: bool
    early_stopping: Any
    scoring: Any
    validation_fraction: Any
    n_iter_no_change: int
    tol: float
    verbose: bool | int
    random_state: Seed

    n_trees_per_iteration_: int
    train_score_: Array
    validation_score_: Array
    _trees: list[Tree]
    _seed: int
    _loss: str

    def _check_loss(self) -> str:
        raise NotImplementedError

    def _read_targets(
        self, y: Data, weights: Array | None, n_rows: int, name: str, is_new: bool
    ) -> tuple[Array, Array | None]:
        """Targets as float64, and weights. With ``is_new``, sets ``n_trees_per_iteration_``."""
        raise NotImplementedError

    @atomic
    def fit(
        self,
        X: Data,
        y: Data,
        sample_weight: Data = None,
        *,
        X_val: Data = None,
        y_val: Data = None,
        sample_weight_val: Data = None,
    ) -> Self:
        """Learn from a table of numbers, text, categories and gaps.

        Early stopping watches ``X_val`` and ``y_val`` if they are given, else a share of ``X``.
        """
        continues = check_flag("warm_start", self.warm_start) and hasattr(self, "_trees")
        if continues:
            self._check_can_continue()
            rows = self._coded(X)
        else:
            self._loss, self._seed = self._check_loss(), draw_seed(self.random_state)
            table = fit_table(self, X)
            rows = self._learn_columns(table, declared_categories(self))
        rules = Rules.of(self, self._loss)
        self._check_category_counts(rules.max_bins)
        training = self._examples(X, rows, y, sample_weight, "", not continues)
        if isinstance(self.early_stopping, str):
            check_choice("early_stopping", self.early_stopping, ("auto",))
            stops = len(rows) > _MOST_ROWS_WITHOUT_STOPPING or X_val is not None
        else:
            stops = check_flag("early_stopping", self.early_stopping)
        self.do_early_stopping_ = stops
        held_out = None
        if has_validation_rows(X_val, y_val, sample_weight_val, stops):
            with blaming_validation_rows():
                rows_val = self._coded(X_val)
            held_out = self._examples(X_val, rows_val, y_val, sample_weight_val, "_val", False)
        elif stops and self.validation_fraction is not None:
            training, held_out = self._split(training)
        require_memory(
            32.0 * len(rows) * self.n_trees_per_iteration_,
            f"Boosting {self.n_trees_per_iteration_:,} classes on {len(rows):,} rows",
            "If y holds quantities, use the regressor.",
        )
        units = Units.of(rules.loss, training.y, training.weights)
        if not continues:
            self._start(rules, training, units)
        self._add_rounds(units.convert(rules), training, held_out, units)
        return self

    def _check_can_continue(self) -> None:
        if self._check_loss() != self._loss:
            raise ParameterError(
                f"warm_start cannot change the fitted trees' loss={self._loss!r}. Fit a clone."
            )
        if not self._is_categorical()[declared_categories(self)].all():
            raise ParameterError(
                "warm_start cannot add to categorical_features a column that the fitted trees "
                "take as numbers. Fit a clone."
            )

    def _check_category_counts(self, most: int) -> None:
        for index, schema in self._schemas.items():
            if schema.categories is not None and len(schema.categories) > most:
                names = getattr(self, "feature_names_in_", range(self.n_features_in_))
                raise ValueError(
                    f"Column {names[index]!r} of X has {len(schema.categories):,} categories, and "
                    f"the limit is max_bins={most} (255 at most). Merge the rare ones, leave the "
                    "column out, or use a forest."
                )

    def _examples(
        self, table: Data, X: Array, y: Data, weights: Data, suffix: str, is_new: bool
    ) -> _Examples:
        checked = check_weights(weights, len(X), f"sample_weight{suffix}")
        targets, checked = self._read_targets(y, checked, len(X), f"y{suffix}", is_new)
        examples = _Examples(X, targets, checked, None if self._scorer() is None else table)
        if examples.weights is None or examples.weights.all():
            return examples
        return examples.take(np.flatnonzero(examples.weights))

    def _split(self, examples: _Examples) -> tuple[_Examples, _Examples]:
        n_rows, size = len(examples.y), self.validation_fraction
        if isinstance(size, Integral):
            share = (
                check_integer("validation_fraction, as a count,", size, 2, n_rows - 1) - 0.5
            ) / n_rows
        else:
            share = check_real("validation_fraction", size, 0, 1, "()")
        codes = examples.y.astype(np.int32) if self._loss == "log_loss" else None
        kept, left = hold_out(np.arange(n_rows), codes, share, self._seed)
        return examples.take(kept), examples.take(left)

    def _start(self, rules: Rules, training: _Examples, units: Units) -> None:
        weights = None if training.weights is None else training.weights / units.weight
        n_classes = max(2, self.n_trees_per_iteration_)
        constant = rules.best_constant(training.y / units.target, weights, n_classes)
        self._baseline = constant * units.step + units.origin
        self._trees = []
        self.train_score_, self.validation_score_ = np.empty(0), np.empty(0)

    def _add_rounds(
        self, rules: Rules, training: _Examples, held_out: _Examples | None, units: Units
    ) -> None:
        rate = check_real("learning_rate", self.learning_rate, 0, ends="()")
        last = check_integer("max_iter", self.max_iter, max(1, self.n_iter_))
        patience = check_integer("n_iter_no_change", self.n_iter_no_change, 1)
        tolerance, scorer = check_real("tol", self.tol, 0), self._scorer()
        unit = units.of_loss if scorer is None else 1.0
        # Small targets must not count as converged from the start.
        tolerance /= max(1.0, unit)
        threads = thread_count(self.n_jobs)
        parts = [training] if held_out is None else [training, held_out]
        tallies = [_Tally(part, self._sum_trees(part.X), units) for part in parts]
        fitted = tallies[0]
        booster = _core.Booster(
            training.X,
            self._is_categorical(),
            fitted.y,
            fitted.weights,
            fitted.scores,
            rules,
            threads,
        )

        def score(tally: _Tally) -> float:
            if scorer is not None:
                return self._score_tally(scorer, tally, tally is fitted)
            if tally is fitted:
                return -booster.loss() / tally.total_weight
            loss = _core.boosting_loss(tally.y, tally.weights, tally.scores, rules, threads)
            return -loss / tally.total_weight

        self._trees = list(self._trees)
        watched = tallies if self.do_early_stopping_ else []
        curves = [
            _resumed(earlier, score(tally), unit, self.n_iter_)
            for tally, earlier in zip(
                watched, (self.train_score_, self.validation_score_), strict=False
            )
        ]
        with progress_bar(self.verbose, last - self.n_iter_, "boosting", "round") as bar:
            for number in range(self.n_iter_, last):
                grown = booster.add_round(rate, (self._seed + 2**32 * number) % 2**64)
                trees = [self._tree(fields, units) for fields in grown]
                self._trees += trees
                for tally in tallies[1:]:
                    tally.add(trees, threads)
                for curve, tally in zip(curves, tallies, strict=False):
                    curve.append(score(tally))
                bar.update()
                if curves and _has_stalled(curves[-1], patience, tolerance):
                    break
        self.train_score_, self.validation_score_ = (
            np.array([value * unit for value in curve]) for curve in [*curves, [], []][:2]
        )

    def _tree(self, fields: dict[str, Array], units: Units) -> Tree:
        with np.errstate(over="ignore"):
            fields["value"] *= units.step
        if not np.isfinite(fields["value"]).all():
            raise ValueError("Boosting diverged. Lower learning_rate, or rescale y.")
        return tree_from(fields, self.n_features_in_)

    def _scorer(self) -> Any:
        if isinstance(self.scoring, str) and self.scoring == "loss":
            return None
        from brisklearn.metrics import check_scoring

        return check_scoring(self, self.scoring)

    def _score_tally(self, scorer: Any, tally: _Tally, is_training: bool) -> float:
        step = -(-len(tally.y) // _MOST_TRAINING_ROWS_SCORED) if is_training else 1
        rows = np.arange(0, len(tally.y), step)
        examples = tally.examples if step == 1 else tally.examples.take(rows)
        # A stand-in that knows these rows' scores need not walk all trees again in every round.
        stand_in = copy.copy(self)
        vars(stand_in)["_known_scores"] = (examples.table, tally.users_scores(rows))
        weights = {} if examples.weights is None else {"sample_weight": examples.weights}
        return float(scorer(stand_in, examples.table, self._users_targets(examples.y), **weights))

    def _users_targets(self, y: Array) -> Array:
        return y

    @property
    def n_iter_(self) -> int:
        """The number of rounds."""
        check_fitted(self)
        return len(self._trees) // self.n_trees_per_iteration_

    @property
    def is_categorical_(self) -> Array | None:
        """A flag for each column, or None if no column holds categories."""
        check_fitted(self)
        flags = self._is_categorical()
        return flags if flags.any() else None

    def _sum_trees(self, rows: Array) -> Array:
        if not self._trees:
            return np.tile(self._baseline, (len(rows), 1))
        predictor = self._compiled(self._trees, self.n_trees_per_iteration_)
        return predictor.sum(rows, self._threads(rows), start=self._baseline)

    def _scores(self, X: Data) -> Array:
        """Of shape (n_samples, n_trees_per_iteration_)."""
        known: tuple[Data, Array] | None = vars(self).get("_known_scores")
        return known[1] if known and known[0] is X else self._sum_trees(self._coded(X))

    def _staged_scores(self, X: Data) -> Iterator[Array]:
        rows, width = self._coded(X), self.n_trees_per_iteration_
        scores = self._baseline
        for first in range(0, len(self._trees), width):
            predictor = compile_trees(self._trees[first : first + width], rows.shape[1], width)
            scores = scores + predictor.sum(rows, self._threads(rows))
            yield scores.copy()


def _resumed(earlier: Array, score: float, unit: float, n_rounds: int) -> list[float]:
    """A curve up to the present ``score``. Rounds scored otherwise, or not at all, are NaN."""
    goes_on = len(earlier) == n_rounds + 1 and math.isclose(earlier[-1], score * unit, rel_tol=1e-6)
    if goes_on and 0 < unit < math.inf:
        return [*(earlier[:-1] / unit).tolist(), score]
    return [math.nan] * n_rounds + [score]


def _has_stalled(scores: list[float], patience: int, tolerance: float) -> bool:
    return len(scores) > patience and max(scores[-patience:]) <= scores[-patience - 1] + tolerance
