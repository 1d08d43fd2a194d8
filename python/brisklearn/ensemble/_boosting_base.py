"""Histogram boosting's rounds, early stopping and raw scores."""

from __future__ import annotations

import contextlib
import copy
import math
from collections.abc import Callable, Iterator
from numbers import Integral
from typing import Any, Self

import numpy as np

from brisklearn import _core
from brisklearn._input.groups import group_codes
from brisklearn._input.table import fit_table
from brisklearn._input.targets import check_weights
from brisklearn._meta.early_stopping import NothingToHoldOut, given_rows, hold_out
from brisklearn._runtime.checks import (
    ParameterError,
    check_choice,
    check_flag,
    check_integer,
    check_real,
)
from brisklearn._runtime.errors import warn
from brisklearn._runtime.fitted import check_fitted
from brisklearn._runtime.memory import require_memory
from brisklearn._runtime.progress import progress_bar
from brisklearn._runtime.seeds import draw_seed
from brisklearn._runtime.threads import thread_count
from brisklearn._runtime.types import Array, Data
from brisklearn._runtime.valid import Seed
from brisklearn._trees.model import TreeModel
from brisklearn._trees.structure import Tree, compile_trees, tree_from
from brisklearn.ensemble._boosting_progress import (
    Examples,
    Tally,
    has_stalled,
    resumed,
    spread_beside_far_targets,
)
from brisklearn.ensemble._boosting_rules import Rules, Units, declared_categories
from brisklearn.exceptions import DataWarning

_MOST_ROWS_WITHOUT_STOPPING = 10_000
_MOST_TRAINING_ROWS_SCORED = 10_000
_SCORES_AT_ONCE = 2**20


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

    def fit(
        self,
        X: Data,
        y: Data,
        sample_weight: Data = None,
        *,
        groups: Data = None,
        X_val: Data = None,
        y_val: Data = None,
        sample_weight_val: Data = None,
    ) -> Self:
        """Learn from a table of numbers, text, categories and gaps.

        Early stopping watches ``X_val`` and ``y_val`` if they are given, else a share of ``X``,
        which takes whole ``groups``.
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
        training = self._examples(X, rows, y, sample_weight, "", not continues, groups)
        if isinstance(self.early_stopping, str):
            check_choice("early_stopping", self.early_stopping, ("auto",))
            stops = len(rows) > _MOST_ROWS_WITHOUT_STOPPING or X_val is not None
        else:
            stops = check_flag("early_stopping", self.early_stopping)
        held_out = None
        rows_val = given_rows(self._coded, X_val, y_val, sample_weight_val, stops)
        if rows_val is not None:
            held_out = self._examples(X_val, rows_val, y_val, sample_weight_val, "_val", False)
        elif stops and self.validation_fraction is not None:
            try:
                training, held_out = self._split(training)
            except NothingToHoldOut:
                if self.early_stopping != "auto":
                    raise
                stops = False
        self.do_early_stopping_ = stops
        require_memory(
            32.0 * len(rows) * self.n_trees_per_iteration_,
            f"Boosting {self.n_trees_per_iteration_:,} classes on {len(rows):,} rows",
            "If y holds quantities, use the regressor.",
        )
        units = Units.of(rules.loss, training.y, training.weights)
        if not continues:
            self._start(rules, training, units)
        rules = units.convert(rules, training.y, training.lightest)
        self._add_rounds(rules, training, held_out, units)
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
        self,
        table: Data,
        X: Array,
        y: Data,
        weights: Data,
        suffix: str,
        is_new: bool,
        groups: Data = None,
    ) -> Examples:
        given = check_weights(weights, len(X), f"sample_weight{suffix}")
        targets, checked = self._read_targets(y, given, len(X), f"y{suffix}", is_new)
        table = None if self._scorer() is None else table
        # A class is weighed down so that it is given up, not so that it is fitted more finely.
        share = 1 / len(X) if given is None else given[given > 0].min() / given.sum()
        lightest = 1.0 if checked is None else float(share * checked.sum())
        examples = Examples(X, targets, checked, table, group_codes(groups, len(X)), lightest)
        if examples.weights is None or examples.weights.all():
            return examples
        return examples.take(np.flatnonzero(examples.weights))

    def _split(self, examples: Examples) -> tuple[Examples, Examples]:
        n_rows, size = len(examples.y), self.validation_fraction
        if isinstance(size, Integral):
            share = (
                check_integer("validation_fraction, as a count,", size, 2, n_rows - 1) - 0.5
            ) / n_rows
        else:
            share = check_real("validation_fraction", size, 0, 1, "()")
        codes = examples.y.astype(np.int32) if self._loss == "log_loss" else None
        kept, left = hold_out(
            np.arange(n_rows), codes, share, self._seed, examples.groups, examples.weights
        )
        return examples.take(kept), examples.take(left)

    def _start(self, rules: Rules, training: Examples, units: Units) -> None:
        weights = units.of_weights(training.weights)
        n_classes = max(2, self.n_trees_per_iteration_)
        constant = rules.best_constant(training.y / units.target, weights, n_classes)
        self._baseline = constant * units.step + units.origin
        self._trees = []
        self.train_score_, self.validation_score_ = np.empty(0), np.empty(0)

    def _add_rounds(
        self, rules: Rules, training: Examples, held_out: Examples | None, units: Units
    ) -> None:
        rate = check_real("learning_rate", self.learning_rate, 0, ends="()")
        last = check_integer("max_iter", self.max_iter, max(1, self.n_iter_))
        patience = check_integer("n_iter_no_change", self.n_iter_no_change, 1)
        tolerance, scorer = check_real("tol", self.tol, 0), self._scorer()
        threads = thread_count(self.n_jobs)
        parts = [training] if held_out is None else [training, held_out]
        tallies = [Tally(part, self._sum_trees(part.X), units) for part in parts]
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

        watched = tallies if self.do_early_stopping_ else []
        if watched and scorer is not None and not self._can_score(scorer, watched[-1]):
            scorer = None
        unit = units.of_loss if scorer is None else 1.0

        def score(tally: Tally) -> float:
            if scorer is not None:
                return self._score_tally(scorer, tally, tally is fitted)
            if tally is fitted:
                return -booster.loss() / tally.total_weight
            loss = _core.boosting_loss(tally.y, tally.weights, tally.scores, rules, threads)
            return -loss / tally.total_weight

        self._trees = list(self._trees)
        curves = [
            resumed(earlier, score(tally), unit, self.n_iter_)
            for tally, earlier in zip(
                watched, (self.train_score_, self.validation_score_), strict=False
            )
        ]
        # A far target's loss would drown what the other rows still gain.
        spread, typical = None, []
        if watched and rules.loss != "log_loss":
            spread = spread_beside_far_targets(np.concatenate([tally.y for tally in watched]))
        with progress_bar(self.verbose, last - self.n_iter_, "boosting", "round") as bar:
            for number in range(self.n_iter_, last):
                grown = booster.add_round(rate, (self._seed + 2**32 * number) % 2**64, number)
                trees = [self._tree(fields, units) for fields in grown]
                self._trees += trees
                for tally in tallies[1:]:
                    tally.add(trees, threads)
                for curve, tally in zip(curves, tallies, strict=False):
                    curve.append(score(tally))
                bar.update()
                if spread is not None:
                    typical.append(watched[-1].typical_score(rules, spread))
                signs = [curves[-1], typical] if typical else curves[-1:]
                if signs and all(has_stalled(sign, patience, tolerance) for sign in signs):
                    break
        self.train_score_, self.validation_score_ = (
            np.array([value and value * unit for value in curve]) for curve in [*curves, [], []][:2]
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

    def _can_score(self, scorer: Any, tally: Tally) -> bool:
        """Some scores are undefined on rows that lack a class; the loss never is."""
        if self._loss != "log_loss" or len(np.unique(tally.y)) >= max(2, len(tally.scores)):
            return True
        with contextlib.suppress(ValueError):
            if math.isfinite(self._score_tally(scorer, tally, False)):
                return True
        warn(
            DataWarning,
            f"scoring={self.scoring!r} is undefined on the validation rows, which lack a class, "
            "so early stopping watches the loss. Pass X_val and y_val that have every class.",
        )
        return False

    def _score_tally(self, scorer: Any, tally: Tally, is_training: bool) -> float:
        step = -(-len(tally.y) // _MOST_TRAINING_ROWS_SCORED) if is_training else 1
        rows = np.arange(0, len(tally.y), step)
        if step > 1 and self._loss == "log_loss":
            rows = np.union1d(rows, np.unique(tally.y, return_index=True)[1])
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

    def _from_scores(self, summarise: Callable[[Array], Array], X: Data) -> Array:
        """``summarise(self._scores(X))``, without the scores of all rows at once."""
        if "_known_scores" in vars(self):
            return summarise(self._scores(X))
        rows, step = self._coded(X), _SCORES_AT_ONCE // self.n_trees_per_iteration_ + 1
        if len(rows) <= step:
            return summarise(self._sum_trees(rows))
        blocks = (rows[first : first + step] for first in range(0, len(rows), step))
        return np.concatenate([summarise(self._sum_trees(block)) for block in blocks])

    def _staged_scores(self, X: Data) -> Iterator[Array]:
        rows, width = self._coded(X), self.n_trees_per_iteration_
        scores = self._baseline
        for first in range(0, len(self._trees), width):
            predictor = compile_trees(self._trees[first : first + width], rows.shape[1], width)
            scores = scores + predictor.sum(rows, self._threads(rows))
            yield scores.copy()
