"""Dicts as parsed from JSON give what the same rows give as a DataFrame."""

import collections
import json
import pickle
import subprocess
import sys
from functools import cache

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn import compose as their_compose
from sklearn import pipeline as their_pipeline
from sklearn import preprocessing as theirs

import brisklearn
from brisklearn.compose import ColumnTransformer
from brisklearn.dummy import DummyRegressor
from brisklearn.ensemble import (
    BaggingRegressor,
    HistGradientBoostingRegressor,
    RandomForestRegressor,
    VotingRegressor,
)
from brisklearn.exceptions import DataWarning
from brisklearn.impute import SimpleImputer
from brisklearn.linear_model import Ridge
from brisklearn.model_selection import GridSearchCV
from brisklearn.pipeline import make_pipeline
from brisklearn.preprocessing import (
    FunctionTransformer,
    OneHotEncoder,
    OrdinalEncoder,
    StandardScaler,
    TableEncoder,
)
from facilities import pl

pytestmark = pytest.mark.filterwarnings("error")

N = 150
RANDOM = np.random.default_rng(0)
HOURS = pd.Timestamp("2024-03-30") + pd.to_timedelta(RANDOM.integers(0, 72, N), "h")
X = pd.DataFrame(
    {
        "size": np.where(np.arange(N) % 7 == 1, np.nan, RANDOM.integers(0, 9, N) / 2),
        "rooms": RANDOM.integers(1, 5, N),
        "town": pd.array(RANDOM.choice(np.array(["a", "é", "c", None]), N), "str"),
        "grade": pd.Categorical(RANDOM.choice(["low", "high"], N), ["low", "mid", "high"], True),
        "new": RANDOM.random(N) < 0.5,
        "built": HOURS.where(np.arange(N) % 9 != 2),
        "sold": HOURS.tz_localize("UTC").tz_convert("Europe/Paris"),
    }
)
y = X["rooms"] + (X["town"] == "a") + X["sold"].dt.day + RANDOM.normal(size=N)


def as_json(frame):
    """With the keys reversed, whole floats as integers, and other extra keys in each record."""
    records = json.loads(frame.to_json(orient="records", date_format="iso", date_unit="ns"))
    for row, record in enumerate(records):
        plain = {k: int(v) if type(v) is float and v % 1 == 0 else v for k, v in record.items()}
        records[row] = {f"extra {row % 3}": [[1], {"a": None}], **dict(reversed(plain.items()))}
    return records


def columns(sparse_threshold=1):
    numbers = make_pipeline(SimpleImputer(), StandardScaler())
    parts = [
        ("numbers", numbers, ["size", "rooms"]),
        ("words", OneHotEncoder(), ["town", "grade", "built"]),
        ("times", TableEncoder(), ["sold"]),
        ("kept", "passthrough", ["rooms", "new"]),
    ]
    return ColumnTransformer(parts, sparse_threshold=sparse_threshold)


def their_start():
    hours = theirs.FunctionTransformer(lambda times: times.dt.hour.to_frame())
    words = theirs.OneHotEncoder(sparse_output=False)
    first = their_compose.make_column_transformer((hours, "sold"), (words, ["town"]))
    return make_pipeline(first, Ridge())


MODELS = {
    "boosting": lambda: HistGradientBoostingRegressor(max_iter=9, min_samples_leaf=3),
    "forest": lambda: RandomForestRegressor(3, random_state=0),
    "one-hot": OneHotEncoder,
    "ordinal": OrdinalEncoder,
    "table": TableEncoder,
    "columns": columns,
    "pipeline": lambda: make_pipeline(columns(0), Ridge()),
    "search": lambda: GridSearchCV(make_pipeline(TableEncoder(), Ridge()), {"ridge__alpha": [1]}),
    "bagged trees": lambda: BaggingRegressor(n_estimators=2, max_features=0.7, random_state=0),
    "bagged pipelines": lambda: BaggingRegressor(
        make_pipeline(TableEncoder(), Ridge()), 2, bootstrap_features=True, random_state=0
    ),
    "voting": lambda: VotingRegressor([("a", MODELS["forest"]()), ("b", their_start())]),
    "their first step": their_start,
    "a search of theirs": lambda: GridSearchCV(
        their_pipeline.make_pipeline(*their_start()), {"ridge__alpha": [1]}, cv=2
    ),
    "dummy": DummyRegressor,
}


@cache
def fitted(name):
    return MODELS[name]().fit(X, y)


def answer(model, rows):
    found = model.predict(rows) if hasattr(model, "predict") else model.transform(rows)
    return found.toarray() if sparse.issparse(found) else found


@pytest.mark.parametrize("name", MODELS)
def test_records_give_the_result_of_the_frame(name):
    model, records = fitted(name), as_json(X)
    assert_array_equal(answer(model, records), answer(model, X), strict=True)
    for row in range(4):
        assert_array_equal(answer(model, records[row]), answer(model, X[row : row + 1]))


def test_no_dataframe_library_is_needed(tmp_path):
    logs = ColumnTransformer([("log", FunctionTransformer(np.log), ["rooms"])]).fit(X)
    models = [fitted("boosting"), fitted("pipeline"), make_pipeline(logs, Ridge()).fit(X, y)]
    models += [fitted("bagged trees"), fitted("bagged pipelines")]
    brisklearn.save(models, path := tmp_path / "models")
    program = f"""
import json, sys
sys.modules.update(dict.fromkeys(["pandas", "polars", "pyarrow", "narwhals"]))
import brisklearn
records = json.load(sys.stdin)
models = brisklearn.load({str(path)!r})
print(json.dumps([model.predict(records).tolist() for model in models]))
"""
    given = json.dumps(as_json(X[:9]))
    found = subprocess.check_output([sys.executable, "-c", program], input=given, text=True)
    assert json.loads(found) == [model.predict(X[:9]).tolist() for model in models]


@pytest.mark.parametrize("name", ["boosting", "pipeline"])
def test_an_absent_key_is_named_with_its_record(name):
    records = as_json(X[:3])
    del records[2]["town"]
    for kind in (dict, lambda record: collections.defaultdict(str, record)):
        with pytest.raises(ValueError, match="Record 2 of X lacks 'town'"):
            fitted(name).predict(list(map(kind, records)))


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        ({"size": "3"}, ValueError, "'size' of X holds text such as '3'"),
        ({"size": float("inf")}, ValueError, "'size' of X contains infinity"),
        ({"size": 10**400}, ValueError, "'size' of X holds an integer too large"),
        ({"size": 1j}, ValueError, "Complex data not supported: Column 'size'"),
        ({"town": 7}, ValueError, "'town' of X holds numbers"),
        ({"town": ["a"]}, TypeError, "'town' of X is nested"),
        ({"built": "30/03/2024"}, ValueError, "'built' of X holds '30/03/2024' in record 0.*ISO"),
        ({"built": 1711756800}, ValueError, "'built' of X holds numbers"),
        ({"built": "2024-03-30T00:00Z"}, ValueError, "'built' .* a time with a time zone"),
        ({"sold": "2024-03-30"}, ValueError, "'sold' .* a time without a time zone"),
    ],
)
def test_bad_values_are_named(change, error, message):
    with pytest.raises(error, match=message):
        fitted("boosting").predict(as_json(X[:1])[0] | change)


def test_a_misspelt_category_gets_its_warning():
    with pytest.warns(DataWarning, match="only in case or spaces"):
        fitted("boosting").predict(as_json(X[:1])[0] | {"town": "A "})


def test_times_keep_their_nanoseconds_and_any_offset():
    times = pd.to_datetime(["2024-01-01T00:00:00.000000001Z", "2024-01-01T00:00:00.00000002Z"])
    encoder = OrdinalEncoder().fit(pd.DataFrame({"t": times}))
    texts = ["2024-01-01T01:00:00.00000002+01:00", "2024-01-01T00:00:00.000000001Z"]
    assert encoder.transform([{"t": text} for text in texts]).tolist() == [[1], [0]]


@pytest.mark.parametrize(
    "model",
    [
        Ridge(),
        RandomForestRegressor(2),
        FunctionTransformer(),
        ColumnTransformer([("a", "passthrough", [0])]),
    ],
    ids=lambda model: type(model).__name__,
)
def test_a_model_without_names_refuses_records(model):
    with pytest.raises(ValueError, match="fitted without column names"):
        answer(model.fit(np.eye(2), [0, 1]), {"a": 1, "b": 2})


def test_numbered_columns_take_numbers_or_their_text():
    scaler = StandardScaler(with_std=False).fit(pd.DataFrame([[10, 20]], columns=[5, 3]))
    records = [{"3": 22, "5": 11}, {3: 22, 5: 11}, {"3": 22, 5: 11}]
    for given in (records, *([record] * 3 for record in records)):
        assert scaler.transform(given).tolist() == [[1, 2]] * 3
    with pytest.raises(ValueError, match="keys '3', 3 of record 1 of X name one column"):
        scaler.transform([records[0], records[0] | {3: 0}])


def test_dropped_columns_may_be_absent_and_extra_keys_join_no_remainder():
    parts = [("gone", "drop", ["a"])]
    both = ColumnTransformer(parts, remainder="passthrough").fit(pd.DataFrame({"a": [1], "b": [2]}))
    assert both.transform({"b": 5, "c": 6}).tolist() == [[5]]


@pytest.mark.parametrize("library", ["pandas", "polars", "arrow"])
@pytest.mark.parametrize("rows", [slice(0, N), slice(1, 2), slice(2, 3)], ids=str)
def test_a_function_gets_the_library_and_types_of_fit(library, rows):
    table = X.assign(day=X["built"].dt.date.where(X["built"].notna(), None))
    records = as_json(X[rows])
    for record in records:
        record["day"] = record["built"] and record["built"][:10]
    if library != "pandas":
        table = pl.from_pandas(table) if library == "polars" else pa.table(table)
    step = pickle.loads(pickle.dumps(FunctionTransformer().fit(table)))
    found, expected = step.transform(records), table[rows]
    assert type(found) is type(expected)
    if library == "pandas":
        pd.testing.assert_frame_equal(found, expected.reset_index(drop=True))
    elif library == "polars":
        assert (found.schema, found.rows()) == (expected.schema, expected.rows())
    else:
        assert found.to_pylist() == expected.to_pylist()
        assert found.schema.field("sold") == expected.schema.field("sold")


def test_other_code_inside_a_column_transformer():
    parts = [
        ("hour", FunctionTransformer(lambda times: times.dt.hour.to_frame()), "sold"),
        ("sorted", FunctionTransformer(lambda part: part.sort_values("rooms")), ["rooms"]),
        ("theirs", theirs.OneHotEncoder(sparse_output=False), ["town", "grade"]),
        ("late", make_pipeline(theirs.StandardScaler(), SimpleImputer()), ["size"]),
    ]
    table = X.set_axis([f"row {row}" for row in range(N)])
    model = ColumnTransformer(parts).fit(table)
    gapped = X[X["town"].isna()][:1]
    assert_array_equal(model.transform(as_json(gapped)[0]), model.transform(gapped))
    parts[1] = ("kept", "passthrough", ["town", "sold"])
    model = ColumnTransformer(parts).set_output(transform="pandas").fit(table)
    pd.testing.assert_frame_equal(model.transform(as_json(X)), model.transform(X))


def test_a_category_of_the_other_type_is_pointed_out_in_a_list_too():
    for fitted, other in ((7, "7"), (7.0, "7"), ("7", 7)):
        encoder = OneHotEncoder(handle_unknown="ignore").fit(pd.DataFrame({"code": [fitted]}))
        with pytest.raises(ValueError, match="'code'"):
            encoder.transform({"code": other})
        with pytest.warns(DataWarning, match="'code'.* text or a number"):
            encoder.transform([{"code": fitted}, {"code": other}])


def test_the_first_day_with_an_offset_and_small_letters():
    times = pd.to_datetime(["2024-03-01T10:00Z", "2024-03-09T12:00Z"])
    encoder = TableEncoder().fit(pd.DataFrame({"at": times}))
    for text, same in (
        ("0001-01-01T00:00:00+05:00", "0001-01-01T01:00:00+06:00"),
        ("2024-03-01t10:00:00z", "2024-03-01T11:00:00+01:00"),
    ):
        assert_array_equal(encoder.transform({"at": text}), encoder.transform({"at": same}))


def test_no_records_and_unparsed_text():
    scaler = StandardScaler().fit(X[["size"]])
    with pytest.raises(ValueError, match="empty"):
        scaler.transform([])
    with pytest.raises(ValueError, match=r"json\.loads"):
        scaler.transform('{"size": 2}')


OTHER_TYPES = {
    "nullable flags": pd.Series([True, None, False], dtype="boolean"),
    "nullable integers": pd.Series([2**60 + 1, None, 2**60], dtype="Int64"),
    "nullable floats": pd.Series([0.5, None, 2], dtype="Float32"),
    "time categories": pd.Series(pd.Categorical([HOURS[0], None, HOURS[1]])),
    "zoned categories": pd.Series(pd.Categorical(HOURS[:3].tz_localize("Asia/Tokyo"))),
}


@pytest.mark.parametrize("name", OTHER_TYPES)
def test_other_code_gets_nullable_types_and_categories_of_times(name):
    frame = OTHER_TYPES[name].to_frame("a")
    cells = frame.astype(object).where(frame.notna(), None).to_dict("records")
    records = json.loads(json.dumps(cells, default=pd.Timestamp.isoformat))
    found = FunctionTransformer().fit(frame).transform(records)
    assert found["a"].dtype.name == frame["a"].dtype.name
    assert list(map(str, found["a"])) == list(map(str, frame["a"]))


def test_other_code_gets_intervals_and_never_text_for_objects(tmp_path):
    frame = pd.DataFrame({"band": pd.cut([1, 5], [0, 2, 9])})
    model = make_pipeline(theirs.OneHotEncoder(handle_unknown="ignore", sparse_output=False))
    assert_array_equal(model.fit(frame).transform(frame.to_dict("records")), np.eye(2))
    records = [{"band": text} for text in ("(0, 2]", "(2.0, 9.0]", "(9, 10]", None)]
    assert_array_equal(model.transform(records), np.eye(4, 2))
    brisklearn.save(FunctionTransformer().fit(frame), tmp_path / "model")
    assert brisklearn.load(tmp_path / "model").transform(records[:2]).equals(frame)
    model.fit(pd.DataFrame({"quarter": pd.Categorical(HOURS.to_period("Q"))}))
    with pytest.raises(ValueError, match=r"'quarter'.* Period"):
        model.transform({"quarter": "2024Q1"})


def test_a_missing_value_that_a_later_step_refuses_is_named():
    frame = pd.DataFrame({"id": [1, 2, 3], "age": [1.0, 2, 4], "pay": [5.0, 3, 1]})
    scale = ColumnTransformer([("scale", StandardScaler(), ["pay", "age"])])
    model = make_pipeline(scale, Ridge()).fit(frame, [1, 2, 3])
    for rows in ({"age": None, "pay": 2}, frame.assign(age=np.nan)):
        with pytest.raises(ValueError, match=r"missing in 'age'\."):
            model.predict(rows)
