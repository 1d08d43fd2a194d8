"""The isolation forest."""

from collections.abc import Iterator
from dataclasses import KW_ONLY, field, replace
from itertools import groupby
from typing import Annotated, Any, Literal, Self

import numpy as np

from brisklearn import _core
from brisklearn._input.table import Table
from brisklearn._input.targets import check_weights
from brisklearn._runtime.errors import ParameterError, warn
from brisklearn._runtime.fitted import check_fitted, forget, frozen
from brisklearn._runtime.memory import require_memory
from brisklearn._runtime.progress import progress_bar
from brisklearn._runtime.seeds import draw_seed
from brisklearn._runtime.threads import thread_count
from brisklearn._runtime.traits import with_traits
from brisklearn._runtime.types import Array, Data, Rows
from brisklearn._runtime.valid import Count, Range, Share, Verbose
from brisklearn._trees.ensemble import TreeEnsemble
from brisklearn._trees.model import CodedTable, TreeModel
from brisklearn._trees.structure import Tree, compile_trees, tree_from
from brisklearn.base import OutlierMixin
from brisklearn.ensemble._forest_base import check_member_count
from brisklearn.tree import DecisionTreeRegressor

_USUAL_DRAWS = 256
# A row scores this if its paths are as long as those in a random binary tree.
_NEUTRAL_SCORE = -0.5
_BYTES_PER_TREE, _BYTES_PER_DRAW = 3e3, 50


class IsolationForest(OutlierMixin, TreeModel):
    """Finds outliers: the samples that a few random splits set apart from the rest.

    It takes a table as it is, with text, categories, dates and missing values, or a sparse matrix,
    and needs no scaling. A category that is rare, or that ``fit`` never saw, counts as unusual.

    Parameters
    ----------
    n_estimators
        The number of trees.
    max_samples
        The number of samples that each tree draws, or as a float a share of them. "auto" is 256,
        or all if there are fewer.
    contamination
        The share of the training samples that ``predict`` calls outliers. With "auto", outliers
        are those that score below -0.5.
    max_features
        The number of features that each tree draws, or as a float a share of them.
    bootstrap
        Whether a tree may draw a sample more than once.
    warm_start
        Keep the fitted trees, and add more up to ``n_estimators``, on the same samples or others.

    Attributes
    ----------
    offset_ : float
        The score below which a sample is an outlier.
    max_samples_ : int
        The number of samples that each tree drew.
    estimators_ : list of length n_estimators
        The trees. Each takes the features that it drew, and predicts a sample's path length.
    estimator_ : DecisionTreeRegressor
        An unfitted tree with the parameters of those.
    estimators_features_ : list of length n_estimators
        For each tree, the positions of the features that it drew.
    estimators_samples_ : list of length n_estimators
        For each tree, the indices of the samples that it drew.

    Examples
    --------
    >>> X = [[size, "card" if size % 2 else "cash"] for size in range(40)]
    >>> model = IsolationForest(random_state=0).fit(X)
    >>> model.predict([[21, "card"], [900, "card"], [21, "gold"]]).tolist()
    [1, -1, -1]
    """

    _: KW_ONLY
    n_estimators: Count = 100
    max_samples: Literal["auto"] | Count | Share = "auto"
    contamination: Literal["auto"] | Annotated[float, Range(0, 0.5, "(]")] = "auto"
    max_features: Count | Share = 1.0
    bootstrap: bool = False
    warm_start: bool = False
    verbose: Verbose = 0

    estimators_: list[DecisionTreeRegressor] = field(init=False)
    estimators_features_: list[Array] = field(init=False)

    _traits = with_traits(sparse=True)

    def fit(self, X: Data, y: Data = None, sample_weight: Data = None) -> Self:
        """Grow the trees. Weights are the samples' chances of being drawn.

        A sample of weight 0 is left out, also from the share that ``contamination`` states.
        """
        kept = getattr(self, "estimators_", []) if self.warm_start else []
        rows = self._coded(X) if kept else self._learn_rows(X)
        weights = check_weights(sample_weight, rows.shape[0])
        counted = None if weights is None else np.flatnonzero(weights)
        draws = self._count_draws(rows.shape[0] if counted is None else len(counted))
        if kept:
            check_member_count(len(kept), self.n_estimators)
        if len(kept) < self.n_estimators:
            chances = None if weights is None else weights.copy()
            self._add_trees(kept, rows, (rows.shape[0], chances, draws, self.bootstrap))
        if isinstance(self.contamination, str):
            self.offset_ = _NEUTRAL_SCORE
        else:
            self.offset_ = float(np.quantile(self._scores(rows, counted), self.contamination))
        return self

    def _learn_rows(self, X: Data) -> Rows:
        forget(self, "_gap_codes")
        return super()._learn_rows(X)

    def _learn_columns(self, table: Table, as_categories: Any = ()) -> Array:
        """Gaps among categories get a code, so that they are not odd as unseen ones are."""
        matrix = super()._learn_columns(table, as_categories)
        self._gap_codes = {
            index: len(schema.categories)
            for index, schema in self._schemas.items()
            if schema.categories is not None and table.column(index).gaps.any()
        }
        return self._with_gap_codes(matrix, table)

    def _count_draws(self, n_rows: int) -> int:
        wanted = self.max_samples
        if isinstance(wanted, str):
            return min(_USUAL_DRAWS, n_rows)
        if isinstance(wanted, float):
            return max(1, int(wanted * n_rows))
        if wanted > n_rows:
            warn(
                UserWarning,
                f"max_samples={wanted} is more than the {n_rows} samples, so each tree draws "
                f"{n_rows}.",
            )
        return min(wanted, n_rows)

    def _count_features(self) -> int:
        wanted, n_features = self.max_features, self.n_features_in_
        if isinstance(wanted, float):
            return max(1, int(wanted * n_features))
        if wanted > n_features:
            raise ParameterError(
                f"max_features={wanted} is more than the {n_features} features of X. Lower it, or "
                "give a share such as 1.0."
            )
        return wanted

    def _add_trees(
        self,
        kept: list[DecisionTreeRegressor],
        rows: Rows,
        draw: tuple[int, Array | None, int, bool],
    ) -> None:
        n_trees, n_all, width = self.n_estimators, self.n_features_in_, self._count_features()
        draws = draw[2]
        require_memory(
            n_trees * (_BYTES_PER_TREE + _BYTES_PER_DRAW * draws + 16 * width * (width < n_all)),
            f"{n_trees:,} trees",
            "Lower n_estimators or max_samples.",
        )
        # One stream for all, so that a warm start grows the trees that one longer fit would.
        stream = np.random.default_rng(draw_seed(self.random_state))
        seeds = stream.integers(2**32, size=n_trees, dtype=np.uint64)[len(kept) :]
        columns = None if width == n_all else _draw_columns(seeds, n_all, width)
        depth = max(1, (draws - 1).bit_length())
        task = (rows, self._is_categorical(), _core.IsolationSampler(*draw), depth, seeds, columns)
        with progress_bar(self.verbose, len(seeds), "forest", "tree") as bar:
            grown = _core.grow_isolation_trees(*task, thread_count(self.n_jobs), bar.update)

        self.estimator_ = DecisionTreeRegressor(splitter="random", max_depth=depth, max_features=1)
        shared = vars(self.estimator_) | {"n_outputs_": 1, "max_features_": 1, "_draw": draw}
        members = []
        # Calling a constructor for each would take longer than growing it.
        for seed, fields, state in zip(seeds.tolist(), grown, self._states(columns), strict=False):
            member = object.__new__(DecisionTreeRegressor)
            vars(member).update(shared, **state, _takes_arrays=True, random_state=seed)
            member.tree_ = tree_from(fields, width)
            members.append(member)
        features = [frozen(np.arange(n_all))] * len(seeds) if columns is None else list(columns)
        self.estimators_features_ = [*(self.estimators_features_ if kept else ()), *features]
        self.estimators_ = [*kept, *members]
        self.max_samples_ = draws

    def _states(self, columns: Array | None) -> Iterator[dict[str, Any]]:
        """What each new tree knows of its columns."""
        table = CodedTable(np.empty((0, self.n_features_in_)), self._column_state())
        while columns is None:
            yield table.column_state
        yield from (table.take_columns(chosen).column_state for chosen in columns)

    @property
    def estimators_samples_(self) -> list[Array]:
        """The samples that each tree drew, as sorted indices."""
        check_fitted(self)
        samples: list[Array] = []
        # The trees of one fit share one record of its draw.
        for _, run in groupby(self.estimators_, lambda member: id(vars(member)["_draw"])):
            members = list(run)
            sampler = _core.IsolationSampler(*vars(members[0])["_draw"])
            samples += [sampler.draw(member.random_state) for member in members]
        return samples

    def _compiled(self) -> tuple[TreeEnsemble, float]:
        """The trees over all columns, and the summed path length of a row that is neither way."""
        # The user may have edited the list of trees, which assigns no attribute.
        trees = [member.tree_ for member in self.estimators_]
        cache: list[Any] = self._native(list)
        if not cache or cache[0] != trees:
            pairs = zip(trees, self.estimators_features_, strict=False)
            whole = [_over_all_columns(*pair, self.n_features_in_) for pair in pairs]
            ensemble = TreeEnsemble(whole, self.n_features_in_)
            # Added up as the paths are, so that rows that are all alike score exactly neutral.
            cache[:] = trees, ensemble, np.cumsum([tree.value[0, 0, 0] for tree in whole])[-1]
        return cache[1], cache[2]

    def _ensemble(self) -> TreeEnsemble:
        return self._compiled()[0]

    def _scores(self, rows: Rows, chosen: Array | None = None) -> Array:
        ensemble, usual = self._compiled()
        lengths = ensemble.predict(rows, self.n_jobs, chosen).reshape(-1)
        if usual == 0:
            return np.full(len(lengths), _NEUTRAL_SCORE)
        lengths /= -usual
        scores: Array = np.negative(np.exp2(lengths, out=lengths), out=lengths)
        return scores

    def score_samples(self, X: Data) -> Array:
        """A score from -1 to 0 for each sample: the lower, the more unusual."""
        return self._scores(self._coded(X))

    def decision_function(self, X: Data) -> Array:
        """``score_samples`` minus ``offset_``, which is negative for outliers."""
        return self.score_samples(X) - self.offset_

    def predict(self, X: Data) -> Array:
        """-1 for each outlier, and 1 for each other sample."""
        return np.where(self.decision_function(X) < 0, -1, 1)

    def __iter__(self) -> Iterator[DecisionTreeRegressor]:
        return iter(self.estimators_)

    def __getitem__(self, index: int) -> DecisionTreeRegressor:
        return self.estimators_[index]


def _draw_columns(seeds: Array, n_all: int, width: int) -> Array:
    drawn = [np.random.default_rng(seed).choice(n_all, width, replace=False) for seed in seeds]
    return frozen(np.sort(drawn))


def _over_all_columns(tree: Tree, columns: Array, n_all: int) -> Tree:
    if len(columns) == n_all:
        return tree
    compile_trees([tree], len(columns))  # It refuses a damaged tree.
    feature = np.where(
        tree.children_left < 0, tree.feature, columns.take(tree.feature, mode="clip")
    )
    return replace(tree, feature=feature, n_features=n_all)
