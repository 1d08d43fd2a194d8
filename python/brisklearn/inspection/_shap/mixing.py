"""Rows that take some columns from a row of X, and the others from a row of the background."""

import sys
from typing import Any

import numpy as np

from brisklearn._input.frames import as_frame, is_sparse, read_frame
from brisklearn._runtime.types import Array, Data, Output
from brisklearn.inspection._shap.columns import cells_in


class Mixer:
    """Of arrays."""

    def __init__(self, own: Any, others: Any) -> None:
        self.own, self.others = own, others

    @property
    def cells_per_row(self) -> int:
        return int(self.own.shape[1])

    def differences(self, rows: slice, other: int) -> tuple[Array, ...]:
        """The rows, counted from the first of these, and the columns of the cells that differ."""
        ours, theirs = self.own[rows], self.others[other]
        return np.nonzero((ours != theirs) & ((ours == ours) | (theirs == theirs)))

    def mixed(self, rows: Array, other: int, ranks: Array, limits: Array) -> Output:
        """Each of ``rows`` keeps the columns whose rank is at most its limit."""
        return np.where(ranks <= limits[:, np.newaxis], self.own[rows], self.others[other])


class _SparseMixer(Mixer):
    @property
    def cells_per_row(self) -> int:
        return 1 + sum(4 * each.nnz // each.shape[0] for each in (self.own, self.others))

    def differences(self, rows: slice, other: int) -> tuple[Array, ...]:
        ours = self.own[rows]
        return tuple((ours != self.others[np.full(ours.shape[0], other)]).nonzero())

    def mixed(self, rows: Array, other: int, ranks: Array, limits: Array) -> Output:
        ours, theirs = self.own[rows], self.others[np.full(len(rows), other)]
        for part, is_own in (ours, True), (theirs, False):
            is_known = ranks[part.indices] <= np.repeat(limits, np.diff(part.indptr))
            part.data[is_known != is_own] = 0
        return ours + theirs


class _RecordMixer(Mixer):
    def __init__(self, own: Any, others: Any, labels: list[Any]) -> None:
        super().__init__(own, others)
        self._labels = labels

    def mixed(self, rows: Array, other: int, ranks: Array, limits: Array) -> Output:
        cells = super().mixed(rows, other, ranks, limits).tolist()
        return [dict(zip(self._labels, row, strict=True)) for row in cells]


class _FrameMixer(Mixer):
    """Takes from one DataFrame of both, so that every column keeps its type."""

    def __init__(self, own: Any, others: Any, both: Any) -> None:
        super().__init__(own, others)
        self._both = both

    def mixed(self, rows: Array, other: int, ranks: Array, limits: Array) -> Output:
        import narwhals as nw

        places = np.where(ranks[:, np.newaxis] <= limits, rows, len(self.own) + other)
        if self._both.implementation.is_pandas():
            pairs = zip(self._both.to_native().items(), places, strict=True)
            columns = {label: column.array.take(own) for (label, column), own in pairs}
            return sys.modules["pandas"].DataFrame(columns, copy=False)
        pairs = zip(self._both.iter_columns(), places, strict=True)
        return nw.from_dict({column.name: column[own] for column, own in pairs}).to_native()


def mixer_for(X: Data, background: Data) -> Mixer:
    own, others = cells_in(X), cells_in(background, "background")
    if is_sparse(own):
        return _SparseMixer(own, type(own)(others))
    others = others.toarray() if is_sparse(others) else others
    if (frame := read_frame(X)) is None:
        return Mixer(own, others)
    if (both := _joined(X, background)) is None:
        return _RecordMixer(own, others, frame.labels)
    return _FrameMixer(own, others, both)


def _joined(X: Any, background: Any) -> Any:
    """One DataFrame of both, or None if they are not of one library."""
    import narwhals as nw

    if (ours := as_frame(X)) is None:
        return None
    theirs = as_frame(background)
    if theirs is None or theirs.implementation != ours.implementation:
        return None
    if ours.implementation.is_pandas():
        parts = [X, background.set_axis(X.columns, axis=1)]
        return nw.from_native(sys.modules["pandas"].concat(parts, ignore_index=True))
    return nw.concat([ours, theirs]) if ours.schema == theirs.schema else None
