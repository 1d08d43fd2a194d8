"""A member's draw of rows and columns, and its fit on them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

import numpy as np

from brisklearn import _core
from brisklearn._input.frames import as_frame
from brisklearn._input.gaps import are_missing
from brisklearn._input.groups import group_codes
from brisklearn._input.targets import labels_judged
from brisklearn._meta.routing import accepts_weights, fit_weighted, uses_groups
from brisklearn._runtime.stored import stored_as
from brisklearn._runtime.types import Array, Data, Predictor
from brisklearn._trees.model import CodedTable
from brisklearn._trees.targets import Targets, flat_if_single
from brisklearn.base import BaseEstimator, is_classifier
from brisklearn.dummy import DummyClassifier
from brisklearn.ensemble._members import MemberInput, rows_of


@stored_as("ensemble.RowDraw")
@dataclass(frozen=True, eq=False)
class RowDraw:
    """One member's rows, as the recipe that finds them again."""

    n_rows: int
    weights: Array | None
    size: int
    replaces: bool
    seed: int

    def counts(self) -> Array:
        """How often each row is drawn."""
        if self.replaces:
            return _core.Bootstrap(self.n_rows, self.weights, self.size).counts(self.seed)
        pool = np.arange(self.n_rows) if self.weights is None else np.flatnonzero(self.weights)
        # Unlike a Generator's, this stream is the same in every version of NumPy.
        drawn = np.random.RandomState(self.seed).permutation(pool)[: self.size]
        return np.bincount(drawn, minlength=self.n_rows)


def draw_columns(rng: np.random.Generator, n_columns: int, size: int, replaces: bool) -> Array:
    """The distinct columns in their order, and then any repeats."""
    distinct, counts = np.unique(rng.choice(n_columns, size, replaces), return_counts=True)
    return np.append(distinct, np.repeat(distinct, counts - 1))


def columns_of(X: MemberInput, columns: Array, n_columns: int) -> MemberInput:
    if np.array_equal(columns, np.arange(n_columns)):
        return X
    if isinstance(X, CodedTable):
        return X.take_columns(columns)
    frame = as_frame(X)
    if frame is None and not isinstance(X, list):
        return X[:, columns]
    # A DataFrame cannot hold two columns of one name.
    uses = Counter(columns.tolist())
    if frame is None:
        # Records, where no library is installed. Each member picks its own keys.
        keys = list(X[0])
        copies = {f"{keys[c]} (copy {n})": keys[c] for c in uses for n in range(1, uses[c])}
        return [record | {copy: record[key] for copy, key in copies.items()} for record in X]
    repeats = [
        frame.get_column(frame.columns[column]).alias(f"{frame.columns[column]} (copy {copy})")
        for column, count in uses.items()
        for copy in range(1, count)
    ]
    return frame[:, list(uses)].with_columns(repeats).to_native()


@dataclass(frozen=True)
class TrainingSet:
    """All the rows, from which each member gets a draw that may lack a class or repeat a row."""

    X: MemberInput
    y: Array
    groups: Array | None
    kinds: list[Array]  # sets of rows of which a draw needs one, to show what its columns hold

    @classmethod
    def of(cls, X: MemberInput, targets: Targets, groups: Data) -> TrainingSet:
        classes, values = targets.classes, targets.values
        y = flat_if_single(values) if classes is None else classes[values]
        return cls(X, y, group_codes(groups, len(y)), _rows_by_kind(X))

    def fit_on_draw(
        self, member: Predictor, draw: RowDraw, columns: Array, n_columns: int
    ) -> Predictor:
        data, counts = replace(self, X=columns_of(self.X, columns, n_columns)), draw.counts()
        # The rows that this adds have no weight, if the member takes weights.
        shown = self._with_every_kind(counts)
        rows, weights = np.flatnonzero(shown), counts.astype(np.float64)
        if not draw.replaces and draw.weights is not None:
            return data._fit_on_rows(member, rows, (weights * draw.weights)[rows])
        if accepts_weights(member) and (draw.replaces or len(rows) > draw.size):
            return data._fit_on_rows(member, rows, weights[rows])
        if draw.replaces:
            return data._fit_on_copies(member, shown)
        return data._fit_on_rows(member, rows, None)

    def fit_by_weights(self, member: Any, weights: Array, rng: np.random.Generator) -> Predictor:
        """A classifier fitted with weights that sum to 1, or else on rows drawn by them."""
        if not accepts_weights(member):
            n_rows = len(weights)
            counts = np.bincount(rng.choice(n_rows, n_rows, p=weights), minlength=n_rows)
            return self._fit_on_copies(member, self._with_every_kind(counts))
        suited = member if weights.all() else self._suited(member, np.flatnonzero(weights))
        with labels_judged():
            return fit_weighted(suited, self.X, self.y, weights, groups=self.groups)

    def _with_every_kind(self, counts: Array) -> Array:
        """How often each row is drawn, with one more row of each kind that the draw lacks."""
        completed = counts.copy()
        completed[[rows[0] for rows in self.kinds if not counts[rows].any()]] = 1
        return completed

    def _fit_on_rows(self, member: Predictor, rows: Array, weights: Array | None) -> Predictor:
        """The member fitted on some rows, with a weight for each of those if any."""
        if is_classifier(member):
            member = self._suited(member, rows if weights is None else rows[weights > 0])
        groups = None if self.groups is None else self.groups[rows]
        X, y = rows_of(self.X, rows), self.y[rows]
        try:
            with labels_judged():
                return fit_weighted(member, X, y, weights, groups=groups)
        except ValueError as error:
            if "at row" in str(error):
                error.add_note("That row number counts within the rows drawn for one estimator.")
            raise

    def _fit_on_copies(self, member: Predictor, counts: Array) -> Predictor:
        """The member fitted on so many copies of each row, which no split inside it may part."""
        rows = np.arange(len(counts))
        copies = np.flatnonzero(counts) if _splits_blindly(member) else np.repeat(rows, counts)
        is_repeated = len(copies) > np.count_nonzero(counts)
        groups = rows if self.groups is None and is_repeated else self.groups
        return replace(self, groups=groups)._fit_on_rows(member, copies, None)

    def _suited(self, member: Predictor, rows: Array) -> Predictor:
        """The classifier, or what takes its place, for rows that may lack some classes."""
        X, y, drawn = self.X, self.y, self.y[rows]
        # Many classifiers refuse a single class, and all the others would predict it.
        if not isinstance(X, CodedTable) and (drawn == drawn[0]).all() and (y != drawn[0]).any():
            return DummyClassifier()
        for key, by_label in member.get_params().items():
            if key.rpartition("__")[2] == "class_weight" and isinstance(by_label, Mapping):
                present = set(drawn.tolist())
                if absent := set(y.tolist()) - present:
                    kept = {label: by_label[label] for label in by_label if label not in absent}
                    has_weight = any(kept.get(label, 1) for label in present)
                    member.set_params(**{key: kept if has_weight else None})
        return member


def _splits_blindly(member: Predictor) -> bool:
    """Whether some ``cv`` in it takes no notice of groups."""
    parameters = member.get_params()
    for key, cv in parameters.items():
        owner, _, name = key.rpartition("__")
        if name == "cv" and not uses_groups(cv):
            is_ours = isinstance(parameters.get(owner, member), BaseEstimator)
            if not (is_ours and (cv is None or isinstance(cv, Integral))):
                return True
    return False


def _rows_by_kind(X: Any) -> list[Array]:
    """For each column that mixes words with other values, the rows of each of the two."""
    if isinstance(X, np.ndarray):
        columns = list(X.T) if X.dtype == object and X.ndim == 2 else []
    elif hasattr(X, "select_dtypes"):  # Of the frames, only pandas' mix kinds in a column.
        columns = [X.iloc[:, i].to_numpy() for i, kind in enumerate(X.dtypes) if kind == np.object_]
    else:
        return []
    found = []
    for cells in columns:
        types = set(map(type, cells))
        if str in types and len(types) > 1:
            is_word = np.frompyfunc(type, 1, 1)(cells) == np.array(str)
            others = np.flatnonzero(~is_word & ~are_missing(cells))
            found += [np.flatnonzero(is_word), others] if len(others) else []
    return found
