"""A matrix whose rows lie in blocks elsewhere, for the solvers that serve rows in memory."""

import functools
import itertools
import uuid
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from brisklearn._numeric.columnwise import column_range
from brisklearn._numeric.design import triangular_factor
from brisklearn._numeric.moments import Moments, centres_and_variances
from brisklearn._numeric.spread import Block, SpreadTable
from brisklearn._runtime.threads import single_threaded_blas
from brisklearn._runtime.types import Array
from brisklearn.linear_model._columns import sample_of


class Part(NamedTuple):
    """A block's rows of positive weight. ``start`` is the block's first row in the table."""

    X: Array
    y: Any
    weights: Array | None
    start: int
    threads: int

    def weights_times(self, factor: float) -> Array:
        return np.full(len(self.X), factor) if self.weights is None else self.weights * factor


Change = Callable[[Part], Part]


class Columns(NamedTuple):
    """The weighted moments of some columns, and two rows of their least and greatest values."""

    moments: Moments
    extremes: Array

    @staticmethod
    def of(values: Array, part: Part, name: str) -> "Columns":
        means, variances = centres_and_variances(values, part.weights, part.threads, name=name)
        total = np.full(
            len(means), float(len(values) if part.weights is None else part.weights.sum())
        )
        return Columns(Moments(total, means, np.sqrt(variances)), np.array(column_range(values)))

    @staticmethod
    def merge(parts: Sequence["Columns"]) -> "Columns":
        moments, extremes = zip(*parts, strict=True)
        ends = np.array(column_range(np.concatenate(extremes)))
        return Columns(functools.reduce(Moments.merged, moments), ends)

    def centres_and_variances(self, is_centred: bool) -> tuple[Array, Array]:
        means, variances = self.moments.mean, self.moments.variance
        return (means, variances) if is_centred else (np.zeros_like(means), variances + means**2)


class _Survey(NamedTuple):
    of_rows: Columns
    of_targets: Columns
    # By each block's start, its number of rows.
    sizes: dict[int, int]
    least_weight: float
    squared_weights: float
    is_weighted: bool
    # The rows of ``sample_rows``, if no row lacks weight.
    sample: Array


def _survey(part: Part, positions: Array) -> _Survey:
    weights = np.ones(1) if part.weights is None else part.weights
    return _Survey(
        Columns.of(part.X, part, "X"),
        Columns.of(np.asarray(part.y, np.float64).reshape(len(part.X), -1), part, "y"),
        {part.start: len(part.X)},
        float(weights.min()),
        len(part.X) if part.weights is None else float(weights @ weights),
        part.weights is not None,
        _rows_at(part, positions, {part.start: part.start}),
    )


def _merge_surveys(parts: Sequence[_Survey]) -> _Survey:
    rows, targets, sizes, least, squares, are_weighted, samples = zip(*parts, strict=True)
    return _Survey(
        Columns.merge(rows),
        Columns.merge(targets),
        united(sizes),
        min(least),
        sum(squares),
        any(are_weighted),
        np.concatenate(samples),
    )


def _own(part: Part, positions: Array, firsts: dict[int, int]) -> Array:
    own = positions - firsts[part.start]
    return own[(own >= 0) & (own < len(part.X))]


def _rows_at(part: Part, positions: Array, firsts: dict[int, int]) -> Array:
    return part.X[_own(part, positions, firsts)]


def _weights_at(part: Part, positions: Array, firsts: dict[int, int]) -> Array:
    return part.weights_times(1)[_own(part, positions, firsts)]


def united(parts: Sequence[dict[int, Any]]) -> dict[int, Any]:
    return {start: value for part in parts for start, value in part.items()}


def added(parts: Sequence[Any]) -> Any:
    """The sum of arrays or numbers, or of tuples of them."""
    if isinstance(parts[0], tuple):
        return tuple(map(added, zip(*parts, strict=True)))
    return sum(parts[1:], parts[0])


def stacked(triangles: Sequence[Array]) -> Array:
    """The R of a QR factorisation, from those of runs of the rows."""
    rows = np.concatenate(triangles)
    with single_threaded_blas():
        return triangular_factor(rows, np.zeros(rows.shape[1]), np.ones(rows.shape[1]), None)


def _counted(part: Part) -> Part:
    if part.weights is None or part.weights.all():
        return part
    rows = np.flatnonzero(part.weights)
    return part._replace(X=part.X[rows], y=part.y[rows], weights=part.weights[rows])


def _on_part(
    block: Block, name: str, changes: tuple[Change, ...], work: Callable[..., Any], *arguments: Any
) -> list[Any]:
    """A list of the summary, which is empty if no row has weight."""
    known, part = block.cache.pop("part", (None, None))
    with single_threaded_blas():
        if known != name:
            part = _counted(
                Part(block.rows, block.targets, block.weights, block.start, block.threads)
            )
            for change in changes:
                part = _counted(change(part)) if len(part.X) else part
        block.cache["part"] = name, part
        return [work(part, *arguments)] if len(part.X) else []


def _merge_any(merge: Callable[[Any], Any], parts: Sequence[list[Any]]) -> list[Any]:
    found = list(itertools.chain(*parts))
    return [merge(found)] if found else []


class SpreadRows:
    """The rows of positive weight, after ``changes`` to each part.

    It stands in for X where only its shape or a few of its rows matter. Any other use fails.
    """

    def __init__(self, table: SpreadTable, *changes: Change) -> None:
        self.table, self._changes, self._name = table, changes, uuid.uuid4().hex
        self._sampled = np.unique(sample_of(table.n_rows))
        n_values = (10 + len(self._sampled)) * table.n_columns
        survey: _Survey = self.reduced(_survey, _merge_surveys, self._sampled, n_values=n_values)
        self.columns, self.targets = survey.of_rows, survey.of_targets
        self.is_weighted = survey.is_weighted
        *firsts, n_rows = itertools.accumulate(survey.sizes.values(), initial=0)
        self._firsts = dict(zip(survey.sizes, firsts, strict=True))
        self._sample = survey.sample if n_rows == table.n_rows else None
        self.shape, self.dtype = (n_rows, survey.sample.shape[1]), survey.sample.dtype
        self.size, self.total = n_rows * self.shape[1], float(self.columns.moments.weight[0])
        self.least_weight, self.squared_weights = survey.least_weight, survey.squared_weights

    def changed(self, change: Change) -> "SpreadRows":
        return SpreadRows(self.table, *self._changes, change)

    def reduced(
        self,
        work: Callable[..., Any],
        merge: Callable[[Any], Any],
        *arguments: Any,
        n_values: float,
    ) -> Any:
        """One pass: ``work(part, *arguments)``, of about ``n_values`` numbers, for each; merged."""
        merge_any = functools.partial(_merge_any, merge)
        task = self._name, self._changes, work, *arguments
        return self.table.summarize("linear", _on_part, merge_any, *task, n_values=n_values)[0]

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, rows: int | slice | Array) -> Array:
        wanted = np.arange(*rows.indices(len(self))) if isinstance(rows, slice) else rows
        positions, order = np.unique(wanted, return_inverse=True)
        if self._sample is None or not np.array_equal(positions, self._sampled):
            found = self._fetched(_rows_at, positions, self.shape[1])
            if not np.array_equal(positions, np.unique(sample_of(len(self)))):
                return found[order]
            self._sampled, self._sample = positions, found
        return self._sample[order]

    def __array__(self, *options: Any, **named: Any) -> Array:
        raise TypeError("These rows are not in memory.")

    def weights_at(self, positions: Array) -> Array:
        """At these sorted positions."""
        return self._fetched(_weights_at, positions, 1)

    def _fetched(self, take: Callable[..., Array], positions: Array, width: int) -> Array:
        n_values = len(positions) * width / len(self._firsts)
        found: Array = self.reduced(
            take, np.concatenate, positions, self._firsts, n_values=n_values
        )
        return found

    def witnesses(self) -> Array:
        """A few rows that have the range and the rounding of all."""
        return np.vstack([self.columns.extremes, self[sample_of(len(self))]]).astype(self.dtype)
