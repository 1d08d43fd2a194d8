"""Rows and columns that pandas labels go where their labels say."""

import pandas as pd
import pytest

from brisklearn.compose import ColumnTransformer
from brisklearn.exceptions import DataWarning
from brisklearn.preprocessing import FunctionTransformer

pytestmark = pytest.mark.filterwarnings("error")

X = pd.DataFrame({"shop": ["b", "a", "b", "a"], "sold": [1, 2, 3, 4]}, index=[9, 5, 7, 6])


def beside_sold(function, table=X):
    parts = [("p", "passthrough", ["sold"]), ("f", FunctionTransformer(function), ["shop", "sold"])]
    return ColumnTransformer(parts).fit_transform(table)[:, 1].tolist()


def test_reordered_rows_are_put_back():
    assert beside_sold(lambda d: d.sort_values("shop")[["sold"]]) == [1, 2, 3, 4]
    assert beside_sold(lambda d: d.groupby("shop")[["sold"]].expanding().sum()) == [1, 2, 4, 6]


def test_an_index_of_something_else_goes_by_position():
    prices = pd.DataFrame({"price": [10, 20]}, index=["a", "b"])
    assert beside_sold(lambda d: prices.loc[d.shop]) == [20, 10, 20, 10]
    assert beside_sold(lambda d: d[["sold"]].reset_index(drop=True)) == [1, 2, 3, 4]


def test_an_index_that_cannot_tell_the_order_gets_a_message():
    with pytest.raises(ValueError, match="labels repeat"):
        beside_sold(lambda d: d.sort_values("shop")[["sold"]], X.set_axis([1, 1, 2, 2]))
    with pytest.warns(DataWarning, match="taken by position"):
        found = beside_sold(lambda d: d[["sold"]].reset_index(drop=True), X.set_axis([2, 0, 3, 1]))
    assert found == [1, 2, 3, 4]


def test_columns_that_a_function_swaps_keep_their_names():
    swap = FunctionTransformer(lambda d: d[["sold", "shop"]], feature_names_out="one-to-one")
    pd.testing.assert_frame_equal(swap.set_output(transform="pandas").fit_transform(X), X)


def test_a_piece_of_the_columns_holds_labels_and_a_list_positions():
    table = pd.DataFrame({1: [5], 0: ["u"]})
    for key, expected in ((lambda d: d.select_dtypes("number").columns, 5), ([1], "u")):
        assert ColumnTransformer([("p", "passthrough", key)]).fit_transform(table) == [[expected]]
