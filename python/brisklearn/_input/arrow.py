"""Arrow has few operations for batches, views and runs, so they become ordinary columns."""

import sys
from importlib import import_module
from typing import Any


def _is_unusual(arrow_type: object) -> bool:
    return any(part in str(arrow_type) for part in ("string_view", "binary_view", "run_end_enc"))


def _plain_array(array: Any) -> Any:
    arrow, kind = sys.modules["pyarrow"], array.type
    if arrow.types.is_run_end_encoded(kind):
        return _plain_array(import_module("pyarrow.compute").run_end_decode(array))
    is_dictionary = arrow.types.is_dictionary(kind)
    values = str(kind.value_type if is_dictionary else kind)
    if values not in ("string_view", "binary_view"):
        return array
    plain = arrow.type_for_alias(f"large_{values.removesuffix('_view')}")
    return array.cast(arrow.dictionary(kind.index_type, plain) if is_dictionary else plain)


def plain_table(data: Any) -> Any:
    """An Arrow table or batch as a table of ordinary columns; anything else as it is."""
    arrow = sys.modules.get("pyarrow")
    if arrow is None or not isinstance(data, (arrow.Table, arrow.RecordBatch)):
        return data
    table = data if isinstance(data, arrow.Table) else arrow.table(data)
    if not any(map(_is_unusual, set(table.schema.types))):
        return table
    for index, field in enumerate(table.schema):
        if _is_unusual(field.type):
            table = table.set_column(index, field.name, _plain_array(table.column(index)))
    return table


def plain_columns(data: Any) -> Any:
    """The same for an Arrow array, and for pandas' Series and DataFrames of Arrow's types."""
    if (arrow := sys.modules.get("pyarrow")) is None:
        return data
    if isinstance(data, (arrow.Array, arrow.ChunkedArray)):
        return _plain_array(data)
    pandas: Any = sys.modules.get("pandas")
    if pandas and isinstance(data, pandas.Series) and _holds_unusual(data.dtype):
        array = pandas.arrays.ArrowExtensionArray(_plain_array(arrow.array(data.array)))
        return pandas.Series(array, data.index, name=data.name)
    if pandas and isinstance(data, pandas.DataFrame) and any(map(_holds_unusual, data.dtypes)):
        data = data.copy(deep=False)
        for index in range(data.shape[1]):
            data.isetitem(index, plain_columns(data.iloc[:, index]).array)
    return data


def _holds_unusual(dtype: Any) -> bool:
    return hasattr(dtype, "pyarrow_dtype") and _is_unusual(dtype.pyarrow_dtype)
