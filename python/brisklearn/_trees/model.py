"""What all models made of trees share: they take a table as it is."""

from collections import Counter
from collections.abc import Collection
from dataclasses import KW_ONLY, dataclass, field
from typing import Annotated, Any, Self

import numpy as np

from brisklearn._input.column import Column
from brisklearn._input.features import check_column_count, fit_matrix, match_columns, predict_matrix
from brisklearn._input.frames import is_sparse
from brisklearn._input.numbers import check_matrix
from brisklearn._input.sparse import with_values
from brisklearn._input.table import (
    NumericTable,
    Schema,
    Table,
    coded_matrix,
    fit_table,
    learn_schema,
    predict_table,
)
from brisklearn._runtime.errors import warn
from brisklearn._runtime.fitted import check_fitted, forget
from brisklearn._runtime.traits import with_traits
from brisklearn._runtime.types import Array, Data, Rows, Sparse
from brisklearn._runtime.valid import Jobs, Kind, Seed, Unsupported
from brisklearn._trees.ensemble import TreeEnsemble
from brisklearn.base import BaseEstimator
from brisklearn.exceptions import DataWarning

_NUMBER = Schema("number")
_LARGEST_FLOAT32 = float(np.finfo(np.float32).max)
# What the door records: arrays with an entry for each column, dicts by position, and the rest.
_COLUMN_ARRAYS = {"feature_names_in_", "_column_numbers"}
_COLUMN_DICTS = {"_schemas", "_zoned_dates", "_gap_codes"}
_COLUMN_STATE = _COLUMN_ARRAYS | _COLUMN_DICTS | {"n_features_in_", "_float32_columns"}
# With fewer distinct words, a table is small enough to see through.
_FEWEST_IDENTIFIERS = 50


def _is_scikit_learns(value: Any) -> bool:
    return any(base.__module__.startswith("sklearn.") for base in type(value).__mro__)


# Its trees take criteria and losses as objects too.
ScikitLearnObject = Unsupported[Annotated[Any, Kind("scikit-learn's object", _is_scikit_learns)]]


def _schema_of(column: Column) -> Schema:
    if column.kind == "text":
        counts = column.count_categories()[1]
        n_single = np.count_nonzero(counts == 1)
        if n_single >= _FEWEST_IDENTIFIERS and 2 * n_single > counts.sum():
            warn(
                DataWarning,
                f"{column.title} has {len(counts):,} distinct values in {counts.sum():,} rows. "
                "Trees can only memorise the rows by it. Leave it out if it is "
                "an identifier or free text; give it a categorical type if categories are meant.",
            )
    return learn_schema(column)


def _as_float32(values: Array) -> Array:
    narrow: Array = values.clip(-_LARGEST_FLOAT32, _LARGEST_FLOAT32).astype(np.float32)
    return narrow


@dataclass(frozen=True)
class CodedTable:
    """A table that an ensemble has read once for all its trees, which take it in place of X."""

    matrix: Rows
    column_state: dict[str, Any]

    def take_columns(self, columns: Array) -> Self:
        """As if only these columns had been read. Repeats get names of their own."""
        state: dict[str, Any] = self.column_state | {"n_features_in_": len(columns)}
        for key in state.keys() & _COLUMN_DICTS:
            places = np.flatnonzero(np.isin(columns, list(state[key]))).tolist()
            state[key] = {i: state[key][columns[i]] for i in places}
        for key in state.keys() & _COLUMN_ARRAYS:
            state[key] = state[key][columns]
        if isinstance(narrow := state.get("_float32_columns"), np.ndarray):
            state["_float32_columns"] = np.flatnonzero(np.isin(columns, narrow))
        # Not bincount, which writes out of bounds on the largest integer, as in a damaged file.
        if (np.diff(np.sort(columns)) == 0).any():
            state.pop("_column_numbers", None)
            uses = Counter[str]()
            for place, name in enumerate(names := state.get("feature_names_in_", [])):
                names[place] = f"{name} (copy {uses[name]})" if uses[name] else name
                uses[name] += 1
        if is_sparse(self.matrix):
            return type(self)(self.matrix[:, columns].sorted_indices(), state)
        return type(self)(self.matrix.take(columns, axis=1), state)


class TreeModel(BaseEstimator):
    """The door by which a table becomes the matrix that trees read.

    Attributes
    ----------
    categories_ : list of length n_features
        For each column, its sorted categories, or None if it holds quantities.
    n_features_in_, feature_names_in_
    """

    _: KW_ONLY
    random_state: Seed = None
    n_jobs: Jobs = None

    # By position, for the columns that are not plain numbers.
    _schemas: dict[int, Schema] = field(init=False)
    # Where a threshold lies between two float32 values, so later values are rounded as those were.
    _float32_columns: Array | slice | None = field(init=False, default=None)
    # By position, where gaps are a category of their own, apart from those that fit never saw.
    _gap_codes: dict[int, int] | None = field(init=False, default=None)

    _traits = with_traits(allow_nan=True, text=True)

    @property
    def categories_(self) -> list[Array | None]:
        """For each column, its sorted categories, or None if it holds quantities."""
        check_fitted(self)
        return [schema.categories for schema in self._all_schemas()]

    def _all_schemas(self) -> list[Schema]:
        schemas = [_NUMBER] * self.n_features_in_
        for index, schema in self._schemas.items():
            schemas[index] = schema
        return schemas

    def _learn_rows(self, X: Data) -> Rows:
        """The door of ``fit``: a matrix with categories as codes, or a CSR array."""
        if not (is_sparse(X) and self._traits().sparse):
            return self._learn_columns(fit_table(self, X))
        rows = fit_matrix(self, X, allow_nan=True, sparse=True)
        forget(self, "_zoned_dates")
        self._schemas = {}
        self._float32_columns = slice(None) if rows.dtype == np.float32 else None
        return rows

    def _learn_columns(self, table: Table, as_categories: Collection[int] = ()) -> Array:
        """Learn the kinds of a table's columns, and return it with categories as codes."""
        self._schemas = {}
        if as_categories or not isinstance(table, NumericTable):
            for index, column in enumerate(table):
                if index in as_categories:
                    self._schemas[index] = Schema("category", column.count_categories()[0])
                elif (schema := _schema_of(column)).kind != "number":
                    self._schemas[index] = schema
        narrow = [index for index in table.float32_positions() if index not in self._schemas]
        self._float32_columns = (
            slice(None) if len(narrow) == len(table) else np.array(narrow) if narrow else None
        )
        return coded_matrix(table, self._all_schemas())

    def _column_state(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name in _COLUMN_STATE}

    def _is_categorical(self) -> Array:
        flags = np.zeros(self.n_features_in_, bool)
        flags[[i for i, schema in self._schemas.items() if schema.categories is not None]] = True
        return flags

    def _coded(self, X: Data | CodedTable) -> Rows:
        """The door of every method that needs a fitted model."""
        check_fitted(self)
        if isinstance(X, CodedTable):
            return X.matrix
        if type(X) is np.ndarray and X.dtype.kind in "fiu" and not self._schemas:
            matrix = check_matrix(match_columns(self, X), allow_nan=True, n_jobs=self.n_jobs)
            check_column_count(self, matrix.shape[1])
        elif is_sparse(X) and self._traits().sparse:
            return self._coded_sparse(X)
        else:
            table = predict_table(self, X)
            matrix = self._with_gap_codes(coded_matrix(table, self._all_schemas()), table)
        if (columns := self._float32_columns) is None or matrix.dtype == np.float32:
            return matrix
        narrow = _as_float32(matrix[:, columns])
        if isinstance(columns, slice):
            return narrow
        matrix = matrix.copy()
        matrix[:, columns] = narrow
        return matrix

    def _with_gap_codes(self, matrix: Array, table: Table) -> Array:
        """A matrix with categories is a new one, so it is changed in place."""
        for index, code in (self._gap_codes or {}).items():
            if np.isnan(matrix[:, index]).any():
                matrix[table.column(index).gaps, index] = code
        return matrix

    def _coded_sparse(self, X: Sparse) -> Rows:
        rows: Sparse = predict_matrix(self, X, not self._schemas, allow_nan=True, sparse=True)
        if self._schemas:
            # A zero may stand for any category.
            return self._coded(rows.toarray())
        if (columns := self._float32_columns) is None or rows.dtype == np.float32:
            return rows
        values = _as_float32(rows.data)
        if not isinstance(columns, slice):
            values = np.where(np.isin(rows.indices, columns), values, rows.data)
        return with_values(rows, values)

    def _ensemble(self) -> TreeEnsemble:
        """The fitted model, for rows that ``_coded`` has read."""
        raise NotImplementedError
