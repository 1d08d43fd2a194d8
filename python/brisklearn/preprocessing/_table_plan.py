"""What ``TableEncoder`` learns of each column. cpp/table/table_outputs.cpp follows these plans."""

from dataclasses import dataclass, replace

import numpy as np

from brisklearn._input.column import Column
from brisklearn._input.numbers import as_floats
from brisklearn._input.table import NumericTable, Schema, Table, learn_schema
from brisklearn._numeric.cycles import PERIODS, cycles_shown
from brisklearn._numeric.rounding import divisor_for
from brisklearn._numeric.summary import rounding_of, summarize
from brisklearn._runtime.errors import warn
from brisklearn._runtime.stored import State, Versioned, stored_as
from brisklearn._runtime.types import Array
from brisklearn.exceptions import DataWarning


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

    @property
    def periods(self) -> list[float]:
        return [PERIODS[cycle] for cycle in self.cycles]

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


def learn_plans(table: Table, max_categories: int) -> list[_Plan]:
    if isinstance(table, NumericTable):
        schemas = [Schema("number")] * len(table)
        # Only the widest integers can fall together as floats, which as_floats points out.
        matrix = as_floats(table.matrix, "X") if table.matrix.itemsize == 8 else table.matrix
        return _quantity_plans(table, np.arange(len(table)), matrix, schemas)
    schemas = list(map(learn_schema, table))
    positions = np.flatnonzero([schema.categories is None for schema in schemas])
    numbers = np.empty((len(positions), table.shape[0]))
    for row, column in zip(numbers, map(table.column, positions.tolist()), strict=True):
        row[:] = np.nan if column.kind == "empty" else column.numbers()
    plans = iter(_quantity_plans(table, positions, numbers.T, [schemas[i] for i in positions]))
    return [
        next(plans) if schema.categories is None else _category_plan(column, schema, max_categories)
        for column, schema in zip(table, schemas, strict=True)
    ]


def _category_plan(column: Column, schema: Schema, max_categories: int) -> _Plan:
    has_gaps = bool(column.gaps.any())
    if schema.categories is not None and len(schema.categories) <= max_categories:
        return _Plan(schema, has_gaps)
    categories, counts = column.count_categories()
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
    return _Plan(Schema(schema.kind, categories[kept]), has_gaps, has_other=True)


def _quantity_plans(
    table: Table, positions: Array, matrix: Array, schemas: list[Schema]
) -> list[_Plan]:
    """For the table's columns at ``positions``, whose numbers are those of ``matrix``."""
    counts, means, deviations, lows, highs = summarize(matrix)
    is_single = np.zeros(len(table), bool)
    is_single[table.float32_positions()] = True
    is_single = is_single[positions]
    roundings = rounding_of(lows, highs, is_single)
    for index in np.flatnonzero(roundings).tolist():
        # The column's own type tells how it was rounded; integers and times were not.
        roundings[index] *= table.column(positions[index]).entries.dtype.kind == "f"
    units = np.where(roundings > 0, 1.0, divisor_for(deviations, means))
    facts = (counts, means, units, roundings, is_single & (roundings == 0))
    plans = []
    for index, (schema, count, mean, unit, rounding, single) in enumerate(
        zip(schemas, *(each.tolist() for each in facts), strict=True)
    ):
        has_gaps = count < len(matrix)
        if count == 0:
            plan = _Plan(Schema("empty"), flags_gaps=False)
        elif schema.kind == "boolean":
            plan = _Plan(schema, has_gaps, mean=mean)
        else:
            plan = _Plan(schema, has_gaps, False, mean, mean, unit, (), rounding, single)
        if schema.kind == "date":
            plan = replace(plan, cycles=cycles_shown(matrix[:, index]))
        plans.append(plan)
    return plans
