"""Exported encoders, imputers and pipelines; the graph's inputs and outputs; refusals."""

import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.preprocessing import RobustScaler

from brisklearn import clone, ensemble, svm
from brisklearn.compose import ColumnTransformer
from brisklearn.exceptions import NotFittedError
from brisklearn.export import to_onnx
from brisklearn.feature_extraction.text import CountVectorizer
from brisklearn.impute import KNNImputer, SimpleImputer
from brisklearn.linear_model import LogisticRegression, Ridge
from brisklearn.model_selection import GridSearchCV
from brisklearn.pipeline import make_pipeline
from brisklearn.preprocessing import (
    OneHotEncoder,
    OrdinalEncoder,
    StandardScaler,
    TableEncoder,
    TargetEncoder,
)
from brisklearn.tree import DecisionTreeClassifier
from export.sessions import answers, assert_agrees, session_of
from export.test_onnx_trees import table
from facilities import pl

pytestmark = pytest.mark.filterwarnings("ignore::brisklearn.exceptions.DataWarning")

X, Y = table(0, 300)
LATER = table(1, 300)[0]
LABELS = np.digitize(Y, [4, 6])
CATEGORIES = ["shop", "colour", "grade", "flag", "stamp"]
LENIENT = {"handle_unknown": "use_encoded_value", "unknown_value": -1}


def ignoring():
    return OneHotEncoder(handle_unknown="ignore")


def types_of(model, sample=None):
    return {each.name: each.type[7:-1] for each in session_of(model, sample).get_inputs()}


@pytest.mark.parametrize(
    "encoder",
    [
        ignoring(),
        OneHotEncoder(handle_unknown="infrequent_if_exist", max_categories=3, drop="first"),
        OneHotEncoder(handle_unknown="ignore", min_frequency=20, drop="if_binary"),
        OrdinalEncoder(**LENIENT),
        OrdinalEncoder(**LENIENT, encoded_missing_value=-2, max_categories=4, dtype=np.int8),
        TargetEncoder(),
        TableEncoder(),
        TableEncoder(max_categories=2),
    ],
    ids=lambda model: "".join(repr(model).split()),
)
@pytest.mark.parametrize("has_gaps", [True, False])
def test_encoders(encoder, has_gaps):
    kept = X.drop(columns="blank").notna().all(axis=1) | has_gaps
    assert_agrees(clone(encoder).fit(X[kept], LABELS[kept]), pd.concat([X, LATER]))


@pytest.mark.parametrize("encoder", [OneHotEncoder, OrdinalEncoder])
def test_an_unknown_category_is_an_error_that_names_its_column(encoder):
    model = encoder().fit(X[["colour"]])
    assert_agrees(model, X[["colour"]])
    with pytest.raises(Exception, match="Unknown category in column 'colour'"):
        answers(session_of(model), LATER)


@pytest.mark.parametrize(
    ("imputer", "columns"),
    [
        (SimpleImputer(strategy="most_frequent", add_indicator=True), CATEGORIES),
        (SimpleImputer(strategy="most_frequent", missing_values="NA"), CATEGORIES),
        (SimpleImputer(strategy="constant", fill_value="absent", add_indicator=True), CATEGORIES),
        (SimpleImputer(strategy="constant", fill_value=-1), CATEGORIES),
        (SimpleImputer(strategy="constant"), ["colour"]),
        (SimpleImputer(strategy="median", missing_values=1.7e9), ["stamp", "blank", "flag"]),
    ],
    ids=["frequent", "marked", "word", "number", "default", "median"],
)
def test_imputed_categories(imputer, columns):
    model = make_pipeline(clone(imputer), ignoring()).fit(X[columns])
    assert_agrees(model, pd.concat([X, LATER])[columns])


def test_imputed_numbers():
    columns = ["stamp", "blank", "narrow"]
    imputer = SimpleImputer(missing_values=1.7e9, add_indicator=True, keep_empty_features=True)
    assert_agrees(imputer.fit(X[columns]), X[columns])


@pytest.mark.parametrize("container", ["default", "pandas"])
def test_a_searched_pipeline_of_columns(container):
    parts = [
        ("numbers", make_pipeline(SimpleImputer(), StandardScaler()), ["stamp", "narrow"]),
        ("words", make_pipeline(SimpleImputer(strategy="most_frequent"), ignoring()), ["colour"]),
        ("shops", TargetEncoder(random_state=0), ["shop", "colour"]),
        ("times", TableEncoder(), ["when"]),
        ("none", StandardScaler(), []),
    ]
    columns = ColumnTransformer(parts, transformer_weights={"numbers": 0.3})
    columns.set_params(words__onehotencoder__sparse_output=False).set_output(transform=container)
    model = make_pipeline(columns, "passthrough", LogisticRegression())
    search = GridSearchCV(model, {"logisticregression__C": [0.1, 1]}, cv=2).fit(X, LABELS)
    assert_agrees(search, LATER, X, within=1e-6)
    expected = ["string", "string", "double", "double", "int64"]
    assert types_of(search) == dict(zip(X.columns[[0, 1, 3, 4, 5]], expected, strict=True))
    assert types_of(search, X[X.columns[::-1]])["narrow"] == "float"


def test_text_passes_through_to_trees():
    columns = ColumnTransformer([("scaled", StandardScaler(), ["stamp"])], remainder="passthrough")
    model = make_pipeline(columns.set_output(transform="pandas"), DecisionTreeClassifier())
    assert_agrees(model.fit(X, LABELS), LATER)


def test_intervals_as_categories():
    whole, gapped = (pd.DataFrame({"age": pd.cut(v, [0, 5, 9])}) for v in ([1, 7], [1, 7, np.nan]))
    assert_agrees(ignoring().fit(whole), gapped)
    assert_agrees(ignoring().fit(gapped), whole)


def test_an_array_with_text_gets_numbered_inputs():
    rows = np.array([["a", 1.0], ["b", 2.0], ["a", 3.0]], object)
    model = DecisionTreeClassifier().fit(rows, [0, 1, 0])
    found = answers(session_of(model), pd.DataFrame(rows, columns=["x0", "x1"]))
    assert found["label"].tolist() == [0, 1, 0]


@pytest.mark.parametrize("library", ["polars", "arrow", "pandas on arrow"])
def test_other_libraries_tables(library):
    rows = pl.DataFrame({"word": ["a", "b", None], "size": pl.Series([1, 2, 3], dtype=pl.Float32)})
    if library != "polars":
        rows = rows.to_arrow()
    if library == "pandas on arrow":
        rows = rows.to_pandas(types_mapper=pd.ArrowDtype)
    model = make_pipeline(TableEncoder(), Ridge()).fit(rows, [1, 2, 3])
    assert types_of(model, rows) == {"word": "string", "size": "float"}


def test_columns_keep_names_that_clash():
    names = ["label", "label_", "probabilities", "t0", "t1", "X", "größe (m²)"]
    rows = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 7)), columns=names)
    model = LogisticRegression().fit(rows, rows.label > 0)
    assert list(types_of(model)) == names
    assert list(assert_agrees(model, rows)) == ["label__", "probabilities_"]


@pytest.mark.parametrize("classes", [["b", "é"], [False, True], [-1.0, 3.0], [7, 2**62]], ids=str)
def test_labels_keep_their_type(classes):
    model = DecisionTreeClassifier().fit([[0], [1]], classes)
    labels = assert_agrees(model, np.array([[0.0], [1.0]]))["label"].tolist()
    assert list(map(type, labels)) == list(map(type, classes))
    assert json.loads(session_of(model).get_modelmeta().custom_metadata_map["classes"]) == classes


def test_versions_are_pinned_and_the_bytes_repeat():
    model = ensemble.RandomForestClassifier(2, random_state=0).fit(X, LABELS)
    exported = to_onnx(model)
    opsets = {each.domain: each.version for each in exported.opset_import}
    assert (exported.ir_version, opsets) == (9, {"": 18, "ai.onnx.ml": 4})
    assert exported.SerializeToString() == to_onnx(model).SerializeToString()


def test_it_needs_no_scikit_learn():
    program = (
        "import sys; sys.modules['sklearn'] = sys.modules['onnxruntime'] = None\n"
        "from brisklearn import export, svm\n"
        "export.to_onnx(svm.SVC().fit([[0], [1]], [0, 1]))"
    )
    subprocess.run([sys.executable, "-c", program], check=True)


class OwnRidge(Ridge):
    pass


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (
            make_pipeline(ColumnTransformer([("fill", KNNImputer(), ["stamp"])]), Ridge()),
            "In step 'columntransformer': In transformer 'fill': This KNNImputer cannot",
        ),
        (ColumnTransformer([("bag", CountVectorizer(), "word")]), "'bag': This CountVectorizer"),
        (ColumnTransformer([("kept", "passthrough", ["word"])]), "column 'word' holds text"),
        (SimpleImputer(strategy="most_frequent"), "column 'word' is filled with the text"),
        (make_pipeline(TableEncoder(), RobustScaler()), "RobustScaler .* comes from sklearn"),
        (make_pipeline(TableEncoder(), OwnRidge()), "This OwnRidge .* its base, Ridge"),
        (make_pipeline(TableEncoder(), svm.SVR(kernel=np.inner)), "'svr': .* a function"),
        (
            make_pipeline(TableEncoder(), ensemble.GradientBoostingRegressor(init=Ridge())),
            "it starts from a Ridge",
        ),
        (GridSearchCV(DecisionTreeClassifier(), {"max_depth": [1]}, refit=False), "refit=False"),
    ],
    ids=["nested", "words", "text", "filled", "foreign", "subclass", "kernel", "init", "search"],
)
def test_refusals(model, message):
    rows = pd.DataFrame({"word": ["one", "two"] * 10, "stamp": np.arange(20.0)})
    with pytest.raises(ValueError, match=message):
        to_onnx(clone(model).fit(rows, np.arange(20) % 2))


@pytest.mark.parametrize(
    ("column", "message"),
    [
        ({"": ["a", "b"]}, "column 0 has an empty name"),
        ({"id": [2**60, 2**60 + 1]}, "column 'id' are integers that a double cannot hold"),
        ({"id": [1, "1"]}, "column 'id' holds a number and the same number as text"),
        ({"word": ["nan", None]}, "column 'word' holds both missing values and the word 'nan'"),
    ],
    ids=["name", "integers", "twins", "nan"],
)
def test_refused_columns(column, message):
    with pytest.raises(ValueError, match=f"This OneHotEncoder .*{message}"):
        to_onnx(OneHotEncoder().fit(pd.DataFrame(column)))


def test_the_table_encoder_refuses_gaps_beside_the_word_nan():
    with pytest.raises(ValueError, match=r"This TableEncoder .* the word 'nan'"):
        to_onnx(TableEncoder().fit(pd.DataFrame({"word": ["nan", None]})))


def test_a_model_too_large_for_a_file(monkeypatch):
    monkeypatch.setattr("brisklearn._to_onnx.graph._MOST_BYTES", 1000)
    with pytest.raises(ValueError, match=r"This DecisionTreeClassifier .* 2 GB"):
        to_onnx(DecisionTreeClassifier().fit(X, LABELS))


def test_bad_arguments():
    with pytest.raises(TypeError, match="must be a fitted estimator"):
        to_onnx(Ridge)
    with pytest.raises(NotFittedError):
        to_onnx(Ridge())
    with pytest.raises(TypeError, match="X must be a DataFrame or a 2-D array"):
        to_onnx(Ridge().fit([[0], [1]], [0, 1]), "model.onnx")
