"""A whole table of any columns as one scaled matrix."""

from dataclasses import KW_ONLY, dataclass, replace
from typing import Self

import numpy as np

from brisklearn._input.column import Column
from brisklearn._input.features import input_names
from brisklearn._input.table import Schema, Table, fit_table, learn_schema, predict_table
from brisklearn._numeric.moments import exact_moments
from brisklearn._numeric.rounding import column_rounding, divisor_for
from brisklearn._runtime.errors import warn
from brisklearn._runtime.stored import State, Versioned, stored_as
from brisklearn._runtime.traits import with_traits
from brisklearn._runtime.types import Array, Data, Output
from brisklearn._runtime.valid import TwoOrMore
from brisklearn.base import BaseEstimator, TransformerMixin
from brisklearn.exceptions import DataWarning
from brisklearn.preprocessing._vocabulary import distinct_names

_DAY = 86_400
_PERIODS = {"year": 365.2425 * _DAY, "week": 7 * _DAY, "day": _DAY}


def _keep_rounding(state: State) -> None:
    state.update(rounding=0.0, is_single=False)


@stored_as("preprocessing._Plan")
@dataclass(frozen=True)
class _Plan(Versioned):
    """How one input column becomes its outputs."""

    _upgrades = (_keep_rounding,)

    schema: Schema
    flags_gaps: bool
    # Of a categorical column: whether the categories that the schema lacks have an output.
    has_other: bool = False
    # Of a quantity: what stands in for a gap, the scaling, and the cycles that a date shows.
    mean: float = 0.0
    origin: float = 0.0
    unit: float = 1.0
    cycles: tuple[str, ...] = ()
    # Of a column that is constant but for its last bits: how far those reach.
    rounding: float = 0.0
    # Values that were float32 stay so, which tells later steps how precise they are.
    is_single: bool = False

    def suffixes(self) -> list[str]:
        if self.schema.categories is None:
            found = ["", *(f"_{cycle}_{wave}" for cycle in self.cycles for wave in ("sin", "cos"))]
        else:
            found = [f"_{category}" for category in self.schema.categories]
        return found + ["_other"] * self.has_other + ["_missing"] * self.flags_gaps

    def width(self) -> int:
        categories = self.schema.categories
        own = 1 + 2 * len(self.cycles) if categories is None else len(categories)
        return own + self.has_other + self.flags_gaps

    def write(self, column: Column, out: Array) -> None:
        """Fill ``out``, which holds zeros."""
        coded = self.schema.code(column, expects_unseen=self.has_other)
        unknown = np.isnan(coded)
        if self.flags_gaps:
            out[:, -1] = column.gaps
        if self.schema.categories is not None:
            out[np.flatnonzero(~unknown), coded[~unknown].astype(np.intp)] = 1
            if self.has_other:
                out[:, len(self.schema.categories)] = unknown & ~column.gaps
            return
        # In halves, since the way from the origin may be longer than any float.
        halves = coded / 2 - self.origin / 2
        halves[unknown] = self.mean / 2 - self.origin / 2
        if self.rounding:
            halves[np.abs(halves) <= self.rounding / 2] = 0
        out[:, 0] = halves / self.unit * 2
        if self.is_single:
            fraction, exponent = np.frexp(out[:, 0])  # A far value keeps float64's range.
            out[:, 0] = np.ldexp(fraction.astype(np.float32), exponent, dtype=np.float64)
        for index, cycle in enumerate(self.cycles):
            angle = coded % _PERIODS[cycle] * (2 * np.pi / _PERIODS[cycle])
            out[:, 1 + 2 * index] = np.nan_to_num(np.sin(angle))
            out[:, 2 + 2 * index] = np.nan_to_num(np.cos(angle))


def _plan(column: Column, max_categories: int) -> _Plan:
    schema = learn_schema(column)
    if schema.categories is None:
        return _plan_quantity(column, schema)
    categories, counts = column.count_categories()
    has_gaps = bool(column.gaps.any())
    if len(categories) <= max_categories:
        return _Plan(schema, has_gaps)
    commonest = np.argsort(-counts, kind="stable")[: max_categories - 1]
    # Among so many, a value seen once is an identifier, which no later row will share.
    kept = np.sort(commonest[counts[commonest] > 1])
    if 2 * counts[kept].sum() < counts.sum():
        warn(
            DataWarning,
            f"{column.title} has {len(categories):,} distinct values in {counts.sum():,} rows, so "
            "most rows share the one output for other values. Leave it out if it is an identifier "
            "or free text; otherwise raise max_categories.",
        )
    return _Plan(replace(schema, categories=categories[kept]), has_gaps, has_other=True)


def _plan_quantity(column: Column, schema: Schema) -> _Plan:
    if column.kind == "empty":
        return _Plan(schema, flags_gaps=False)
    numbers = column.numbers()
    moments = exact_moments(numbers[:, np.newaxis])
    plan = _Plan(schema, bool(column.gaps.any()), mean=float(moments.mean[0]))
    if column.kind == "boolean":
        return plan
    # The column's own type tells how it was rounded; integers and times were not.
    if (values := column.values()).dtype.kind == "f":
        rounding = column_rounding(values[:, np.newaxis], moments.mean, moments.deviation).item()
        if rounding:
            return replace(plan, origin=plan.mean, rounding=rounding)
    unit = divisor_for(moments.deviation, moments.mean).item()
    plan = replace(plan, origin=plan.mean, unit=unit, is_single=values.dtype == np.float32)
    if column.kind != "date":
        return plan
    seconds = numbers[~column.gaps]
    cycles = tuple(
        cycle
        for cycle, period in _PERIODS.items()
        if np.ptp(seconds) >= period and np.ptp(seconds % period) > 0
    )
    return replace(plan, cycles=cycles)


class TableEncoder(TransformerMixin, BaseEstimator):
    """Turn a table of numbers, text, categories, booleans, dates and gaps into a scaled matrix.

    Numbers and durations are standardised. Booleans are 0 or 1. Text and categories are one-hot.
    Dates give a standardised time, and a sine and a cosine for each of the year, the week and the
    day that the data covers. A gap becomes the mean, or no category, and is flagged in an output
    ``name_missing`` if ``fit`` saw gaps in that column.

    Parameters
    ----------
    max_categories
        The most outputs for the categories of one column. With more categories than that, the
        commonest keep their own, and the rest, unseen ones included, share ``name_other``.

    Attributes
    ----------
    kinds_ : list of str
        What each input column was taken for: "number", "boolean", "date", "duration", "text",
        "category", or "empty" if it held only gaps, in which case its one output is always 0.
    n_features_in_, feature_names_in_

    Examples
    --------
    >>> rows = [[20, "red"], [40, "blue"], [None, "red"]]
    >>> encoder = TableEncoder().fit(rows)
    >>> encoder.get_feature_names_out(["age", "colour"]).tolist()
    ['age', 'age_missing', 'colour_blue', 'colour_red']
    >>> encoder.transform(rows).tolist()
    [[-1.0, 0.0, 0.0, 1.0], [1.0, 0.0, 1.0, 0.0], [0.0, 1.0, 0.0, 1.0]]
    """

    _: KW_ONLY
    max_categories: TwoOrMore = 32

    def fit(self, X: Data, y: Data = None) -> Self:
        """Learn the kind, the scale and the categories of each column of ``X``."""
        self._learn(X)
        return self

    def fit_transform(self, X: Data, y: Data = None) -> Output:  # type: ignore[override]
        """Fit, and encode the same rows."""
        return self._encode(self._learn(X))

    def transform(self, X: Data) -> Output:
        """A finite float64 matrix of shape (n_samples, n_output_features)."""
        return self._encode(predict_table(self, X))

    def get_feature_names_out(self, input_features: Data = None) -> Array:
        """The names of the output columns, each of which starts with its input's name."""
        names = input_names(self, input_features)
        return distinct_names(
            f"{name}{suffix}"
            for name, plan in zip(names, self._plans, strict=True)
            for suffix in plan.suffixes()
        )

    def _learn(self, X: Data) -> Table:
        columns = fit_table(self, X)
        self._plans = [_plan(column, self.max_categories) for column in columns]
        self.kinds_ = [plan.schema.kind for plan in self._plans]
        return columns

    def _encode(self, columns: Table) -> Array:
        ends = np.cumsum([plan.width() for plan in self._plans])
        matrix = np.zeros((columns.shape[0], ends[-1]))
        with np.errstate(over="raise"):
            for plan, column, end in zip(self._plans, columns, ends.tolist(), strict=True):
                try:
                    plan.write(column, matrix[:, end - plan.width() : end])
                except FloatingPointError:
                    raise ValueError(
                        f"{column.title} gives values beyond the range of float64 once scaled. "
                        "Drop the rows that lie that far out."
                    ) from None
        return matrix

    _traits = with_traits(allow_nan=True, categorical=True)
