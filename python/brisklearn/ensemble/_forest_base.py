"""What random forests and extra trees share."""

from __future__ import annotations

import math
from collections.abc import Iterator
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np

from brisklearn import _core
from brisklearn._input.groups import group_codes
from brisklearn._input.table import fit_table
from brisklearn._runtime.checks import ParameterError, check_flag, check_integer, check_real
from brisklearn._runtime.errors import listing, warn
from brisklearn._runtime.fitted import check_fitted, forget
from brisklearn._runtime.memory import require_memory
from brisklearn._runtime.methods import available_if
from brisklearn._runtime.progress import progress_bar
from brisklearn._runtime.seeds import draw_seed
from brisklearn._runtime.threads import thread_count
from brisklearn._runtime.types import Array, Data
from brisklearn._runtime.valid import Seed
from brisklearn._trees.growth import SHARED_PARAMETERS, Rules, Targets, grow_trees
from brisklearn._trees.model import TreeModel, tree_of
from brisklearn._trees.outputs import MeanRegressor, ShareClassifier, flat_if_single
from brisklearn._trees.shares import require_room_for_shares
from brisklearn._trees.single import DecisionTree
from brisklearn._trees.structure import Tree, compile_trees, normalised, paths_to
from brisklearn.ensemble._members import best_by_blocks, weighted_mean
from brisklearn.ensemble._out_of_bag import OutOfBag, require_room_for_votes
from brisklearn.ensemble._row_keys import SeenRows, row_keys
from brisklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

_MOST_DRAWS = 2**31 - 1
_ERROR_QUANTILES = 2000
# A regressor grows these unasked. A hundred would make its intervals up to 5% narrower.
_MOST_STAND_INS_FOR_INTERVALS = 32
# All earlier trees vote on a row that is new to a warm start, but only this share of the new ones.
_USUAL_SHARE_UNSEEN = math.exp(-1)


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
    # Whether targets were so large that their sum over the trees may be infinite.
    _may_overflow = False

    def _targets(self, y: Data, sample_weight: Data, n_rows: int) -> Targets:
        raise NotImplementedError

    def _needs_out_of_bag(self) -> bool:
        return self._wants_oob_score()

    def _keep_out_of_bag(self, means: Array, is_scored: Array, targets: Targets) -> None:
        raise NotImplementedError

    def _balances_draws(self) -> bool:
        return False

    def fit(self, X: Data, y: Data, sample_weight: Data = None, *, groups: Data = None) -> Self:
        """Grow the trees. With ``bootstrap``, weights are the rows' chances of being drawn.

        ``groups`` leave the trees as they are. Out-of-bag figures and ``predict_interval`` then
        describe rows of new groups.
        """
        n_trees = check_integer("n_estimators", self.n_estimators, 1)
        require_memory(3e3 * n_trees, f"{n_trees:,} trees", "Lower n_estimators.")
        if self._wants_oob_score() and not check_flag("bootstrap", self.bootstrap):
            raise ParameterError("oob_score needs bootstrap=True, or no row is ever out of bag.")
        is_warm = check_flag("warm_start", self.warm_start) and hasattr(self, "estimators_")
        kept = list(self.estimators_) if is_warm else []
        rows = self._coded(X) if kept else self._learn_columns(fit_table(self, X))
        rules = Rules.of(self, rows.shape, self._splitter == "random")
        targets = self._targets(y, sample_weight, len(rows))
        groups = group_codes(groups, len(rows)) if self._needs_out_of_bag() else None
        if self._wants_oob_score():
            require_room_for_votes(targets)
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
        shared = self._column_state() | {"_takes_arrays": True}
        chances = targets.weights.copy() if draws and targets.weights is not None else None
        shared["_draw"] = (len(rows), chances, draws)
        keys = row_keys(rows, targets.values) if draws or self.warm_start else None
        shared["_seen_rows"] = None if keys is None else self._record_of(keys, kept)
        for seed, tree in zip(seeds, trees, strict=True):
            member = object.__new__(self._member)
            vars(member).update(vars(self.estimator_), **shared, random_state=seed)
            kept.append(member._adopt(tree, targets, rules))
        self.estimators_ = kept
        self.n_outputs_ = targets.n_outputs
        self._may_overflow = targets.are_huge or (is_warm and self._may_overflow)
        forget(self, "oob_score_", "oob_decision_function_", "oob_prediction_", "_error_quantiles")
        if targets.classes is not None:
            self.classes_, self.n_classes_ = targets.classes, targets.width
        if keys is not None and self._needs_out_of_bag():
            votes = OutOfBag(targets, groups, draws)
            all_voted = self._let_trees_vote(votes, rows, keys)
            self._let_stand_ins_vote(votes, rows, rules, draws, for_all_rows=not all_voted)
            means = votes.means()
            self._keep_out_of_bag(means, votes.is_scored, targets)
            if self._wants_oob_score():
                metric = self.oob_score if callable(self.oob_score) else None
                self.oob_score_ = votes.score(means, metric, "tree")
        return self

    def _record_of(self, keys: Array, kept: list[DecisionTree]) -> SeenRows:
        record = SeenRows.of(keys, self.warm_start)
        last: SeenRows | None = vars(kept[-1]).get("_seen_rows") if kept else None
        # A loop of warm starts on one table stores its keys once.
        return last if last and last.keys is not None and last.digest == record.digest else record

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

    def _tree_values(self, tree: Tree, rows: Array, chosen: Array | None = None) -> Array:
        return compile_trees([tree], rows.shape[1]).sum(rows, thread_count(self.n_jobs), chosen)

    def _let_trees_vote(self, votes: OutOfBag, rows: Array, keys: Array) -> bool:
        """Each on the rows that it did not draw. Returns whether all knew which those are."""
        seen, places, all_voted = None, None, True
        for member, counts in zip(self.estimators_, self._draw_counts(), strict=True):
            if vars(member).get("_seen_rows") is not seen:
                seen = vars(member).get("_seen_rows")
                places = None if seen is None else seen.places(keys)
            if places is None:
                all_voted = False
                continue
            unseen = votes.unseen_rows(np.where(places < 0, 0, counts[places]))
            weights = np.where(places[unseen] < 0, _USUAL_SHARE_UNSEEN, 1)
            votes.add(unseen, self._tree_values(member.tree_, rows, unseen), weights)
        if not all_voted and self._wants_oob_score():
            warn(
                UserWarning,
                "Some earlier trees cannot tell which of these rows they have seen, so oob_score_ "
                "describes a forest grown on these rows alone. Set warm_start=True from the first "
                "fit on.",
            )
        return all_voted

    def _let_stand_ins_vote(
        self, votes: OutOfBag, rows: Array, rules: Rules, draws: int, *, for_all_rows: bool
    ) -> None:
        seed, balances = draw_seed(self.estimators_[-1].random_state), self._balances_draws()
        count = len(self.estimators_)
        if not self._wants_oob_score():
            count = min(math.ceil(count / 2), _MOST_STAND_INS_FOR_INTERVALS)
        rounds = votes.stand_ins(count, seed, for_all_rows=for_all_rows)
        for rest, seeds, voted in rounds:
            trees = grow_trees(self, rows, rest, rules, seeds, draws=draws, balance_draws=balances)
            for tree, unseen in zip(trees, voted, strict=True):
                votes.add(unseen, self._tree_values(tree, rows, unseen))

    def _predictor(self) -> _core.TreePredictor:
        return self._compiled(list(map(tree_of, self.estimators_)))

    def _leaf_values(self, X: Data) -> Array:
        return self._means(self._coded(X))

    def _means(self, rows: Array) -> Array:
        means = self._predictor().sum(rows, self._threads(rows))
        means /= len(self.estimators_)
        if self._may_overflow:
            lost = np.flatnonzero(~np.isfinite(means).all(axis=1))
            each = (self._tree_values(member.tree_, rows, lost) for member in self.estimators_)
            means[lost] = weighted_mean(each, np.ones(len(self.estimators_)))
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

    def _keep_out_of_bag(self, means: Array, is_scored: Array, targets: Targets) -> None:
        self.oob_decision_function_ = means

    def _leaf_values(self, X: Data) -> Array:
        rows = self._coded(X)
        require_room_for_shares(len(rows), self.n_classes_)
        return self._means(rows)

    def _best_classes(self, X: Data) -> Array:
        return best_by_blocks(self._means, self._coded(X), self.n_classes_)


class ForestRegressor(MeanRegressor, Forest):
    _member = DecisionTreeRegressor

    def _needs_out_of_bag(self) -> bool:
        return self.bootstrap

    def _keep_out_of_bag(self, means: Array, is_scored: Array, targets: Targets) -> None:
        if self._wants_oob_score():
            self.oob_prediction_ = flat_if_single(means)
        weights = (np.ones(len(means)) if targets.weights is None else targets.weights)[is_scored]
        if weights.any():
            with np.errstate(over="ignore"):
                errors = np.abs(means - targets.values)[is_scored]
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
            raise ValueError(
                "No training row was out of bag; refit with more rows, groups or trees."
            )
        radius = self._error_quantiles[int(np.ceil(level * _ERROR_QUANTILES - 1e-9))]
        return flat_if_single(predicted - radius), flat_if_single(predicted + radius)


def _quantiles(errors: Array, weights: Array) -> Array:
    """At evenly spaced levels; as in conformal prediction, the new row counts as one more."""
    errors, weights = errors[weights > 0], weights[weights > 0]
    order = np.argsort(errors)
    shares = weights[order] / weights.sum()
    below = np.cumsum(shares)
    # The new row is likely to be like the heavy ones, and so takes their share.
    levels = np.linspace(0, 1 + (shares**2).sum(), _ERROR_QUANTILES + 1)
    quantiles: Array = errors[order].take(np.searchsorted(below, levels), mode="clip")
    return quantiles
