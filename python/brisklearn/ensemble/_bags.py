"""One member's draw of rows and columns, and its fit on them."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np

from brisklearn import _core
from brisklearn._input.frames import as_frame
from brisklearn._meta.routing import accepts_weights
from brisklearn._runtime.stored import stored_as
from brisklearn._runtime.types import Array, Predictor
from brisklearn._trees.model import CodedTable
from brisklearn.ensemble._members import MemberInput, TrainingSet
from brisklearn.ensemble._mixed_columns import with_every_kind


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

    def rows(self) -> Array:
        return np.repeat(np.arange(self.n_rows), self.counts())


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
    if frame is None:
        return X[:, columns]
    # A DataFrame cannot hold two columns of one name.
    uses = Counter(columns.tolist())
    repeats = [
        frame.get_column(frame.columns[column]).alias(f"{frame.columns[column]} (copy {copy})")
        for column, count in uses.items()
        for copy in range(1, count)
    ]
    return frame[:, list(uses)].with_columns(repeats).to_native()


def fit_on_draw(
    member: Predictor,
    data: TrainingSet,
    draw: RowDraw,
    columns: Array,
    n_columns: int,
    kinds: list[Array],
) -> Predictor:
    data = replace(data, X=columns_of(data.X, columns, n_columns))
    counts = draw.counts()
    # These show the member what its columns hold, and have no weight if it takes weights.
    shown = with_every_kind(counts, kinds)
    rows, weights = np.flatnonzero(shown), counts.astype(np.float64)
    if not draw.replaces and draw.weights is not None:
        return data.fit_on_rows(member, rows, (weights * draw.weights)[rows])
    if accepts_weights(member) and (draw.replaces or len(rows) > draw.size):
        return data.fit_on_rows(member, rows, weights[rows])
    if draw.replaces:
        return data.fit_on_copies(member, shown)
    return data.fit_on_rows(member, rows, None)
