"""One table of every kind of column, as each DataFrame library holds it."""

import datetime as dt

import pandas as pd
import pyarrow as pa

from facilities import HAS_POLARS, pl

LIBRARIES = {"pandas": pd.DataFrame, "polars": pl.DataFrame, "arrow": pa.table}
if not HAS_POLARS:
    del LIBRARIES["polars"]
MIXED = {
    "count": [3, None, 5, 3, 9, 1],
    "size": [0.5, 1.5, None, 2.5, 0.5, 4.0],
    "word": ["b", "a", None, "é", "b", "NA"],
    "flag": [True, False, None, True, True, False],
    "when": [dt.datetime(2020 + i, 1 + i, 9, 3 * i) if i != 4 else None for i in range(6)],
    "wait": [dt.timedelta(hours=i) if i else None for i in range(6)],
    "nothing": [None] * 6,
}


def in_every_form(columns):
    """The table from each library, in pandas' other storage types, and as a list of rows."""
    forms = {name: make(columns) for name, make in LIBRARIES.items()}
    return {
        **forms,
        "pandas nullable": forms["pandas"].convert_dtypes(),
        "pandas on Arrow": forms["arrow"].to_pandas(types_mapper=pd.ArrowDtype),
        "pandas objects": pd.DataFrame(columns, dtype=object),
        "rows": [list(row) for row in zip(*columns.values(), strict=True)],
    }
