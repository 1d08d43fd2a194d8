"""What random forests and extra trees share."""

from __future__ import annotations

from collections.abc import Iterator
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np

from brisklearn import _core
from brisklearn._errors import listing, warn
from brisklearn._estimator import atomic, available_if, check_fitted, forget
from brisklearn._input.table import fit_table
from brisklearn._memory import require_memory
from brisklearn._parameters import (
    ParameterError,
    check_flag,
    check_integer,
    check_real,
    draw_seed,
)
from brisklearn._progress import progress_bar
from brisklearn._threads import thread_count
from brisklearn._typing import Array, Data, Seed
from brisklearn.tree._decision import (
    DecisionTree,
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    MeanRegressor,
    ShareClassifier,
    flat_if_single,
)
from brisklearn.tree._growth import SHARED_PARAMETERS, Rules, Targets, grow_trees
from brisklearn.tree._model import TreeModel, tree_of
from brisklearn.tree._structure import compile_trees, normalised, paths_to

_MOST_DRAWS = 2**31 - 1
_ERROR_QUANTILES = 2000


class Forest(TreeModel):
    _splitter: ClassVar[str]
    _member: ClassVar[type[Any]]

    n_estimators: int
    bootstrap: bool
    oob_score: Any
    max_samples: float | None
    warm_start: bool
    verbose: bool | int
    random_state: Seed
    estimators_: list[DecisionTree]

    def _targets(self, y: Data, sample_weight: Data, n_rows: int) -> Targets:
        raise NotImplementedError

    def _finish(self, rows: Array, targets: Targets) -> None:
        raise NotImplementedError

    def _balances_draws(self) -> bool:
        return False

    @atomic
    def fit(self, X: Data, y: Data, sample_weight: Data = None) -> Self:
        """Grow the trees. With ``bootstrap``, weights are the rows' chances of being drawn."""
        n_trees = check_integer("n_estimators", self.n_estimators, 1)
        require_memory(3e3 * n_trees, f"{n_trees:,} trees", "Lower n_estimators.")
        if self._wants_oob_score() and not check_flag("bootstrap", self.bootstrap):
            raise ParameterError("oob_score needs bootstrap=True, or no row is ever out of bag.")
        is_warm = check_flag("warm_start", self.warm_start) and hasattr(self, "estimators_")
        kept = list(self.estimators_) if is_warm else []
        rows = self._coded(X) if kept else self._learn_columns(fit_table(self, X))
        rules = Rules.of(self, rows.shape, self._splitter == "random")
        targets = self._targets(y, sample_weight, len(rows))
        if kept:
            check_continuation(self, n_trees, targets)
        draws = self._count_draws(len(rows), targets.weights)
        # One stream for all, so that a warm start grows the trees that one longer fit would.
        stream = np.random.default_rng(draw_seed(self.random_state))
        seeds = stream.integers(2**32, size=n_trees)[len(kept) :].tolist()
        with progress_bar(self.verbose, len(seeds), "forest", "tree") as bar:
            trees = grow_trees(
                self,
                rows,
                targets,
                rules,
                seeds,
                draws=draws,
                balance_draws=self._balances_draws(),
                progress=bar.update,
            )

        parameters = {name: getattr(self, name) for name in SHARED_PARAMETERS}
        self.estimator_ = self._member(splitter=self._splitter, **parameters)
        shared = self._column_state()
        shared["_draw"] = (len(rows), targets.weights if draws else None, draws)
        for seed, tree in zip(seeds, trees, strict=True):
            member = object.__new__(self._member)
            vars(member).update(vars(self.estimator_), **shared, random_state=seed)
            kept.append(member._adopt(tree, targets, rules))
        self.estimators_ = kept
        self.n_outputs_ = targets.n_outputs
        forget(self, "oob_score_", "oob_decision_function_", "oob_prediction_", "_error_quantiles")
        self._finish(rows, targets)
        return self

    def _wants_oob_score(self) -> bool:
        return callable(self.oob_score) or check_flag("oob_score", self.oob_score)

    def _count_draws(self, n_rows: int, weights: Array | None) -> int:
        size = self.max_samples
        if not check_flag("bootstrap", self.bootstrap):
            if size is not None:
                raise ParameterError("max_samples needs bootstrap=True; otherwise leave it None.")
            return 0
        return count_draws(size, n_rows, weights)

    def _draw_counts(self) -> Iterator[Array]:
        """How often each tree drew each of its training rows."""
        draw, bootstrap = None, None
        for member in self.estimators_:
            if vars(member)["_draw"] is not draw:
                draw = vars(member)["_draw"]
                bootstrap = _core.Bootstrap(*draw) if draw[2] else None
            assert draw is not None
            yield (
                bootstrap.counts(member.random_state) if bootstrap else np.ones(draw[0], np.uint32)
            )

    @property
    def estimators_samples_(self) -> list[Array]:
        """The rows that each tree drew, in order of their numbers."""
        check_fitted(self)
        return [np.repeat(np.arange(len(counts)), counts) for counts in self._draw_counts()]

    def _out_of_bag(self, rows: Array, width: int) -> tuple[Array, Array]:
        """Each row's mean over the trees that did not draw it, else NaN; and which have one."""
        sums, votes = np.zeros((len(rows), width)), np.zeros(len(rows))
        threads = thread_count(self.n_jobs)
        for member, counts in zip(self.estimators_, self._draw_counts(), strict=True):
            # A tree from a warm start on other rows cannot say which of these it has seen.
            if len(counts) == len(rows):
                is_unseen = counts == 0
                unseen = np.flatnonzero(is_unseen)
                sums[unseen] += compile_trees([member.tree_], rows.shape[1]).sum(
                    rows, threads, unseen
                )
                votes += is_unseen
        is_scored = votes > 0
        if self._wants_oob_score() and not is_scored.all():
            warn(
                UserWarning,
                f"{np.count_nonzero(~is_scored)} rows were drawn by every tree, and oob_score_ "
                "leaves them out. Raise n_estimators.",
            )
        return sums / np.where(is_scored, votes, np.nan)[:, None], is_scored

    def _score_out_of_bag(self, default: Any, truth: Array, predicted: Array) -> None:
        metric = self.oob_score if callable(self.oob_score) else default
        self.oob_score_ = float(metric(truth, predicted)) if len(truth) else np.nan

    def _predictor(self) -> _core.TreePredictor:
        return self._compiled(list(map(tree_of, self.estimators_)))

    def _leaf_values(self, X: Data) -> Array:
        rows = self._coded(X)
        means = self._predictor().sum(rows, self._threads(rows))
        means /= len(self.estimators_)
        return means

    def apply(self, X: Data) -> Array:
        """The number of each row's leaf in each tree, of shape (n_samples, n_estimators)."""
        rows = self._coded(X)
        require_memory(8.0 * len(rows) * len(self.estimators_), "The leaves", "Pass fewer rows.")
        return self._predictor().leaves(rows, self._threads(rows))

    def decision_path(self, X: Data) -> tuple[Any, Array]:
        """The trees' decision paths side by side, and the column at which each tree's start."""
        from scipy.sparse import hstack

        leaves = self.apply(X)
        paths = [paths_to(m.tree_, leaves[:, i]) for i, m in enumerate(self.estimators_)]
        return hstack(paths, "csr"), np.cumsum([0, *(path.shape[1] for path in paths)])

    @property
    def feature_importances_(self) -> Array:
        """Each column's share of the fall in weighted impurity, averaged over the trees."""
        check_fitted(self)
        return normalised(np.sum([m.feature_importances_ for m in self.estimators_], axis=0))

    def __iter__(self) -> Iterator[DecisionTree]:
        return iter(self.estimators_)

    def __getitem__(self, index: int) -> DecisionTree:
        return self.estimators_[index]


def count_draws(size: Any, n_rows: int, weights: Array | None) -> int:
    """How many rows ``max_samples`` asks for."""
    if size is None:
        return n_rows
    if isinstance(size, Integral):
        return check_integer("max_samples", size, 1, _MOST_DRAWS)
    total = n_rows if weights is None else weights.sum()
    draws = check_real("max_samples", size, 0, ends="()") * total
    if draws > _MOST_DRAWS or (weights is not None and draws < min(10, size * n_rows / 10)):
        raise ValueError(
            f"max_samples={size} is a share of the total weight, {total:.3g}, which makes "
            f"{draws:.3g} draws per member. Give max_samples as an integer, or rescale the weights."
        )
    return max(1, int(draws))


def check_continuation(model: Any, n_members: int, targets: Targets) -> None:
    """Whether ``warm_start`` can add to the members of a fitted model."""
    n_kept = len(model.estimators_)
    if n_members < n_kept:
        raise ValueError(
            f"n_estimators={n_members} is less than the {n_kept} members that warm_start keeps."
        )
    if n_members == n_kept:
        warn(UserWarning, "warm_start fits no new member unless n_estimators is raised.")
    if targets.classes is not None and not np.array_equal(targets.classes, model.classes_):
        raise ValueError(
            f"warm_start needs the classes of the first fit, {listing(model.classes_)}; "
            f"y has {listing(targets.classes)}."
        )
    if targets.n_outputs != model.n_outputs_:
        raise ValueError(f"warm_start needs y with {model.n_outputs_} output(s), as before.")


class ForestClassifier(ShareClassifier, Forest):
    _member = DecisionTreeClassifier
    class_weight: Any

    def _balances_draws(self) -> bool:
        return isinstance(self.class_weight, str) and self.class_weight == "balanced_subsample"

    def _targets(self, y: Data, sample_weight: Data, n_rows: int) -> Targets:
        class_weight = None if self._balances_draws() else self.class_weight
        return Targets.of_classes(y, sample_weight, n_rows, class_weight)

    def _finish(self, rows: Array, targets: Targets) -> None:
        assert targets.classes is not None
        self.classes_, self.n_classes_ = targets.classes, targets.width
        if self._wants_oob_score():
            from brisklearn.metrics import accuracy_score

            self.oob_decision_function_, is_scored = self._out_of_bag(rows, targets.width)
            predicted = self.classes_[self.oob_decision_function_[is_scored].argmax(axis=1)]
            self._score_out_of_bag(
                accuracy_score, self.classes_[targets.values[is_scored]], predicted
            )


class ForestRegressor(MeanRegressor, Forest):
    _member = DecisionTreeRegressor

    def _finish(self, rows: Array, targets: Targets) -> None:
        if not self.bootstrap:
            return
        predicted, is_scored = self._out_of_bag(rows, targets.width)
        if self._wants_oob_score():
            from brisklearn.metrics import r2_score

            self.oob_prediction_ = flat_if_single(predicted)
            truth = flat_if_single(targets.values[is_scored])
            self._score_out_of_bag(r2_score, truth, self.oob_prediction_[is_scored])
        weights = (np.ones(len(rows)) if targets.weights is None else targets.weights)[is_scored]
        if weights.any():
            errors = np.abs(predicted - targets.values)[is_scored]
            self._error_quantiles = np.column_stack([_quantiles(e, weights) for e in errors.T])

    @available_if(lambda self: self.bootstrap, "It rests on out-of-bag rows: set bootstrap=True.")
    def predict_interval(self, X: Data, *, level: float = 0.95) -> tuple[Array, Array]:
        """Bounds that hold a share ``level`` of new targets, on average over all kinds of row.

        They are the prediction plus and minus that quantile of the out-of-bag errors, so all rows
        get the same width.
        """
        level = check_real("level", level, 0, 1, "()")
        predicted = self._leaf_values(X)
        if not hasattr(self, "_error_quantiles"):
            raise ValueError("No training row was out of bag; refit with more rows or more trees.")
        radius = self._error_quantiles[int(np.ceil(level * _ERROR_QUANTILES - 1e-9))]
        return flat_if_single(predicted - radius), flat_if_single(predicted + radius)


def _quantiles(errors: Array, weights: Array) -> Array:
    """At evenly spaced levels; as in conformal prediction, the new row counts as one more."""
    errors, weights = errors[weights > 0], weights[weights > 0]
    order = np.argsort(errors)
    below = np.cumsum(weights[order] / weights.sum())
    levels = np.linspace(0, 1 + 1 / len(errors), _ERROR_QUANTILES + 1)
    quantiles: Array = errors[order].take(np.searchsorted(below, levels), mode="clip")
    return quantiles
