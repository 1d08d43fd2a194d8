"""What the automatic classifier and regressor share: all but the meaning of their targets."""

from collections.abc import Callable
from dataclasses import KW_ONLY, field
from functools import partial
from typing import Annotated, Self

import numpy as np

from brisklearn._input.groups import group_codes
from brisklearn._input.table import Schema, coded_matrix, fit_table, learn_schema, predict_table
from brisklearn._input.targets import check_weights
from brisklearn._meta.folds import splits_for
from brisklearn._meta.splitter import Split
from brisklearn._meta.time_order import splits_in_time, with_groups_apart
from brisklearn._numeric.design import row_blocks
from brisklearn._runtime.memory import require_memory
from brisklearn._runtime.progress import progress_bar
from brisklearn._runtime.seeds import draw_seed
from brisklearn._runtime.threads import thread_count
from brisklearn._runtime.traits import with_traits
from brisklearn._runtime.types import Array, Data
from brisklearn._runtime.valid import Folds, Jobs, Range, Seed, Verbose
from brisklearn.base import BaseEstimator
from brisklearn.ensemble._auto import folds
from brisklearn.ensemble._auto.blend import HeldOut, Parts, best_shares, honest_scores
from brisklearn.ensemble._auto.features import Features, Viewer, learn_features
from brisklearn.ensemble._auto.members import Member, Scorer, scores_of
from brisklearn.ensemble._auto.recipes import recipes_for
from brisklearn.ensemble._auto.summands import Summand, typical_rows
from brisklearn.ensemble._auto.task import Task
from brisklearn.ensemble._auto.training import Training

_FEWEST_ROWS = 5
_ROWS_AT_ONCE = 8192
_FEW_ROWS = 64
# Of the largest weight. Lighter rows are left out, as they are lost in the members' rounding.
_LEAST_ROW_WEIGHT = 1e-13


def _scores(scorer: Scorer, threads: int, view: Array) -> Array:
    return scorer(view, threads)


class Automatic(BaseEstimator):
    """Boosters, networks, extra trees and a linear model, blended.

    Parameters
    ----------
    effort
        Multiplies the work: the rounds of boosting, the epochs and the trees. It is not measured in
        seconds, so a seed gives the same model on a fast machine and on a slow one.
    cv
        The cross-validation folds that decide the models' weights: a number, a splitter such as
        ``TimeSeriesSplit()``, or a list of (train, test). By default they are shuffled and keep
        ``groups`` together; but if ``X`` is sorted by date, each fold is tested on the
        rows after those that it trains on.

    Attributes
    ----------
    weights_ : dict
        Each model's weight in the blend, by its name. Models of weight 0 are not kept.
    member_losses_ : dict
        Each model's own log loss, or root mean squared error, on the folds' test rows.
    cv_loss_ : Estimate
        The same loss for the blend, with a 95% error bar. Each sample is scored with blend weights
        that were chosen without it.
    cv_score_ : Estimate
        The same for ``score``: the accuracy or R².
    is_time_ordered_ : bool
        Whether every fold was tested on later rows than it trained on.
    n_features_in_, feature_names_in_
    """

    _: KW_ONLY
    effort: Annotated[float, Range(0.01, 100, "[]")] = 1.0
    cv: Folds = None
    random_state: Seed = None
    n_jobs: Jobs = None
    verbose: Verbose = 0

    _schemas: list[Schema] = field(init=False)
    _features: Features = field(init=False)
    # Each member with its view and weight, and what the blend adds to their weighted scores.
    _members: list[tuple[Member, str, float]] = field(init=False)
    _offset: Array = field(init=False)
    # Coded rows that are made up, as the background of SHAP values.
    _typical_rows: Array = field(init=False)

    _traits = with_traits(allow_nan=True, text=True)

    def _read_targets(self, y: Data, n_rows: int, weights: Array | None) -> tuple[Array, int]:
        """Class codes or standardised targets, and the number of classes that have any weight."""
        raise NotImplementedError

    def _report(self, held_out: HeldOut, raw: Array, parts: Parts) -> None:
        """Set ``cv_loss_`` and ``cv_score_``."""
        raise NotImplementedError

    def _users_loss(self, loss: float) -> float:
        return loss

    def _users_scale(self) -> tuple[float, float]:
        """What a raw score of 0 stands for, and a step of 1."""
        return 0.0, 1.0

    def fit(self, X: Data, y: Data, sample_weight: Data = None, *, groups: Data = None) -> Self:
        """Learn from a table of numbers, text categories, dates and missing values.

        Rows with the same value in ``groups``, such as those of one customer, stay in one fold.
        """
        table = fit_table(self, X)
        self._schemas = [learn_schema(column) for column in table]
        matrix = coded_matrix(table, self._schemas)
        del table
        weights, codes = check_weights(sample_weight, len(matrix)), group_codes(groups, len(matrix))
        if weights is not None:
            weights = np.where(weights < _LEAST_ROW_WEIGHT * weights.max(), 0, weights)
        targets, n_classes = self._read_targets(y, len(matrix), weights)
        require_memory(
            3.0 * matrix.nbytes + 64.0 * len(matrix) * n_classes,
            f"An automatic model of {len(matrix):,} rows",
            "Fit a sample of them; or if y holds quantities, use the regressor.",
        )
        splits = self._given_splits(X, y, groups, codes)
        if weights is not None:
            kept = np.flatnonzero(weights)
            matrix, targets, weights = matrix[kept], targets[kept], weights[kept]
            weights = weights / weights.sum() * len(kept)
            codes = None if codes is None else np.unique(codes[kept], return_inverse=True)[1]
            splits = folds.among(splits, kept)

        seed = draw_seed(self.random_state)
        rng = np.random.default_rng(seed)
        direction = folds.direction_of_time(splits) if splits else 0
        self.is_time_ordered_ = direction != 0
        splits = self._chosen_splits(splits, targets, n_classes, codes, rng)
        blocks = folds.draw_blocks(len(matrix), codes, direction, rng)
        is_shuffled = codes is None and not direction and isinstance(self.cv, int | None)
        task = Task(targets, n_classes, weights, blocks, self.is_time_ordered_, is_shuffled)
        self._learn(matrix, task, splits, seed)
        self._typical_rows = typical_rows(matrix, weights, seed)
        return self

    def _given_splits(self, X: Data, y: Data, groups: Data, codes: Array | None) -> list[Split]:
        """Those that ``cv`` or the order of the rows asks for, if any."""
        if not isinstance(self.cv, int | None):
            return list(splits_for(self.cv, self, X, y, groups))
        found = splits_in_time(X, y) if self.cv is None else None
        return with_groups_apart(found[1], codes) if found else []

    def _chosen_splits(
        self,
        given: list[Split],
        y: Array,
        n_classes: int,
        groups: Array | None,
        rng: np.random.Generator,
    ) -> list[Split]:
        if len(y) < _FEWEST_ROWS:
            raise ValueError(f"X has {len(y)} sample(s) to learn from; {_FEWEST_ROWS} are needed.")
        n_folds, n_fitted = folds.fold_counts(y, n_classes, self.effort)
        if isinstance(self.cv, int):
            n_folds = n_fitted = self.cv
        elif self.cv is not None:
            return given
        n_tested = len(y) * n_fitted / n_folds
        if given:
            return folds.first_few(reversed(given), n_fitted, n_tested, groups)[::-1]
        if groups is not None and groups.max() == 0:
            raise ValueError("groups has only one group, so none can be held out.")
        return folds.first_few(
            folds.shuffled_folds(y, groups, n_folds, rng), n_fitted, n_tested, groups
        )

    def _learn(self, matrix: Array, task: Task, splits: list[Split], seed: int) -> None:
        mended = folds.with_every_class(splits, task.y, task.n_classes)
        if not (fitted := [(train, test) for train, test in mended if len(test)]):
            raise ValueError("No fold has rows both to train on and to test on. Pass more rows.")
        tests = [test for _, test in splits]
        is_tested = np.concatenate(list(map(np.isin, tests, [test for _, test in mended])))
        features, statistics = learn_features(matrix, self._schemas, task)
        recipes = recipes_for(task, self.effort)
        n_fits = len(recipes) * (len(fitted) + 1)
        with progress_bar(self.verbose, n_fits, "automatic model", "fit") as bar:
            threads, viewer = thread_count(self.n_jobs), Viewer(features)
            training = Training(matrix, task, viewer, statistics, seed, threads, bar.update)
            recipes, scores = training.on_folds(recipes, fitted)
            shares = self._weigh(
                [recipe.name for recipe in recipes], scores, task, tests, is_tested
            )
            kept = [recipes[index] for index in np.flatnonzero(shares)]
            members = training.on_all_rows(kept)
        views = [recipe.view for recipe in kept]
        self._members = list(zip(members, views, shares[shares > 0].tolist(), strict=True))
        self._features = features.keeping(views)

    def _weigh(
        self, names: list[str], found: Array, task: Task, tests: list[Array], is_tested: Array
    ) -> Array:
        """Find the blend from the scores ``found`` for the tested rows, and report on it."""
        rows = np.concatenate(tests)
        constant = scores_of(task.class_shares()[np.newaxis])[0] if task.n_classes else np.zeros(1)
        # The others get a constant's, since leaving out the hardest rows would flatter the model.
        scores = np.tile(constant, (len(names), len(rows), 1))
        scores[:, is_tested] = found
        weights = np.ones(len(rows)) if task.weights is None else task.weights[rows]
        held_out = HeldOut(scores - constant, constant, task.y[rows], weights, not task.n_classes)
        shares = best_shares(held_out)
        self._offset = (1 - shares.sum()) * constant
        self.weights_ = dict(zip(names, shares.tolist(), strict=True))
        losses = (self._users_loss(held_out.mean(held_out.losses(each)[0])) for each in scores)
        self.member_losses_ = dict(zip(names, losses, strict=True))

        parts = np.repeat(np.arange(len(tests)), list(map(len, tests)))
        # A row that is tested twice must stay in one part, or it would choose its own weights.
        if not (
            are_folds := 3 <= len(tests) <= 10
            and bool(np.bincount(rows.astype(np.intp)).max() == 1)
        ):
            stretches = np.arange(len(rows)) * folds.N_BLOCKS // len(rows)
            parts = stretches if task.is_time_ordered else task.blocks[rows]
        self._report(held_out, honest_scores(held_out, parts), Parts(parts, are_folds))
        return shares

    def _compiled(self) -> tuple[Viewer, list[tuple[Scorer, str, float]]]:
        scorers = [(member.scorer(), view, share) for member, view, share in self._members]
        return Viewer(self._features), scorers

    def _coded(self, X: Data) -> Array:
        return coded_matrix(predict_table(self, X), self._schemas)

    def _summands(self, X: Data, background: Data, threads: int) -> tuple[Array, list[Summand]]:
        """A constant and the members, which add up to the score in the user's units."""
        others = self._typical_rows if background is None else self._coded(background)
        viewer, (zero, unit) = Viewer(self._features), self._users_scale()
        own, other = (viewer.views(matrix, threads) for matrix in (self._coded(X), others))
        summands = [
            Summand(
                share * unit,
                own[view],
                other[view],
                viewer.sources(view, len(self._schemas)),
                partial(_scores, member.scorer(), threads),
                member.additive_trees(),
                member.line(),
            )
            for member, view, share in self._members
        ]
        return zero + unit * self._offset, summands

    def _predict(self, X: Data, finish: Callable[[Array], Array]) -> Array:
        """``finish`` of the blended raw scores."""
        matrix = self._coded(X)
        viewer, scorers = self._native(self._compiled)

        def of_block(rows: Array) -> Array:
            threads = 1 if len(rows) <= _FEW_ROWS else thread_count(self.n_jobs)
            views = viewer.views(rows, threads)
            raw = self._offset + np.zeros((len(rows), 1))
            for scorer, view, share in scorers:
                raw += share * scorer(views[view], threads)
            return finish(raw)

        blocks = row_blocks(len(matrix), 1, cells=_ROWS_AT_ONCE)
        return np.concatenate([of_block(matrix[block]) for block in blocks])
