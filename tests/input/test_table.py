import datetime as dt
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from brisklearn._input.table import coded_matrix, learn_schema, read_table
from brisklearn.exceptions import DataWarning
from facilities import pl
from tables import LIBRARIES, MIXED, in_every_form

NAN = np.nan


def code(train, test=None):
    table = read_table(train)
    schemas = [learn_schema(column) for column in table]
    return coded_matrix(table if test is None else read_table(test), schemas)


@pytest.mark.parametrize("form", in_every_form(MIXED))
def test_every_form_of_a_table_is_read_alike(form):
    X = in_every_form(MIXED)[form]
    kinds = ["number", "number", "text", "boolean", "date", "duration", "empty"]
    assert [column.kind for column in read_table(X)] == kinds
    epoch = dt.datetime(1970, 1, 1)
    expected = [
        MIXED["count"],
        MIXED["size"],
        [2, 1, None, 3, 2, 0],
        MIXED["flag"],
        [moment and (moment - epoch).total_seconds() for moment in MIXED["when"]],
        [wait and wait.total_seconds() for wait in MIXED["wait"]],
        MIXED["nothing"],
    ]
    assert_array_equal(code(X).T, np.array(expected, float))
    assert_array_equal(code(pd.DataFrame(MIXED), X), code(X))


@given(st.lists(st.none() | st.text("aZé😀 ", max_size=2), min_size=1), st.sampled_from([1, 3]))
def test_words_are_numbered_in_sorted_order(words, copies):
    words = words * copies
    levels = sorted({word for word in words if word is not None})
    expected = [NAN if word is None else levels.index(word) for word in words]
    declared = (
        pd.DataFrame({"a": pd.Categorical(words, ["unused", *levels[::-1]])}),
        pl.DataFrame({"a": words}, {"a": pl.Categorical}),
        pl.DataFrame({"a": words}, {"a": pl.Enum(["unused", *levels[::-1]])}),
        pa.table({"a": pa.array(words, pa.string()).dictionary_encode()}),
    )
    for X in (*in_every_form({"a": words}).values(), *declared):
        assert_array_equal(code(X)[:, 0], expected)
        assert [column.values().tolist() for column in read_table(X)] == [
            [word for word in words if word is not None]
        ]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_float_matrix_is_not_copied(dtype):
    X = np.array([[1, NAN, NAN], [2, 3, NAN]], dtype)
    assert code(X) is X
    assert code(X[:, ::-1]).flags.c_contiguous


def test_a_matrix_is_coded_if_fit_saw_categories_or_nothing():
    train = pd.DataFrame({"a": pd.Categorical([30, 10]), "b": [NAN, NAN]})
    assert_array_equal(code(train, np.array([[30.0, 1], [20, 1]])), [[1, NAN], [NAN, NAN]])


def test_rarer_types():
    noon = dt.datetime(1970, 1, 1, 13, tzinfo=dt.timezone(dt.timedelta(hours=1)))
    columns = {"a": [Decimal("1.5")], "b": [dt.date(1970, 1, 2)], "c": [dt.time(1)], "d": [noon]}
    for make in LIBRARIES.values():
        assert code(make(columns)).tolist() == [[1.5, 86_400, 3600, 43_200]]


def test_a_number_far_down_a_column_of_words():
    X = pd.DataFrame({"a": pd.Series(["x"] * 500 + [7], dtype=object)})
    assert code(X)[-2:, 0].tolist() == [1, 0]


@pytest.mark.parametrize("make", LIBRARIES.values())
def test_bad_columns_are_named(make):
    with pytest.raises(ValueError, match=r"'age'.*infinity"):
        read_table(make({"name": ["a", "b"], "age": [1.0, np.inf]}))
    with pytest.raises(TypeError, match=r"'tags'.*nested"):
        read_table(make({"tags": [[1], [2, 3]]}))
    with pytest.raises(ValueError, match=r"'age'.*text such as '\?'.*numbers"):
        code(make({"age": [1, 2]}), make({"age": ["1", "?"]}))
    with pytest.raises(ValueError, match=r"'zip'.*numbers.*text"):
        code(make({"zip": ["1", "2"]}), make({"zip": [1, 2]}))


@pytest.mark.parametrize(("pattern", "what"), [("{},5", "numbers"), ("2024-01-{:02}", "dates")])
def test_unparsed_columns_get_a_warning(pattern, what):
    with pytest.warns(DataWarning, match=rf"look like {what}.*'\?'"):
        code([[pattern.format(day)] for day in range(1, 20)] + [["?"]])
