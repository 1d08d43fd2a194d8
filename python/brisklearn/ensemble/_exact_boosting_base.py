"""Exact boosting's parameters, and its fit."""

from dataclasses import KW_ONLY, replace
from typing import Any, Literal, Self

import numpy as np

from brisklearn import _core
from brisklearn._input.frames import take_rows
from brisklearn._input.groups import group_codes
from brisklearn._input.targets import check_weights
from brisklearn._meta.early_stopping import hold_out
from brisklearn._meta.routing import fit_weighted
from brisklearn._meta.seeding import seeded_clone
from brisklearn._runtime.errors import ParameterError
from brisklearn._runtime.memory import require_memory
from brisklearn._runtime.progress import progress_bar
from brisklearn._runtime.seeds import draw_seed
from brisklearn._runtime.threads import thread_count
from brisklearn._runtime.traits import with_traits
from brisklearn._runtime.types import Array, Data, Estimator, Rows
from brisklearn._runtime.valid import (
    Count,
    Function,
    NonNegative,
    ProperShare,
    Share,
    TwoOrMore,
    Verbose,
    check_value,
)
from brisklearn._trees.growth import FeatureCount
from brisklearn._trees.rounds import HELD_OUT, IN_BAG, Task
from brisklearn.ensemble._boosting_objective import Objective
from brisklearn.ensemble._exact_boosting_model import BoostedTrees
from brisklearn.ensemble._exact_boosting_rounds import CLASS_LOSSES, History, Rounds
from brisklearn.ensemble._exact_boosting_start import (
    best_constant,
    check_init,
    starting_scores,
    starts_on_a_tie,
)
from brisklearn.tree import DecisionTreeRegressor

_TREE_PARAMETERS = (
    *("max_depth", "min_samples_split", "min_samples_leaf", "min_weight_fraction_leaf"),
    *("max_features", "max_leaf_nodes", "min_impurity_decrease", "ccp_alpha", "n_jobs"),
)


class ExactBoosting(BoostedTrees):
    """Boosted trees whose thresholds may lie between any two values.

    Parameters
    ----------
    learning_rate
        Multiplies each tree's values. Lower values overfit less, but need more rounds.
    n_estimators
        The maximum number of boosting rounds. Each round grows one tree, or one per class if there
        are three or more classes.
    subsample
        The fraction of the training samples that each round draws, without replacement.
    criterion
        Has no effect: each value chooses the splits that most lower the residuals' squared error.
    max_features
        How many features each split considers: a number, a fraction, the square root or logarithm
        of their number, or None for all. More are drawn if none of them can be split.
    max_leaf_nodes
        The maximum number of leaves. With a limit, the leaf that gains most is split first.
    min_impurity_decrease
        A node is split only if the decrease in its residuals' variance, times its fraction of the
        total sample weight, is at least this.
    init
        The model whose predictions the trees correct. A copy is fitted on ``X`` as it is given.
        None starts from the best constant, and "zero" from scores of 0.
    n_iter_no_change
        Turns on early stopping: training ends when a round's validation loss improves on none of
        the previous ``n_iter_no_change`` rounds. The model then predicts with its best round.
        None trains all rounds on all samples.
    validation_fraction
        The share of the rows held out for early stopping.
    tol
        A fall in the validation loss counts only if it is more than this. Where a regressor's
        starting loss is below 1, this is a share of that loss.
    warm_start
        Whether ``fit`` adds rounds to the last fit, up to ``n_estimators``.
    """

    _: KW_ONLY
    loss: str
    learning_rate: NonNegative = 0.1
    n_estimators: Count = 100
    subsample: Share = 1.0
    criterion: Literal["deprecated", "squared_error", "friedman_mse"] = "deprecated"
    max_depth: Count | None = 3
    max_features: FeatureCount = None
    max_leaf_nodes: TwoOrMore | None = None
    min_impurity_decrease: NonNegative = 0.0
    init: Literal["zero"] | Estimator | None = None
    n_iter_no_change: Count | None = None
    validation_fraction: ProperShare = 0.1
    tol: NonNegative = 1e-4
    warm_start: bool = False
    verbose: Verbose = 0

    _traits = with_traits(sparse=True)

    def _read_targets(self, y: Data, weights: Array | None, n_rows: int, resumes: bool) -> Array:
        """Numbers or class codes, as float64."""
        raise NotImplementedError

    def fit(
        self,
        X: Data,
        y: Data,
        sample_weight: Data = None,
        monitor: Function | None = None,
        *,
        groups: Data = None,
    ) -> Self:
        """Fit to a table of numbers, text, categories and missing values, or to a sparse matrix.

        Early stopping holds out whole ``groups``. ``monitor(i, model, state)`` is called after each
        round, and ends the fit by returning True. ``state`` is a dict with ``i``, ``X``, ``y``,
        ``sample_weight``, ``sample_mask`` (the rows drawn) and ``raw_predictions``, of all rows.
        """
        check_value("monitor", monitor, Function | None)
        resumes = self.warm_start and hasattr(self, "_history")
        rows = self._resume(X) if resumes else self._learn_rows(X)
        n_rows, quantile = rows.shape[0], getattr(self, "alpha", 0.5)
        weights = check_weights(sample_weight, n_rows)
        targets = self._read_targets(y, weights, n_rows, resumes)
        require_memory(
            24.0 * n_rows * self.n_trees_per_iteration_,
            f"Boosting {self.n_trees_per_iteration_:,} classes on {n_rows:,} rows",
            "If y holds quantities, use the regressor.",
        )
        if not resumes:
            self._history, self._loss = History.empty(), self.loss
            self._seed = draw_seed(self.random_state)
        roles = self._roles(targets, weights, group_codes(groups, n_rows))
        if resumes:
            scores = self._first_rounds(self.n_estimators_).predict(rows, self.n_jobs)
        else:
            scores = self._start(X, targets, weights, groups, roles, quantile)
        scores = np.ascontiguousarray((scores + self._starts(X, rows)).T / self._unit)

        self._template = DecisionTreeRegressor(**{p: getattr(self, p) for p in _TREE_PARAMETERS})
        tree = DecisionTreeRegressor(**self._template.get_params())
        vars(tree).update(self._column_state())
        rules = tree._rules(int(np.count_nonzero(roles != HELD_OUT)))
        self.max_features_ = rules.max_features
        least_decrease, ccp_alpha = (
            self._in_core_units(each, self._impurity_power)
            for each in (self.min_impurity_decrease, self.ccp_alpha)
        )
        rules = replace(rules, min_impurity_decrease=least_decrease, doubts_categories=True)
        spares = starts_on_a_tie(targets, weights, self._baseline)
        task = Task(self.loss, quantile, targets / self._unit, weights, scores, ccp_alpha, spares)
        ranks = tree._ranked(rows) if resumes else tree._shared_ranks(X, rows)
        booster = _core.ExactBooster(ranks, task, rules, thread_count(self.n_jobs))
        # Like those held out, rows without weight are never drawn.
        roles = roles if weights is None else np.where(weights > 0, roles, np.uint8(HELD_OUT))
        state = {"X": X, "y": targets, "sample_weight": weights}
        self._add_rounds(Rounds(self, booster, task, roles), task, monitor, state)
        return self

    def _resume(self, X: Data) -> Rows:
        """A warm start reads the columns as the first fit did."""
        if self.loss != self._loss:
            raise ParameterError(
                f"warm_start cannot change the fitted trees' loss={self._loss!r}. Fit a clone."
            )
        if self.n_estimators < self.n_estimators_:
            raise ParameterError(
                f"n_estimators={self.n_estimators} is less than the {self.n_estimators_} rounds "
                "that warm_start keeps."
            )
        return self._coded(X)

    def _roles(self, y: Array, weights: Array | None, groups: Array | None) -> Array:
        roles = np.full(len(y), IN_BAG, np.uint8)
        if self.n_iter_no_change is None:
            return roles
        rows = np.arange(len(y)) if weights is None else np.flatnonzero(weights)
        codes = y.astype(np.int32) if self.loss in CLASS_LOSSES else None
        mend = "or set n_iter_no_change=None"
        parts = hold_out(rows, codes, self.validation_fraction, self._seed, groups, weights, mend)
        roles[parts[1]] = HELD_OUT
        return roles

    def _start(
        self, X: Data, y: Array, weights: Array | None, groups: Data, roles: Array, quantile: float
    ) -> Array:
        """Fit ``init_`` on the training rows. Returns the baseline, or zero, for all rows."""
        shape, has_classes = (len(y), self.n_trees_per_iteration_), self.loss in CLASS_LOSSES
        if (roles == HELD_OUT).any():
            kept = np.flatnonzero(roles == IN_BAG)
            y, weights = y[kept], None if weights is None else weights[kept]
            if hasattr(self.init, "fit"):
                X, groups = take_rows(X, kept), None if groups is None else take_rows(groups, kept)
        counted = y if weights is None else y[weights > 0]
        self._unit = 1.0 if has_classes else Objective(self.loss, 0.5, counted, None).score_unit
        y = y.astype(np.intp) if has_classes else y

        self.init_: Any = self.init
        self._baseline = np.zeros(shape[1])
        if self.init is None:
            blank = np.broadcast_to(0.0, (len(y), self.n_features_in_))
            self.init_ = best_constant(self.loss, quantile).fit(blank, y, weights)
            self._baseline = starting_scores(self.init_, blank[:1], self.loss, (1, shape[1]))[0]
        elif not isinstance(self.init, str):
            check_init(self.init, self.loss)
            model = seeded_clone(self.init, np.random.default_rng(self._seed))
            self.init_, self._baseline = fit_weighted(model, X, y, weights, groups=groups), None
        return np.broadcast_to(0.0 if self._baseline is None else self._baseline, shape)

    def _add_rounds(
        self, rounds: Rounds, task: Task, monitor: Function | None, state: dict[str, Any]
    ) -> None:
        numbers = range(len(self._history.rates), self.n_estimators)
        with progress_bar(self.verbose, len(numbers), "boosting", "round") as bar:
            for number in numbers:
                stalls = rounds.add()
                bar.update()
                if monitor is not None:
                    self._record(rounds.history())
                    scores, drawn = task.scores.T * self._unit, rounds.roles == IN_BAG
                    latest = {"i": number, "raw_predictions": scores, "sample_mask": drawn}
                    stalls |= bool(monitor(number, self, state | latest))
                if stalls:
                    break
        self._record(rounds.history())
