"""Histogram boosting's parameters, rounds and raw scores."""

import math
from collections.abc import Callable, Iterator
from dataclasses import KW_ONLY, field, replace
from typing import Annotated, Literal, Self

import numpy as np

from brisklearn import _core
from brisklearn._input.groups import group_codes
from brisklearn._input.table import fit_table
from brisklearn._input.targets import check_weights
from brisklearn._meta.early_stopping import NothingToHoldOut, given_rows, hold_out
from brisklearn._runtime.errors import ParameterError, listing
from brisklearn._runtime.fitted import check_fitted, forget
from brisklearn._runtime.memory import require_memory
from brisklearn._runtime.progress import progress_bar
from brisklearn._runtime.seeds import draw_seed
from brisklearn._runtime.stored import State
from brisklearn._runtime.threads import thread_count
from brisklearn._runtime.types import Array, Data
from brisklearn._runtime.valid import (
    LARGEST_INTEGER,
    Count,
    Function,
    NonNegative,
    Positive,
    ProperShare,
    Range,
    Share,
    TwoOrMore,
    Unsupported,
    Values,
    Verbose,
    check_integer,
    check_value,
)
from brisklearn._trees.ensemble import TreeEnsemble, round_scores
from brisklearn._trees.model import TreeModel
from brisklearn._trees.structure import Tree, tree_from
from brisklearn.ensemble._boosting_objective import Objective
from brisklearn.ensemble._boosting_progress import Examples, Tally, Watch
from brisklearn.exceptions import UnsupportedParameterError

_MOST_ROWS_WITHOUT_STOPPING = 10_000
# Targets or class codes as float64, and weights that include those of the classes.
Weighted = tuple[Array, Array | None]


def _weigh_nodes_by_count(state: State) -> None:
    """The weights were sums of second derivatives, and those of the rows are lost."""
    if "_trees" in state:
        state["_trees"] = [
            replace(tree, weighted_n_node_samples=tree.n_node_samples.astype(np.float64))
            for tree in state["_trees"]
        ]


class Boosting(TreeModel):
    """A baseline plus many small trees.

    Parameters
    ----------
    learning_rate
        The share of its correction that each tree makes.
    max_iter
        The most rounds. Each grows one tree, or with three or more classes one per class.
    max_leaf_nodes
        The most leaves of a tree, or None for no limit.
    max_depth
        The most splits between the root and a leaf, or None for no limit.
    min_samples_leaf
        The fewest rows in a leaf.
    l2_regularization
        The penalty on the squares of the leaves' values.
    max_features
        The share of the columns that each node draws to choose among.
    max_bins
        The most bins, or categories, of a column, beside one for missing values.
    categorical_features
        Columns of numbers to treat as categories: their names, their positions, or a flag for each
        column. Columns of text and of categorical types always are.
    early_stopping
        Whether to stop once the score stalls. "auto" does above 10,000 rows, or given ``X_val``.
    scoring
        What early stopping watches: "loss", a scorer or its name, or None for ``score``.
    validation_fraction
        The share or number of rows held out for early stopping, or None to watch the training rows.
    n_iter_no_change
        Early stopping ends the fit once so many rounds have not raised the score.
    tol
        A rise counts only if it is more than this times the size of the score.
    warm_start
        Whether ``fit`` adds rounds to the last fit, up to ``max_iter``.
    monotonic_cst, interaction_cst
        Monotonic and interaction constraints are not supported.

    Attributes
    ----------
    n_iter_ : int
        The number of rounds.
    n_trees_per_iteration_ : int
        1, or with three or more classes their number.
    is_categorical_ : ndarray of shape (n_features,) or None
        Flags the columns that hold categories; None if there is no such column.
    do_early_stopping_ : bool
        Whether the fit watched a score.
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
    max_bins: Annotated[int, Range(2, 255)] = 255
    categorical_features: Literal["from_dtype"] | Values | None = "from_dtype"
    early_stopping: Literal["auto"] | bool = "auto"
    scoring: str | Function | None = "loss"
    validation_fraction: ProperShare | Count | None = 0.1
    n_iter_no_change: Count = 10
    tol: NonNegative = 1e-7
    warm_start: bool = False
    monotonic_cst: Unsupported[Values] | None = None
    interaction_cst: Unsupported[Literal["pairwise", "no_interactions"] | Values] | None = None
    verbose: Verbose = 0

    n_trees_per_iteration_: int = field(init=False)
    classes_: Array = field(init=False)  # of a classifier
    _trees: list[Tree] = field(init=False)

    _upgrades = (_weigh_nodes_by_count,)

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
        """Learn from a table of numbers, text, categories and gaps.

        Early stopping watches ``X_val`` and ``y_val`` if they are given, else a share of ``X``,
        which takes whole ``groups``.
        """
        quantile = getattr(self, "quantile", None) if self.loss == "quantile" else 0.5
        quantile, scorer = check_value("quantile", quantile, ProperShare), self._scorer()
        rows = self._resume(X) if self.warm_start and hasattr(self, "_trees") else self._start(X)
        self._check_category_counts()
        parts = [self._examples(X, rows, y, sample_weight, "", groups)]

        is_worth_watching = len(rows) > _MOST_ROWS_WITHOUT_STOPPING or X_val is not None
        stops = is_worth_watching if self.early_stopping == "auto" else self.early_stopping
        rows_val = given_rows(self._coded, X_val, y_val, sample_weight_val, stops)
        if rows_val is not None:
            parts.append(self._examples(X_val, rows_val, y_val, sample_weight_val, "_val"))
        elif stops and self.validation_fraction is not None:
            try:
                parts = self._split(parts[0], self.validation_fraction)
            except NothingToHoldOut:
                if self.early_stopping != "auto":
                    raise
                stops = False
        self.do_early_stopping_ = stops

        training, n_scores = parts[0], self.n_trees_per_iteration_
        require_memory(
            32.0 * len(rows) * n_scores,
            f"Boosting {n_scores:,} classes on {len(rows):,} rows",
            "If y holds quantities, use the regressor.",
        )
        objective = Objective(self.loss, quantile, training.y, training.weights)
        if not self._trees:
            self._baseline = objective.baseline(training.y, training.weights, n_scores)
        self._add_rounds([Tally(part, self._raw(part.X), objective) for part in parts], scorer)
        return self

    def _start(self, X: Data) -> Array:
        """Drop any earlier fit, and learn the columns."""
        self._loss, self._seed = self.loss, draw_seed(self.random_state)
        self._trees, self.n_trees_per_iteration_ = [], 1
        self.train_score_, self.validation_score_ = np.empty(0), np.empty(0)
        forget(self, "classes_")
        return self._learn_columns(fit_table(self, X), self._declared_categories())

    def _resume(self, X: Data) -> Array:
        """A warm start reads the columns as the first fit did."""
        if self.loss != self._loss:
            raise ParameterError(
                f"warm_start cannot change the fitted trees' loss={self._loss!r}. Fit a clone."
            )
        check_integer("max_iter", self.max_iter, self.n_iter_)
        if not self._is_categorical()[self._declared_categories()].all():
            raise ParameterError(
                "warm_start cannot add to categorical_features a column that the fitted trees "
                "take as numbers. Fit a clone."
            )
        return self._coded(X)

    def _check_category_counts(self) -> None:
        for index, schema in self._schemas.items():
            if schema.categories is not None and len(schema.categories) > self.max_bins:
                names = getattr(self, "feature_names_in_", range(self.n_features_in_))
                raise ValueError(
                    f"Column {names[index]!r} of X has {len(schema.categories):,} categories, and "
                    f"the limit is max_bins={self.max_bins} (255 at most). Merge the rare ones, "
                    "leave the column out, or use a forest."
                )

    def _declared_categories(self) -> list[int]:
        """The positions of the columns that ``categorical_features`` names."""
        given, n_columns = self.categorical_features, self.n_features_in_
        if given is None or isinstance(given, str):
            return []
        items = np.asarray(given)
        if items.ndim == 1 and items.dtype.kind in "OU":
            names = list(getattr(self, "feature_names_in_", ()))
            if unknown := [name for name in items.tolist() if name not in names]:
                raise ParameterError(
                    f"categorical_features names {listing(unknown)}, but X has no such column."
                )
            return [names.index(name) for name in items.tolist()]
        if items.dtype.kind == "b" and items.shape == (n_columns,):
            return [int(index) for index in np.flatnonzero(items)]
        if items.ndim == 1 and items.dtype.kind != "b":
            last = n_columns - 1
            return [check_integer("categorical_features", i, 0, last) for i in items.tolist()]
        raise ParameterError(
            "categorical_features must be 'from_dtype', None, or a list of names, of positions or "
            f"of one flag for each of the {n_columns} columns; got {given!r}."
        )

    def _examples(
        self, table: Data, X: Array, y: Data, weights: Data, suffix: str, groups: Data = None
    ) -> Examples:
        given = check_weights(weights, len(X), f"sample_weight{suffix}")
        targets, checked = self._read_targets(y, given, len(X), f"y{suffix}")
        table = None if self.scoring == "loss" else table
        # A class is weighed down so that it is given up, not so that it is fitted more finely.
        share = 1 / len(X) if given is None else given[given > 0].min() / given.sum()
        lightest = 1.0 if checked is None else float(share * checked.sum())
        examples = Examples(X, targets, checked, table, group_codes(groups, len(X)), lightest)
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

    def _add_rounds(self, tallies: list[Tally], scorer: Function | None) -> None:
        """The first tally has the training rows, and any second the validation rows."""
        fitted, objective = tallies[0], tallies[0].objective
        booster = _core.Booster(
            fitted.examples.X,
            self._is_categorical(),
            fitted.y,
            fitted.weights,
            fitted.scores,
            objective,
            thread_count(self.n_jobs),
            max_leaf_nodes=self.max_leaf_nodes or LARGEST_INTEGER,
            max_depth=self.max_depth or LARGEST_INTEGER,
            min_samples_leaf=self.min_samples_leaf,
            max_features=math.ceil(self.max_features * self.n_features_in_),
            max_bins=self.max_bins,
            l2=objective.scaled_penalty(self.l2_regularization),
            lightest_event=objective.lightest_event(fitted.examples.y, fitted.examples.lightest),
        )
        watch = Watch(self, tallies, booster, scorer) if self.do_early_stopping_ else None
        self._trees = list(self._trees)
        with progress_bar(self.verbose, self.max_iter - self.n_iter_, "boosting", "round") as bar:
            for number in range(self.n_iter_, self.max_iter):
                seed = (self._seed + 2**32 * number) % 2**64
                grown = booster.add_round(self.learning_rate, seed, number)
                trees = [self._users_tree(fields, objective) for fields in grown]
                self._trees += trees
                for tally in tallies[1:]:
                    steps = round_scores(trees, tally.examples.X, self.n_jobs)
                    tally.scores += steps.T / objective.score_unit
                bar.update()
                if watch and watch.stalls():
                    break
        curves = watch.users_curves() if watch else [np.empty(0), np.empty(0)]
        self.train_score_, self.validation_score_ = curves

    def _users_tree(self, fields: dict[str, Array], objective: Objective) -> Tree:
        with np.errstate(over="ignore"):
            fields["value"] *= objective.score_unit
            fields["weighted_n_node_samples"] *= objective.weight_unit
        if not np.isfinite(fields["value"]).all():
            raise ValueError("Boosting diverged. Lower learning_rate, or rescale y.")
        return tree_from(fields, self.n_features_in_)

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
        """The number of rounds."""
        check_fitted(self)
        return len(self._trees) // self.n_trees_per_iteration_

    def _ensemble(self) -> TreeEnsemble:
        return self._native(lambda: TreeEnsemble(self._trees, self.n_features_in_, self._baseline))

    def _raw(self, rows: Array) -> Array:
        """Of shape (n_samples, n_trees_per_iteration_), also before the first round."""
        if not self._trees:
            return np.tile(self._baseline, (len(rows), 1))
        return self._ensemble().predict(rows, self.n_jobs)

    def _predict(self, X: Data, finish: Callable[[Array], Array]) -> Array:
        """``finish`` of the raw scores."""
        known: tuple[Data, Array] | None = vars(self).get("_known_scores")
        if known:
            return finish(known[1] if known[0] is X else self._raw(self._coded(X)))
        rows = self._coded(X)
        return self._ensemble().predict_in_blocks(rows, self.n_jobs, finish)

    def _staged(self, X: Data, finish: Callable[[Array], Array]) -> Iterator[Array]:
        rows = self._coded(X)
        yield from map(finish, self._ensemble().stages(rows, self.n_jobs))
