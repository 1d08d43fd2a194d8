"""A whole table of any columns as one scaled matrix."""

from dataclasses import KW_ONLY
from importlib.util import find_spec
from typing import Any, Self, cast

import numpy as np

from brisklearn import _core
from brisklearn._input.features import input_names
from brisklearn._input.frames import as_frame
from brisklearn._input.numbers import check_matrix
from brisklearn._input.table import (
    Lookups,
    NumericTable,
    Table,
    coded_matrix,
    fit_table,
    lookups_of,
    predict_table,
)
from brisklearn._numeric.columnwise import threads_for
from brisklearn._runtime.stored import State
from brisklearn._runtime.traits import with_traits
from brisklearn._runtime.types import Array, Data, Output
from brisklearn._runtime.valid import TwoOrMore
from brisklearn.base import BaseEstimator, TransformerMixin
from brisklearn.preprocessing._table_decoding import as_matrix, as_table, decode

# Pickles of version 0.1 look for _Plan in this module.
from brisklearn.preprocessing._table_plan import _Plan, learn_plans
from brisklearn.preprocessing._vocabulary import distinct_names

_LIBRARIES = ("pandas", "polars", "pyarrow")


def _add_unknown_library(state: State) -> None:
    if "_plans" in state:
        state["_library"] = None


class TableEncoder(TransformerMixin, BaseEstimator):
    """Turn a table of numbers, text, categories, booleans and dates into a scaled matrix.

    Numbers and durations are standardised. Booleans are 0 or 1. Text and categories are one-hot.
    Dates give a standardised time, and a sine and a cosine for each of the year, the week and the
    day that the data covers. A missing value becomes the mean, or no category, and is flagged in an
    output ``name_missing`` if ``fit`` saw missing values in that column.

    Parameters
    ----------
    max_categories
        The most outputs for the categories of one column. With more categories than that, the
        commonest keep their own, and the rest, unseen ones included, share ``name_other``.

    Attributes
    ----------
    kinds_ : list of str
        What each input column was taken for: "number", "boolean", "date", "duration", "text",
        "category", or "empty" if all its values were missing, in which case its one output is
        always 0.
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

    _upgrades = (_add_unknown_library,)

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

    def inverse_transform(self, X: Data) -> Output:
        """Encoded rows, or means of them such as k-means centres, in the columns and units of fit.

        The result is a DataFrame if ``fit`` had one, or ``set_output`` asks for one. Otherwise it
        is an array, of objects unless all columns are numbers.

        A column of categories gives the one with the largest output, and a boolean is true from
        0.5. A value is missing if its ``name_missing`` output is above 0.5, or the largest among
        categories. What ``transform`` did not keep cannot come back: rare and unseen categories
        are missing, and a missing number in a column without ``name_missing`` is the mean.
        """
        outputs = self._read_outputs(X)
        labels = vars(self).get("_column_numbers", input_names(self)).tolist()
        blocks = np.split(outputs, np.cumsum([plan.width() for plan in self._plans])[:-1], axis=1)
        columns = list(map(decode, self._plans, blocks, labels))
        container = vars(self).get("_output_container")
        library = container if container in _LIBRARIES else self._library
        if library not in _LIBRARIES or not find_spec(library):
            return as_matrix(columns)
        zoned = [i for i, is_zoned in vars(self).get("_zoned_dates", {}).items() if is_zoned]
        zoned = [index for index in zoned if self.kinds_[index] == "date"]
        table = as_table(columns, labels, zoned, library)
        if library == "pandas" and hasattr(X, "iloc"):
            table.index = cast(Any, X).index
        return table

    def _read_outputs(self, X: Data) -> Array:
        names = self.get_feature_names_out().tolist()
        if (frame := as_frame(X)) is not None and set(frame.columns) == set(names):
            X = frame[:, names].to_native()
        outputs = check_matrix(X, dtype=np.float64)
        if outputs.shape[1] != len(names):
            raise ValueError(
                f"X must have the {len(names)} columns of transform, got shape {outputs.shape}."
            )
        return outputs

    def get_feature_names_out(self, input_features: Data = None) -> Array:
        """The names of the output columns, each of which starts with its input's name."""
        names = input_names(self, input_features)
        return distinct_names(
            f"{name}{suffix}"
            for name, plan in zip(names, self._plans, strict=True)
            for suffix in plan.suffixes()
        )

    def _learn(self, X: Data) -> Table:
        table = fit_table(self, X)
        self._plans: list[_Plan] = learn_plans(table, self.max_categories)
        self.kinds_ = [plan.schema.kind for plan in self._plans]
        frame = as_frame(X)
        self._library = None if frame is None else str(frame.implementation)
        return table

    def _encode(self, table: Table) -> Array:
        plan, lookups = self._native(self._prepare)
        coded = self._coded(table, lookups)
        matrix, overflow = plan.outputs(coded, threads_for(2 * coded.size))
        if overflow >= 0:
            raise ValueError(
                f"{table.column(overflow).title} gives values beyond the range of float64 once "
                "scaled. Drop the rows that lie that far out."
            )
        return matrix

    def _prepare(self) -> tuple[_core.TablePlan, Lookups]:
        return _core.TablePlan(self._plans), lookups_of([plan.schema for plan in self._plans])

    def _coded(self, table: Table, lookups: Lookups) -> Array:
        """As ``coded_matrix``, but with -1 for an unseen category, which is no gap."""
        if isinstance(table, NumericTable) and set(self.kinds_) <= {"number", "boolean", "empty"}:
            return coded_matrix(table, [plan.schema for plan in self._plans])
        if table.is_short():
            coded, left = table.code_plainly(lookups)
        else:
            coded, left = np.empty(table.shape, order="F"), list(range(len(table)))
        for index in left:
            plan, column = self._plans[index], table.column(index)
            codes = plan.schema.code(column, expects_unseen=plan.has_other)
            if plan.schema.categories is not None and (plan.has_other or plan.flags_gaps):
                codes = np.where(np.isnan(codes) & ~column.gaps, -1, codes)
            coded[:, index] = codes
        return np.ascontiguousarray(coded)

    _traits = with_traits(allow_nan=True, categorical=True)
