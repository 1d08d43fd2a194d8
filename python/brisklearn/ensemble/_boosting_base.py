"""Histogram boosting's parameters, rounds and raw scores."""

import copy
from collections.abc import Callable, Iterator
from dataclasses import KW_ONLY, field, replace
from typing import Annotated, Any, Literal, Self

import numpy as np

from brisklearn._input.frames import is_sparse
from brisklearn._input.groups import group_codes
from brisklearn._input.table import fit_table
from brisklearn._input.targets import check_weights
from brisklearn._meta.early_stopping import NothingToHoldOut, given_rows, hold_out
from brisklearn._runtime.errors import ParameterError
from brisklearn._runtime.fitted import check_fitted, forget
from brisklearn._runtime.memory import require_memory
from brisklearn._runtime.seeds import draw_seed
from brisklearn._runtime.stored import State
from brisklearn._runtime.traits import with_traits
from brisklearn._runtime.types import Array, Data, Rows
from brisklearn._runtime.valid import (
    Count,
    Function,
    NonNegative,
    Positive,
    ProperShare,
    Range,
    Share,
    TwoOrMore,
    Values,
    Verbose,
    check_integer,
    check_value,
)
from brisklearn._trees.ensemble import TreeEnsemble
from brisklearn._trees.model import CodedTable, TreeModel
from brisklearn._trees.structure import Tree
from brisklearn.ensemble._boosting_categories import Means, added_columns, with_means
from brisklearn.ensemble._boosting_objective import Objective
from brisklearn.ensemble._boosting_progress import Examples
from brisklearn.ensemble._boosting_rounds import add_rounds
from brisklearn.ensemble._boosting_rules import (
    constraints_by_position,
    declared_categories,
)
from brisklearn.ensemble._boosting_trees import idle_tree
from brisklearn.ensemble._importances import score_importances
from brisklearn.exceptions import UnsupportedParameterError

_MOST_ROWS_WITHOUT_STOPPING = 10_000
_USE_NUMBERS = "Leave categorical_features out, or one-hot encode those columns."
# Targets or class codes as float64, and weights that include those of the classes.
Weighted = tuple[Array, Array | None]


def _upgrade_rounds_and_weights(state: State) -> None:
    """Version 1 predicted with all its rounds, and had no target means of categories.

    Its nodes' weights were sums of second derivatives, and those of the rows are lost.
    """
    if "_trees" in state:
        state["_best_rounds"], state["_category_means"] = None, {}
        state["_trees"] = [
            replace(tree, weighted_n_node_samples=tree.n_node_samples.astype(np.float64))
            for tree in state["_trees"]
        ]


class Boosting(TreeModel):
    """A baseline plus many small trees.

    Parameters
    ----------
    learning_rate
        Multiplies each tree's values. Lower values overfit less, but need more rounds.
    max_iter
        The maximum number of boosting rounds. Each round grows one tree, or one per class if there
        are three or more classes.
    max_leaf_nodes
        The maximum number of leaves in a tree, or None for no limit.
    max_depth
        The maximum number of splits between the root and a leaf, or None for no limit.
    min_samples_leaf
        The minimum number of samples in a leaf, whatever their weights.
    l2_regularization
        The strength of the L2 penalty on the leaves' values.
    max_features
        The fraction of the features, drawn at random, that each split considers.
    subsample
        The fraction of the training samples that each round draws, without replacement.
    max_bins
        The maximum number of bins per feature, not counting the bin for missing values. A
        categorical feature with more categories than this is target encoded.
    categorical_features
        Columns of numbers to treat as categories: their names, their positions, or a flag for each
        column. Columns of text and of categorical types always are.
    early_stopping
        Whether to stop once the score no longer improves, and predict with the best round. "auto"
        turns it on above 10,000 samples, or if ``fit`` is given ``X_val``.
    scoring
        What early stopping watches: "loss", a scorer or its name, or None for ``score``.
    validation_fraction
        The share or number of rows held out for early stopping, or None to watch the training rows.
    n_iter_no_change
        Early stopping ends the fit after this many rounds without an improvement.
    tol
        An improvement counts only if it exceeds ``tol`` times the score's absolute value.
    warm_start
        Whether ``fit`` adds rounds to the last fit, up to ``max_iter``.
    monotonic_cst
        Makes predictions never fall (1) or never rise (-1) as a feature grows: a dict by name, or
        a value for each column, with 0 for none. A classifier needs two classes, and constrains
        the probability of the second.
    interaction_cst
        The features that one branch of a tree may combine: sets of names or positions, "pairwise"
        for any two, or "no_interactions". Features that no set names form one more set.

    Attributes
    ----------
    n_iter_ : int
        The number of rounds that were trained. The ``staged_`` methods give each of them.
    best_iteration_ : int
        The number of rounds that predictions use: with early stopping, the last with the best
        score, which may be 0; otherwise ``n_iter_``.
    n_trees_per_iteration_ : int
        1, or with three or more classes their number.
    feature_importances_ : ndarray of shape (n_features,)
        Each feature's share of the squared change that splits make to the training samples' raw
        scores, up to ``best_iteration_``. For the squared error, that is its share of the gain.
    is_categorical_ : ndarray of shape (n_features,) or None
        Flags the columns that hold categories; None if there is no such column.
    do_early_stopping_ : bool
        Whether early stopping was on.
    train_score_ : ndarray of shape (n_iter_ + 1,)
        The training rows' score, or minus their loss, before the first round and after each. It is
        empty without early stopping.
    validation_score_ : ndarray of shape (n_iter_ + 1,)
        The same for the validation rows; empty if there are none.
    """

    loss: str
    _: KW_ONLY
    learning_rate: Positive = 0.1
    max_iter: Count = 100
    max_leaf_nodes: TwoOrMore | None = 31
    max_depth: Count | None = None
    min_samples_leaf: Count = 20
    l2_regularization: NonNegative = 0.0
    max_features: Share = 1.0
    subsample: Share = 1.0
    max_bins: Annotated[int, Range(2, 255)] = 255
    categorical_features: Literal["from_dtype"] | Values | None = "from_dtype"
    early_stopping: Literal["auto"] | bool = "auto"
    scoring: str | Function | None = "loss"
    validation_fraction: ProperShare | Count | None = 0.1
    n_iter_no_change: Count = 10
    tol: NonNegative = 1e-7
    warm_start: bool = False
    monotonic_cst: Values | None = None
    interaction_cst: Literal["pairwise", "no_interactions"] | Values | None = None
    verbose: Verbose = 0

    n_trees_per_iteration_: int = field(init=False)
    classes_: Array = field(init=False)  # of a classifier
    _trees: list[Tree] = field(init=False)
    # With early stopping, the best round up to each. So any first rounds are a model of their own.
    _best_rounds: Array | None = field(init=False)
    _category_means: Means = field(init=False)
    # Only in the copy that a scorer gets: some rows, and their scores so far.
    _known_scores: tuple[Data, Array] | None = field(init=False, default=None)

    _traits = with_traits(sparse=True)
    _upgrades = (_upgrade_rounds_and_weights,)

    def _read_targets(self, y: Data, weights: Array | None, n_rows: int, name: str) -> Weighted:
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
        """Fit to a table of numbers, text, categories and missing values, or to a sparse matrix.

        Early stopping uses ``X_val`` and ``y_val`` if they are given. Otherwise it holds out part
        of ``X``, keeping samples with the same value in ``groups`` together.
        """
        quantile = getattr(self, "quantile", None) if self.loss == "quantile" else 0.5
        quantile, scorer = check_value("quantile", quantile, ProperShare), self._scorer()
        resumes = self.warm_start and hasattr(self, "_trees")
        rows = self._resume(X) if resumes else self._start(X)
        self._best_rounds, n_rows = None, rows.shape[0]
        parts = [self._examples(X, rows, y, sample_weight, "", groups)]

        is_worth_watching = n_rows > _MOST_ROWS_WITHOUT_STOPPING or X_val is not None
        stops = is_worth_watching if self.early_stopping == "auto" else self.early_stopping
        rows_val = given_rows(super()._coded, X_val, y_val, sample_weight_val, stops)
        may_share = not resumes
        if rows_val is not None:
            parts.append(self._examples(X_val, rows_val, y_val, sample_weight_val, "_val"))
        elif stops and self.validation_fraction is not None:
            try:
                parts = self._split(parts[0], self.validation_fraction)
                # No other fit would draw the same rows.
                may_share &= isinstance(self.random_state, int)
            except NothingToHoldOut:
                if self.early_stopping != "auto":
                    raise
                stops = False
        self.do_early_stopping_ = stops

        training, n_scores = parts[0], self.n_trees_per_iteration_
        require_memory(
            32.0 * n_rows * n_scores,
            f"Boosting {n_scores:,} classes on {n_rows:,} rows",
            "If y holds quantities, use the regressor.",
        )
        objective = Objective(self.loss, quantile, training.y, training.weights)
        if not self._trees:
            self._baseline = objective.baseline(training.y, training.weights, n_scores)
        add_rounds(self, parts, objective, scorer, X if may_share else None)
        return self

    def _start(self, X: Data) -> Rows:
        """Drop any earlier fit, and learn the columns."""
        self._loss, self._seed = self.loss, draw_seed(self.random_state)
        self._trees, self.n_trees_per_iteration_ = [], 1
        self.train_score_, self.validation_score_ = np.empty(0), np.empty(0)
        forget(self, "classes_")
        if is_sparse(X):
            rows = self._learn_rows(X)
            if not declared_categories(self):
                return rows
            # A zero may stand for any category.
            require_memory(8.0 * X.shape[0] * X.shape[1], "Sparse X with categories", _USE_NUMBERS)
            X = rows.toarray()
        return self._learn_columns(fit_table(self, X), declared_categories(self))

    def _resume(self, X: Data) -> Rows:
        """A warm start reads the columns as the first fit did."""
        if self.loss != self._loss:
            raise ParameterError(
                f"warm_start cannot change the fitted trees' loss={self._loss!r}. Fit a clone."
            )
        check_integer("max_iter", self.max_iter, self.n_iter_)
        if not self._is_categorical()[declared_categories(self)].all():
            raise ParameterError(
                "warm_start cannot add to categorical_features a column that the fitted trees "
                "take as numbers. Fit a clone."
            )
        return super()._coded(X)

    def _coded(self, X: Data | CodedTable) -> Rows:
        rows = super()._coded(X)
        return with_means(rows, self._category_means) if self._category_means else rows

    def _examples(
        self, table: Data, X: Rows, y: Data, weights: Data, suffix: str, groups: Data = None
    ) -> Examples:
        n_rows = X.shape[0]
        given = check_weights(weights, n_rows, f"sample_weight{suffix}")
        targets, checked = self._read_targets(y, given, n_rows, f"y{suffix}")
        table = None if self.scoring == "loss" else table
        # A class is weighed down so that it is given up, not so that it is fitted more finely.
        share = 1 / n_rows if given is None else given[given > 0].min() / given.sum()
        lightest = 1.0 if checked is None else float(share * checked.sum())
        examples = Examples(X, targets, checked, table, group_codes(groups, n_rows), lightest)
        return examples if checked is None else examples.take(np.flatnonzero(checked))

    def _split(self, examples: Examples, size: float) -> list[Examples]:
        n_rows = len(examples.y)
        if size == 1:
            raise UnsupportedParameterError("validation_fraction, as a count, must be at least 2.")
        if isinstance(size, int):
            check_integer("validation_fraction, as a count,", size, high=n_rows - 1)
            size = (size - 0.5) / n_rows
        codes = examples.y.astype(np.int32) if self.loss == "log_loss" else None
        rows = np.arange(n_rows)
        parts = hold_out(rows, codes, size, self._seed, examples.groups, examples.weights)
        return [examples.take(part) for part in parts]

    def _constraints_by_position(self) -> dict[str, Any]:
        """The parameters of the constraints, in a form that scikit-learn takes too."""
        return constraints_by_position(self)

    def _scorer(self) -> Function | None:
        if self.scoring == "loss":
            return None
        from brisklearn.metrics import check_scoring

        scorer: Function = check_scoring(self, self.scoring)
        return scorer

    @property
    def is_categorical_(self) -> Array | None:
        """A flag for each column, or None if no column holds categories."""
        check_fitted(self)
        flags = self._is_categorical()
        return flags if flags.any() else None

    @property
    def n_iter_(self) -> int:
        """The number of rounds that were trained."""
        check_fitted(self)
        return len(self._trees) // self.n_trees_per_iteration_

    @property
    def best_iteration_(self) -> int:
        """The number of rounds that predictions use."""
        n_rounds = self.n_iter_
        return n_rounds if self._best_rounds is None else int(self._best_rounds[n_rounds])

    @property
    def feature_importances_(self) -> Array:
        """Each column's share of the variance of the trees' values."""
        check_fitted(self)
        return score_importances(self._ensemble().trees, self._origins, self.n_features_in_)

    @property
    def _origins(self) -> Array:
        """For each column that the trees read, the user's column that it comes from."""
        return np.array([*range(self.n_features_in_), *added_columns(self._category_means)])

    def _from_scores(self, method: str, scores: Array) -> Array:
        """What a method of prediction gives for rows that have these raw scores."""
        twin = copy.copy(self)
        twin._known_scores = (scores, scores)
        found: Array = getattr(twin, method)(scores)
        return found

    def _ensemble(self) -> TreeEnsemble:
        return self._native(self._best_ensemble)

    def _best_ensemble(self) -> TreeEnsemble:
        per_round = self.n_trees_per_iteration_
        trees = self._trees[: self.best_iteration_ * per_round]
        trees = trees or [idle_tree(tree) for tree in self._trees[:per_round]]
        return TreeEnsemble(trees, trees[0].n_features, self._baseline)

    def _raw(self, rows: Rows) -> Array:
        """Of shape (n_samples, n_trees_per_iteration_), also before the first round."""
        if not self._trees:
            return np.tile(self._baseline, (rows.shape[0], 1))
        return self._ensemble().predict(rows, self.n_jobs)

    def _predict(self, X: Data, finish: Callable[[Array], Array]) -> Array:
        """``finish`` of the raw scores."""
        if known := self._known_scores:
            return finish(known[1] if known[0] is X else self._raw(self._coded(X)))
        rows = self._coded(X)
        return self._ensemble().predict_in_blocks(rows, self.n_jobs, finish)

    def _staged(self, X: Data, finish: Callable[[Array], Array]) -> Iterator[Array]:
        rows = self._coded(X)
        every_round = TreeEnsemble(self._trees, rows.shape[1], self._baseline)
        yield from map(finish, every_round.stages(rows, self.n_jobs))
