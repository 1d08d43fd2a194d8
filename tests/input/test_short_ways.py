"""The native readers and the look-ups, against plain Python."""

import gc
import pickle

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from brisklearn import _core
from brisklearn._input import lookup
from brisklearn._input.joining import joined_rows
from brisklearn._input.table import NumericTable, coded_matrix, learn_schema, read_table
from brisklearn.preprocessing import OneHotEncoder, OrdinalEncoder
from brisklearn.tree import DecisionTreeRegressor
from facilities import pl
from tables import LIBRARIES, MIXED, in_every_form


def random_words():
    """Of every length up to 40, and many that differ in one letter only."""
    random = np.random.default_rng(0)
    words = [
        "x" * at + letter + "x" * rest
        for at in range(20)
        for rest in range(20)
        for letter in "x\0é😀"
    ]
    return random.choice(np.array([*words, "", None], object), 6000).tolist()


HOLDERS = {
    "objects": lambda words: pd.Series(words, dtype=object).to_frame("a"),
    "pandas in Python": lambda words: pd.Series(words, dtype="string[python]").to_frame("a"),
    "pandas": lambda words: pd.DataFrame({"a": ["cut", *words]})[1:],
    "polars": lambda words: pl.DataFrame({"a": ["cut", *words]})[1:],
    "chunks": lambda words: pa.table({"a": pa.chunked_array([["cut", *words[:9]], [], words[9:]])})[
        1:
    ],
}


@pytest.mark.parametrize("holder", HOLDERS)
def test_words_are_ranked_as_python_sorts_them(holder):
    words = random_words()
    (column,) = read_table(HOLDERS[holder](words))
    assert column.levels.tolist() == sorted(set(words) - {None})
    assert column.values().tolist() == [word for word in words if word is not None]
    assert column.gaps.tolist() == [word is None for word in words]


def test_text_that_utf8_cannot_hold():
    assert OrdinalEncoder().fit_transform([["\ud800"], ["a"]]).tolist() == [[1], [0]]


@pytest.mark.parametrize("form", in_every_form(MIXED))
def test_few_rows_are_coded_as_many_are(form):
    many = in_every_form({name: values * 40 for name, values in MIXED.items()})[form]
    few = in_every_form(MIXED)[form]
    schemas = [learn_schema(column) for column in read_table(many)]
    expected = coded_matrix(read_table(many), schemas)
    assert_array_equal(coded_matrix(read_table(few), schemas), expected[:6])
    for encoder in (OneHotEncoder(drop="first", sparse_output=False), OrdinalEncoder()):
        expected = encoder.fit(many).transform(many)
        assert_array_equal(encoder.transform(few), expected[:6], strict=True)


@pytest.mark.parametrize("copies", [1, 1000])
@pytest.mark.parametrize("library", LIBRARIES)
def test_integers_beside_floats_are_one_matrix_and_keep_their_types(library, copies):
    columns = {"a": np.tile([3, 1], copies), "b": np.tile(np.float32([0.1, np.nan]), copies)}
    table = read_table(LIBRARIES[library](columns))
    assert isinstance(table, NumericTable)
    assert_array_equal(table.matrix, np.column_stack(list(columns.values())), strict=True)
    assert [column.entries.dtype for column in table] == [np.int64, np.float32]
    assert table.float32_positions() == [1]
    large = LIBRARIES[library](columns | {"a": columns["a"] % 3 + 2**60})
    assert next(iter(read_table(large))).values()[:2].tolist() == [2**60, 2**60 + 1]


def test_an_empty_column_among_numbers_may_later_hold_text():
    tree = DecisionTreeRegressor().fit(pd.DataFrame({"a": [1, 2], "note": np.nan}), [5, 6])
    assert tree.predict({"a": 2, "note": "late"}).tolist() == [6]


def test_look_ups_are_neither_stored_nor_outlive_a_fit():
    gc.collect()
    before = set(lookup._KEPT)
    tree = DecisionTreeRegressor().fit([["a"], ["b"]], [1, 2])
    size = len(pickle.dumps(tree))
    assert tree.predict([["b"]]).tolist() == [2]
    assert len(pickle.dumps(tree)) == size
    assert tree.fit([["b"], ["c"]], [3, 4]).predict([["b"]]).tolist() == [3]
    del tree
    gc.collect()
    assert set(lookup._KEPT) <= before


def test_an_encoder_follows_its_parameters_and_spares_the_users_categories():
    given = np.array([5, 3])
    encoder = OneHotEncoder(categories=[given], max_categories=1, handle_unknown="ignore")
    assert encoder.fit([[3]]).transform([[4]]).nnz == 0
    assert encoder.set_params(handle_unknown="infrequent_if_exist").transform([[4]]).nnz == 1
    assert given.flags.writeable


def test_blocks_are_joined_as_scipy_joins_them():
    random = np.random.default_rng(0)
    dense = random.choice([0, 0, 1.5, np.nan], (9, 7))
    blocks = [sparse.csr_matrix(dense[:, :2]), dense[:, 2:5], sparse.csr_matrix(dense[:, 5:])]
    found, expected = sparse.csr_matrix(*joined_rows(blocks)), sparse.csr_matrix(dense)
    for part in ("data", "indices", "indptr"):
        assert_array_equal(getattr(found, part), getattr(expected, part), strict=True)
    with pytest.raises(ValueError, match="malformed"):
        _core.join_rows([(np.ones(1), np.int32([0]), np.int32([0, 2]), 1)], 1)
