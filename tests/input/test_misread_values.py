"""Values that are easily misread give the right result, or a message that names the cause."""

import datetime as dt

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from brisklearn.compose import ColumnTransformer
from brisklearn.ensemble import HistGradientBoostingRegressor, RandomForestRegressor
from brisklearn.exceptions import DataWarning
from brisklearn.linear_model import Ridge
from brisklearn.pipeline import make_pipeline
from brisklearn.preprocessing import OneHotEncoder, OrdinalEncoder, TableEncoder
from brisklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from facilities import pl

pytestmark = pytest.mark.filterwarnings("error")

STEPS = np.arange(8)
NAIVE = pd.DataFrame({"t": pd.date_range("2021-03-01", periods=8, freq="h")})
ZONED = NAIVE.assign(t=NAIVE.t.dt.tz_localize("Asia/Tokyo"))
READERS = {
    "tree": DecisionTreeRegressor,
    "table encoder": lambda: make_pipeline(TableEncoder(), Ridge()),
    "ordinal encoder": lambda: make_pipeline(OrdinalEncoder(), Ridge()),
    "passed through": lambda: make_pipeline(
        ColumnTransformer([], remainder="passthrough"), DecisionTreeRegressor()
    ),
}


@pytest.mark.parametrize("reader", READERS)
@pytest.mark.parametrize("form", [pd.DataFrame, pl.from_pandas, lambda X: X.astype(object)])
def test_naive_and_zoned_times_do_not_mix(reader, form):
    model = READERS[reader]().fit(form(ZONED), STEPS)
    elsewhere = ZONED.assign(t=ZONED.t.dt.tz_convert("Europe/Paris"))
    assert_array_equal(model.predict(form(elsewhere)), model.predict(ZONED))
    with pytest.raises(ValueError, match="without a time zone, but fit"):
        model.predict(form(NAIVE))
    with pytest.raises(ValueError, match="with a time zone, but fit"):
        model.fit(form(NAIVE), STEPS).predict(form(ZONED))


def test_one_column_may_not_hold_naive_and_zoned_times():
    with pytest.raises(ValueError, match="mixes times"):
        TableEncoder().fit([[dt.datetime(2020, 1, 1)], [dt.datetime(2020, 1, 1, tzinfo=dt.UTC)]])


@pytest.mark.parametrize("reader", ["tree", "passed through"])
@pytest.mark.parametrize("form", [pd.DataFrame, pl.from_pandas, lambda X: X.astype(object)])
def test_nanoseconds_are_kept(reader, form):
    X = form(pd.DataFrame({"wait": pd.to_timedelta(500 * STEPS - 1000, "ns"), "word": "a"}))
    model = READERS[reader]().fit(X, STEPS)
    assert_array_equal(model.predict(X), STEPS)
    assert_array_equal(model.predict(X[4:5]), [4])  # Alone, it is a whole microsecond.


def test_dates_a_nanosecond_apart_are_categories_but_no_quantities():
    X = pd.DataFrame({"t": pd.date_range("2024", periods=8, freq="ns")})
    encoder = OrdinalEncoder().fit(X)
    assert_array_equal(encoder.transform(X)[:, 0], STEPS)
    assert_array_equal(encoder.transform(X[:1]), [[0]])
    with pytest.warns(DataWarning, match="8 distinct values, of which float64 tells only 1"):
        DecisionTreeRegressor().fit(X, STEPS)


@pytest.mark.parametrize("model", [DecisionTreeRegressor(), Ridge(), TableEncoder()], ids=repr)
def test_integers_that_float64_merges_are_pointed_out(model):
    large = 2**60 + STEPS
    for X in (large[:, None], large[:, None].astype(object), pd.DataFrame({"n": large, "x": 0.5})):
        with pytest.warns(DataWarning, match=r"exactly up to 2\*\*53"):
            model.fit(X, STEPS)
    model.fit(2**50 * (1024 + STEPS[:, None]), STEPS)


@pytest.mark.parametrize(("fitted", "given"), [(np.int64, np.uint64), (np.uint64, object)])
def test_large_codes_match_in_any_integer_type(fitted, given):
    codes = 2**62 + STEPS[:, None]
    encoder = OrdinalEncoder().fit(codes.astype(fitted))
    assert_array_equal(encoder.transform(codes.astype(given))[:, 0], STEPS)
    mixed = pd.DataFrame({"code": codes[:, 0].astype(fitted), "x": 0.5})
    assert encoder.inverse_transform(encoder.fit_transform(mixed))[1, 0] == 2**62 + 1


@pytest.mark.parametrize("gap_in_fit", [False, True])
def test_intervals_are_the_same_categories_beside_a_gap(gap_in_fit):
    gapped = np.asarray(pd.cut([5, 15, np.nan], [0, 10, 20]))[:, None]
    whole = np.asarray(pd.cut([5, 15], [0, 10, 20]))[:, None]
    train, test = (gapped, whole) if gap_in_fit else (whole, gapped)
    encoder = OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1).fit(train)
    assert encoder.transform(test)[:2, 0].tolist() == [0, 1]


@pytest.mark.parametrize(
    "model",
    [
        DecisionTreeRegressor(),
        RandomForestRegressor(5, random_state=0),
        HistGradientBoostingRegressor(max_iter=20, min_samples_leaf=1),
    ],
    ids=lambda model: type(model).__name__,
)
def test_a_float32_column_rounds_later_values_and_a_float64_one_does_not(model):
    decimals = np.arange(81) / 10
    model.fit(decimals[::2, None].astype("f4"), np.arange(41))
    expected = model.predict(decimals[:, None].astype("f4"))
    assert_array_equal(model.predict(decimals[:, None]), expected)
    assert_array_equal(model.predict([[1e300]]), expected[-1:])

    X = pd.DataFrame({"narrow": decimals, "wide": 1 + 1e-12 * (np.arange(81) % 4 // 2)})
    stored = X.astype({"narrow": "f4"})
    model.fit(stored[::2], np.arange(41) + 1000 * (np.arange(41) % 2))
    assert_array_equal(model.predict(X), model.predict(stored))
    assert model.predict(X)[2] - model.predict(X)[0] > 500


@pytest.mark.parametrize(
    "model",
    [
        DecisionTreeRegressor(),
        make_pipeline(TableEncoder(), Ridge()),
        make_pipeline(OneHotEncoder(handle_unknown="ignore", sparse_output=False), Ridge()),
    ],
    ids=["tree", "table encoder", "one-hot"],
)
def test_unseen_categories_are_pointed_out_when_they_look_like_a_slip(model):
    model.fit([["red"], ["blue"]] * 4, STEPS)
    model.predict([["green"]])
    model.predict([["green"], ["red"], [None]] * 5)
    with pytest.warns(DataWarning, match="only categories that fit did not see"):
        model.predict([["rot"], ["blau"], [None]] * 3)
    with pytest.warns(DataWarning, match="' Red'.* from 'red' only in case or spaces"):
        model.predict([["blue"], [None], [" Red"]])


@pytest.mark.parametrize(
    ("what", "styles"),
    [
        ("dates", ["%d %b %Y", "%d-%b-%y", "%B %d, %Y", "%a, %d %b %Y %H:%M", "%b %Y", "%Y-%m"]),
        ("times", ["%H:%M", "%H:%M:%S.%f", "%I:%M %p"]),
    ],
)
def test_text_that_looks_like_dates_or_times(what, styles):
    moments = pd.date_range("2020", periods=20, freq="750h7min")
    for style in styles:
        with pytest.warns(DataWarning, match=f"look like {what}"):
            TableEncoder().fit(pd.DataFrame({"when": moments.strftime(style)}))
    TableEncoder().fit(pd.DataFrame({"month": moments.strftime("%B")}))


def test_large_integers_in_a_list_stay_exact_beside_floats():
    rows = [[2**60, 0.5], [2**60 + 1, 0.5], [np.nan, 0.5]]
    assert OrdinalEncoder().fit_transform(rows)[:2, 0].tolist() == [0, 1]
    with pytest.warns(DataWarning, match="float64 tells only 1"):
        DecisionTreeClassifier().fit(rows, [0, 1, 0])
    labels = [1, 2**63 + 1, 2**63 + 2]
    assert DecisionTreeClassifier().fit([[0], [1], [2]], labels).classes_.tolist() == labels


def test_a_few_new_identifiers_are_no_cause_for_a_warning():
    words = np.array([[f"user{number}"] for number in range(1040)])
    encoder = OneHotEncoder(handle_unknown="ignore").fit(words[:1000])
    assert encoder.transform(words[-10:]).nnz == 0
    with pytest.warns(DataWarning, match="only categories that fit did not see"):
        encoder.transform(words[-40:])
