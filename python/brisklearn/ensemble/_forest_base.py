"""What random forests and extra trees share."""

import math
from collections.abc import Iterator
from dataclasses import KW_ONLY, field, replace
from itertools import groupby
from typing import Any, ClassVar, Self

import numpy as np

from brisklearn import _core
from brisklearn._input.groups import group_codes
from brisklearn._runtime.errors import ParameterError, listing, warn
from brisklearn._runtime.fitted import check_fitted, forget
from brisklearn._runtime.memory import require_memory
from brisklearn._runtime.progress import progress_bar
from brisklearn._runtime.seeds import draw_seed
from brisklearn._runtime.threads import thread_count
from brisklearn._runtime.types import Array, Data, Output, Rows
from brisklearn._runtime.valid import (
    Count,
    Function,
    Positive,
    Verbose,
    check_integer,
    declarations,
)
from brisklearn._trees.ensemble import TreeEnsemble
from brisklearn._trees.growth import AxisTrees, Rules, SingleTree, TreeEdits
from brisklearn._trees.structure import Tree, compile_trees, paths_to
from brisklearn._trees.targets import Targets
from brisklearn.ensemble._difficulty import Difficulty
from brisklearn.ensemble._importances import oob_importances
from brisklearn.ensemble._out_of_bag import (
    OOB_ATTRIBUTES,
    OutOfBag,
    OutOfBagErrors,
    require_room_for_votes,
)
from brisklearn.ensemble._row_keys import SeenRows, row_keys

_MOST_DRAWS = 2**31 - 1
# A regressor grows these unasked. A hundred would make its intervals up to 5% narrower.
_MOST_STAND_INS_FOR_INTERVALS = 32
# All earlier trees vote on a row that is new to a warm start, but only this share of the new ones.
_USUAL_SHARE_UNSEEN = math.exp(-1)


class Forest(AxisTrees):
    """The mean of many trees.

    Parameters
    ----------
    n_estimators
        The number of trees.
    bootstrap
        Whether each tree draws its rows, with replacement and with chances in proportion to their
        weights. Otherwise each gets all rows.
    max_samples
        With ``bootstrap``, the number of draws, or as a float a share of the rows or of their total
        weight. None draws as many as there are rows.
    oob_score
        Score each training row by the trees that did not draw it: by accuracy or R², or by a
        function ``metric(y_true, y_pred)``. Rows count by ``sample_weight``. Heavily weighted rows,
        which nearly all trees draw, and rows that share a group are scored by extra trees that are
        grown without them.
    warm_start
        Keep the fitted trees, and add more up to ``n_estimators``, on the same rows or others.

    Attributes
    ----------
    estimators_ : list of length n_estimators
        The fitted decision trees.
    estimator_ : DecisionTreeClassifier or DecisionTreeRegressor
        An unfitted tree with the parameters of those.
    estimators_samples_ : list of length n_estimators
        For each tree, the numbers of the rows that it drew.
    oob_score_ : float
        With ``oob_score``, the out-of-bag score.
    """

    n_estimators: Count = 100
    _: KW_ONLY
    bootstrap: bool = True
    max_samples: Count | Positive | None = None
    oob_score: bool | Function = False
    warm_start: bool = False
    verbose: Verbose = 0

    _member: ClassVar[type[Any]]
    estimators_: list[SingleTree] = field(init=False)
    # Whether targets were so large that their sum over the trees may be infinite.
    _may_overflow = False
    _error_quantiles: Array | None = field(init=False, default=None)
    _difficulties: list[Difficulty] | None = field(init=False, default=None)

    def fit(self, X: Data, y: Data, sample_weight: Data = None, *, groups: Data = None) -> Self:
        """Grow the trees. With ``bootstrap``, weights are the rows' chances of being drawn.

        ``groups`` leave the trees as they are. Out-of-bag scores and ``predict_interval`` then
        describe rows of new groups.
        """
        n_trees = self.n_estimators
        require_memory(3e3 * n_trees, f"{n_trees:,} trees", "Lower n_estimators.")
        if self.oob_score and not self.bootstrap:
            raise ParameterError("oob_score needs bootstrap=True, or no row is ever out of bag.")
        if self.max_samples is not None and not self.bootstrap:
            raise ParameterError("max_samples needs bootstrap=True; otherwise leave it None.")
        kept = getattr(self, "estimators_", []) if self.warm_start else []
        rows = self._coded(X) if kept else self._learn_rows(X)
        n_rows = rows.shape[0]
        targets = self._targets(y, sample_weight, n_rows)
        # A regressor's intervals rest on its out-of-bag errors.
        needs_votes = self.oob_score or (self.bootstrap and targets.classes is None)
        codes = group_codes(groups, n_rows) if needs_votes else None
        if self.oob_score:
            require_room_for_votes(targets)
        if kept:
            check_continuation(self, n_trees, targets)
        draws = count_draws(self.max_samples, n_rows, targets.weights) if self.bootstrap else 0

        # One stream for all, so that a warm start grows the trees that one longer fit would.
        stream = np.random.default_rng(draw_seed(self.random_state))
        seeds = stream.integers(2**32, size=n_trees)[len(kept) :].tolist()
        ranks = self._ranked(rows) if kept else self._shared_ranks(X, rows)
        with progress_bar(self.verbose, len(seeds), "forest", "tree") as bar:
            trees = self._grow(ranks, targets, seeds, draws, bar.update)

        threads = thread_count(self.n_jobs)
        keys = row_keys(rows, targets.values, threads) if draws or self.warm_start else None
        chances = targets.weights.copy() if draws and targets.weights is not None else None
        last = vars(kept[-1]).get("_seen_rows") if kept else None
        fitted = targets.attributes() | {
            "max_features_": self._feature_count(),
            "_draw": (n_rows, chances, draws),
            "_seen_rows": None if keys is None else SeenRows.of(keys, self.warm_start, last),
        }
        self.estimators_ = [*kept, *self._members(seeds, trees, fitted)]
        self._may_overflow = targets.are_huge or (bool(kept) and self._may_overflow)
        vars(self).update(targets.attributes())
        forget(self, *OOB_ATTRIBUTES, "_error_quantiles", "_difficulties")
        if keys is not None and needs_votes:
            kind = OutOfBagErrors if targets.classes is None else OutOfBag
            self._judge(kind(targets, codes, draws), rows, ranks, keys)
        return self

    def _rules(self, n_rows: int) -> Rules:
        rules = replace(super()._rules(n_rows), doubts_categories=True)
        # As a fourth column, identifiers would double the square root, and make the trees alike.
        counts = tuple(map(self._feature_count, range(len(self._schemas) + 1)))
        if isinstance(self.max_features, str) and counts[0] != counts[-1]:
            return replace(rules, max_features_by_dismissed=counts)
        return rules

    def _members(
        self, seeds: list[int], trees: list[Tree], fitted: dict[str, Any]
    ) -> Iterator[SingleTree]:
        """An estimator for each tree. Calling a constructor for each would slow small forests."""
        names = declarations(AxisTrees).keys() - {"random_state"}
        parameters = {name: getattr(self, name) for name in names}
        self.estimator_ = self._member(splitter=self._splitter, **parameters)
        shared = vars(self.estimator_) | self._column_state() | fitted
        for seed, tree in zip(seeds, trees, strict=True):
            member = object.__new__(self._member)
            vars(member).update(shared, _takes_arrays=True, random_state=seed, tree_=tree)
            yield member

    def _draw_counts(self) -> Iterator[Array]:
        """How often each tree drew each of its training rows."""
        # The trees of one fit share one record of its draw.
        for _, run in groupby(self.estimators_, lambda member: id(vars(member)["_draw"])):
            members = list(run)
            n_rows, chances, draws = vars(members[0])["_draw"]
            if draws:
                bootstrap = _core.Bootstrap(n_rows, chances, draws)
                yield from (bootstrap.counts(member.random_state) for member in members)
            else:
                yield from [np.ones(n_rows, np.uint32)] * len(members)

    @property
    def estimators_samples_(self) -> list[Array]:
        """The rows that each tree drew, in order of their numbers."""
        check_fitted(self)
        return [np.repeat(np.arange(len(counts)), counts) for counts in self._draw_counts()]

    def _judge(self, votes: OutOfBag, rows: Rows, ranks: _core.RankedTable, keys: Array) -> None:
        """Predict each row by the trees, or by stand-ins, that have not seen it."""

        threads = thread_count(self.n_jobs)

        def vote(tree: Tree, unseen: Array, weights: Array | float = 1.0) -> None:
            values = compile_trees([tree], rows.shape[1]).sum(rows, threads, unseen)
            votes.add(unseen, values, weights)

        seen, places, is_same, all_voted = None, None, False, True
        for member, counts in zip(self.estimators_, self._draw_counts(), strict=True):
            if vars(member).get("_seen_rows") is not seen:
                seen = vars(member).get("_seen_rows")
                places = None if seen is None else seen.places(keys)
                is_same = places is not None and np.array_equal(places, np.arange(len(counts)))
            if places is None:
                all_voted = False
            elif is_same:
                vote(member.tree_, votes.unseen_rows(counts))
            else:
                unseen = votes.unseen_rows(np.where(places < 0, 0, counts[places]))
                vote(member.tree_, unseen, np.where(places[unseen] < 0, _USUAL_SHARE_UNSEEN, 1))
        if not all_voted and self.oob_score:
            warn(
                UserWarning,
                "Some earlier trees cannot tell which of these rows they have seen, so oob_score_ "
                "describes a forest grown on these rows alone. Set warm_start=True from the first "
                "fit on.",
            )

        seed, count = draw_seed(self.estimators_[-1].random_state), len(self.estimators_)
        if not self.oob_score:
            count = min(math.ceil(count / 2), _MOST_STAND_INS_FOR_INTERVALS)
        for rest, seeds, voted in votes.stand_ins(count, seed, for_all_rows=not all_voted):
            stand_ins = self._grow(ranks, rest, seeds, votes.draws)
            for tree, unseen in zip(stand_ins, voted, strict=True):
                vote(tree, unseen)

        if isinstance(votes, OutOfBagErrors):
            self._error_quantiles, self._difficulties = votes.intervals()
        if self.oob_score:
            metric = self.oob_score if callable(self.oob_score) else None
            vars(self).update(votes.attributes(metric, "tree"))

    def oob_importances(
        self, X: Data, y: Data, sample_weight: Data = None, *, groups: Data = None
    ) -> Array:
        """An importance for each feature that does not favour those with many distinct values.

        Pass what ``fit`` was given. Each split is scored on rows that its tree did not draw, as a
        share of the variance of ``y``, or of its Gini impurity. Noise gets about 0, or just below.
        With ``groups``, heavily weighted rows or ``bootstrap=False``, it takes about as long as
        ``fit``.
        """
        return oob_importances(self, X, y, sample_weight, groups)

    def _ensemble(self) -> TreeEnsemble:
        # The user may have edited the list or a tree in it, which assigns no attribute here.
        state = TreeEdits.latest, list(self.estimators_)
        cache: list[tuple[object, TreeEnsemble]] = self._native(list)
        if not cache or cache[0][0] != state:
            trees = [member.tree_ for member in state[1]]
            if cache and cache[0][1].trees == trees:
                ensemble = cache[0][1]
            else:
                n_features, is_huge = self.n_features_in_, self._may_overflow
                ensemble = TreeEnsemble(trees, n_features, is_mean=True, may_overflow=is_huge)
            cache[:] = [(state, ensemble)]
        return cache[0][1]

    def apply(self, X: Data) -> Array:
        """The number of each row's leaf in each tree, of shape (n_samples, n_estimators)."""
        rows = self._coded(X)
        require_memory(
            8.0 * rows.shape[0] * len(self.estimators_), "The leaves", "Pass fewer rows."
        )
        return self._ensemble().leaves(rows, self.n_jobs)

    def decision_path(self, X: Data) -> tuple[Output, Array]:
        """The trees' decision paths side by side, and the column at which each tree's start."""
        from scipy.sparse import hstack

        leaves = self.apply(X)
        paths = [paths_to(m.tree_, leaves[:, i]) for i, m in enumerate(self.estimators_)]
        return hstack(paths, "csr"), np.cumsum([0, *(path.shape[1] for path in paths)])

    def __iter__(self) -> Iterator[SingleTree]:
        return iter(self.estimators_)

    def __getitem__(self, index: int) -> SingleTree:
        return self.estimators_[index]


def count_draws(size: float | None, n_rows: int, weights: Array | None) -> int:
    """How many rows ``max_samples`` asks for."""
    if size is None:
        return n_rows
    if isinstance(size, int):
        return check_integer("max_samples", size, 1, _MOST_DRAWS)
    total = n_rows if weights is None else weights.sum()
    draws = size * total
    if draws > _MOST_DRAWS or (weights is not None and draws < min(10, size * n_rows / 10)):
        raise ValueError(
            f"max_samples={size} is a share of the total weight, {total:.3g}, which makes "
            f"{draws:.3g} draws per estimator. Give max_samples as an integer, or rescale the "
            "weights."
        )
    return max(1, int(draws))


def check_member_count(n_kept: int, n_members: int) -> None:
    if n_members < n_kept:
        raise ValueError(
            f"n_estimators={n_members} is less than the {n_kept} estimators that warm_start keeps."
        )
    if n_members == n_kept:
        warn(UserWarning, "warm_start fits no new estimator unless n_estimators is raised.")


def check_continuation(model: Any, n_members: int, targets: Targets) -> None:
    """Whether ``warm_start`` can add to the members of a fitted model."""
    check_member_count(len(model.estimators_), n_members)
    if targets.classes is not None and not np.array_equal(targets.classes, model.classes_):
        raise ValueError(
            f"warm_start needs the classes of the first fit, {listing(model.classes_)}; "
            f"y has {listing(targets.classes)}."
        )
    if targets.n_outputs != model.n_outputs_:
        raise ValueError(f"warm_start needs y with {model.n_outputs_} output(s), as before.")
