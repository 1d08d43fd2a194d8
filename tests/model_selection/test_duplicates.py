"""Equal rows are found in every kind of table, against a comparison of all pairs."""

import itertools

import numpy as np
import pandas as pd
import pytest
import scipy.sparse

from brisklearn.model_selection._duplicates import row_identities
from facilities import pl

# Few values, so that rows often differ only in a sign or in the order of their cells.
CELLS = np.random.default_rng(0).choice([0.0, -0.0, 1.0, -1.0, 2.0, np.nan], (400, 3))
WHOLE = np.nan_to_num(CELLS, nan=7).astype(int)
WORDS = np.where(np.isnan(CELLS), None, WHOLE.astype(str))
TABLES = {
    "floats": CELLS,
    "float32 by column": np.asfortranarray(CELLS, np.float32),
    "images": CELLS.reshape(-1, 3, 1),
    "integers": WHOLE + 2**62,
    "dates": WHOLE.astype("datetime64[D]"),
    "text": WHOLE.astype(str),
    "words with gaps": WORDS,
    "sparse": scipy.sparse.csc_array(CELLS),
    "lists": CELLS.tolist(),
    "arrays": list(CELLS),
    "ragged arrays": [np.r_[row, [0] * (row[0] > 0).sum()] for row in WHOLE],
    "records": [dict(zip("abc", row, strict=True)) for row in WHOLE.tolist()],
    "documents": [" ".join(row) for row in WHOLE.astype(str)],
    "pandas": pd.DataFrame({"a": CELLS[:, 0], "b": WORDS[:, 1], "c": list(WHOLE[:, 2:])}),
    "polars": pl.DataFrame({"a": WORDS[:, 0].tolist(), "b": CELLS[:, 1:]}),
}


@pytest.mark.parametrize("kind", TABLES)
def test_equal_rows_share_a_number_in_order_of_first_appearance(kind):
    first_copy = (WHOLE[:, None] == WHOLE).all(axis=2).argmax(axis=1)
    expected = np.unique(first_copy, return_inverse=True)[1]
    np.testing.assert_array_equal(row_identities(TABLES[kind]), expected)


BITS = np.indices([2] * 14).reshape(14, -1).T
PATTERNS = {
    "every row of bits": BITS,
    "every choice of signs": (2.0 * BITS - 1) * np.arange(1, 15),
    "every order of cells": np.array(list(itertools.permutations(range(7)))),
    "a grid of small integers": np.indices((150, 150)).reshape(2, -1).T - 75,
    "sparse bits": scipy.sparse.csr_array(BITS),
}


@pytest.mark.parametrize("kind", PATTERNS)
def test_rows_that_differ_by_a_pattern_are_told_apart(kind):
    table = PATTERNS[kind]
    np.testing.assert_array_equal(row_identities(table), np.arange(table.shape[0]))
