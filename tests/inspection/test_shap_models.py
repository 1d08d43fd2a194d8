"""SHAP values of linear models, pipelines, the automatic models and all others."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import compose as their_compose
from sklearn import impute as their_impute
from sklearn import linear_model as their_linear
from sklearn import pipeline as their_pipeline
from sklearn import preprocessing as their_preprocessing

import shap_oracle
from brisklearn import ensemble, linear_model, preprocessing, svm, tree
from brisklearn.cluster import KMeans
from brisklearn.compose import make_column_transformer
from brisklearn.decomposition import PCA
from brisklearn.ensemble._auto.summands import typical_rows
from brisklearn.exceptions import DataWarning, NotFittedError
from brisklearn.feature_extraction.text import TfidfVectorizer
from brisklearn.impute import SimpleImputer
from brisklearn.inspection import shap_values
from brisklearn.model_selection import ConformalRegressor, GridSearchCV
from brisklearn.naive_bayes import MultinomialNB
from brisklearn.neighbors import KNeighborsRegressor
from brisklearn.pipeline import make_pipeline
from facilities import pl

RNG = np.random.default_rng(0)
X = RNG.normal(size=(120, 4))
Y = X[:, 0] + X[:, 1] * X[:, 2]
TOWNS = RNG.choice(["Ayr", "Bath", "Cork", "Derry", "Ely", "Fife"], 120)
TABLE = pd.DataFrame(
    {"size": np.where(X[:, 3] > 1, np.nan, X[:, 0]), "town": TOWNS, "age": X[:, 1], "id": X[:, 2]}
)
PRICES = X[:, 0] + 3 * (TOWNS == "Bath") + X[:, 1] / 2
TEXTS = ["good fine film", "bad dull film", "good plot", "dull plot", "fine cast", "bad cast"] * 4
LIKED = np.array([1, 0] * 12)


def assert_adds_up(result, expected, tolerance=1e-10):
    total = result.base_values + result.values.sum(axis=1)
    np.testing.assert_allclose(total, expected, rtol=0, atol=tolerance)


def front():
    numbers = make_pipeline(SimpleImputer(add_indicator=True), preprocessing.StandardScaler())
    return make_column_transformer(
        (preprocessing.OneHotEncoder(), ["town"]), (numbers, ["age", "size"])
    )


def their_front():
    imputer = their_impute.SimpleImputer(add_indicator=True)
    return their_compose.make_column_transformer(
        (their_preprocessing.OneHotEncoder(), ["town"]),
        (their_pipeline.make_pipeline(imputer, their_preprocessing.RobustScaler()), [2, 0]),
    )


def enumerated(model, table, background):
    def predict(cells):
        return model.predict(pd.DataFrame(cells, columns=table.columns).infer_objects())

    return shap_oracle.against_rows(predict, table.to_numpy()[0], background.to_numpy())


@pytest.mark.parametrize(
    ("model", "y", "units"),
    [
        (linear_model.Ridge(), Y, "target"),
        (linear_model.LinearRegression(), X[:, :2] + Y[:, None], "target"),
        (linear_model.LogisticRegression(), Y > 0, "log-odds"),
        (linear_model.LogisticRegression(), TOWNS, "softmax score"),
        (svm.LinearSVC(), Y > 0, "decision score"),
        (svm.SVC(kernel="linear"), Y > 0, "decision score"),
        (svm.SVR(kernel="linear"), Y, "target"),
        (their_linear.HuberRegressor(), Y, "target"),
    ],
    ids=["ridge", "two targets", "two classes", "six classes", "svc", "kernel", "svr", "theirs"],
)
def test_linear_values_equal_an_enumeration(model, y, units):
    score = getattr(model.fit(X, y), "decision_function", model.predict)
    found = shap_values(model, X[:1], background=X)
    np.testing.assert_allclose(
        found.values[0], shap_oracle.against_rows(score, X[0], X), atol=1e-12
    )
    assert_adds_up(found, score(X[:1]))
    assert (found.units, found.method) == (units, "exact")
    np.testing.assert_allclose(shap_values(model, sparse.csr_array(X)).values[:1], found.values)


def test_a_large_offset_costs_a_linear_model_no_digits():
    rows = np.round(X * 1024) / 1024
    model = linear_model.Ridge().fit(rows, Y)
    found, expected = shap_values(model, rows + 1.7e9), shap_values(model, rows)
    np.testing.assert_allclose(found.values, expected.values, rtol=0, atol=3e-7)


def test_a_log_link_is_named():
    model = their_linear.PoissonRegressor().fit(X, Y**2)
    assert_adds_up(found := shap_values(model, X), np.log(model.predict(X)))
    assert found.units == "log of the target"


@pytest.mark.parametrize("model", [linear_model.Ridge(), KNeighborsRegressor()], ids=repr)
def test_few_rows_are_not_silently_their_own_background(model):
    method = "sampled" if isinstance(model, KNeighborsRegressor) else "auto"
    with pytest.raises(ValueError, match="background=X_train"):
        shap_values(model.fit(X, Y), X[:1], method=method)
    with pytest.warns(DataWarning, match="only with each other"):
        shap_values(model, X[:3], method=method)


def test_a_scaler_knows_the_training_rows():
    model = make_pipeline(preprocessing.TableEncoder(), preprocessing.StandardScaler())
    model = make_pipeline(model, linear_model.Ridge()).fit(TABLE, PRICES)
    alone = shap_values(model, TABLE.iloc[0].to_dict())
    assert alone.background == "the training rows"
    expected = shap_values(model, TABLE[:1], background=TABLE)
    np.testing.assert_allclose(alone.values, expected.values, atol=1e-6)


@pytest.mark.parametrize(
    "model",
    [
        make_pipeline(front(), linear_model.Ridge()),
        make_pipeline(front(), ensemble.RandomForestRegressor(3, random_state=0)),
        make_pipeline(preprocessing.TableEncoder(), "passthrough", tree.DecisionTreeRegressor()),
        their_pipeline.make_pipeline(their_front(), their_linear.Ridge()),
        GridSearchCV(make_pipeline(front(), linear_model.Ridge()), {"ridge__alpha": [1, 9]}, cv=2),
        ConformalRegressor(make_pipeline(front(), linear_model.Ridge()), cv=2),
    ],
    ids=["linear", "forest", "table encoder", "theirs", "search", "conformal"],
)
def test_pipelines_credit_the_original_columns(model):
    found = shap_values(model.fit(TABLE, PRICES), TABLE[:1], background=TABLE[:9], method="exact")
    np.testing.assert_allclose(found.values[0], enumerated(model, TABLE, TABLE[:9]), atol=1e-6)
    assert found.feature_names == list(TABLE)
    assert found.data[0, 1] == TOWNS[0]


def test_the_flags_of_one_column_are_one_player():
    model = make_pipeline(front(), tree.DecisionTreeRegressor(max_depth=6)).fit(TABLE, PRICES + Y)
    row = sparse.csr_array(model[0].transform(TABLE[:1])).toarray()[0]
    expected = shap_oracle.along_paths(model[1].tree_, row, [1] * 6 + [2, 0, 0])
    np.testing.assert_allclose(shap_values(model, TABLE[:1]).values[0, :3], expected[:, 0])


def test_values_follow_the_order_of_the_columns_given():
    for model in tree.DecisionTreeRegressor(), make_pipeline(front(), linear_model.Ridge()):
        expected = shap_values(model.fit(TABLE, PRICES), TABLE).values
        found = shap_values(model, TABLE[TABLE.columns[::-1]])
        assert found.feature_names == list(TABLE)[::-1]
        np.testing.assert_allclose(found.values[:, ::-1], expected, atol=1e-12)
    without_dropped = shap_values(model, TABLE.drop(columns="id"))
    np.testing.assert_allclose(without_dropped.values, expected[:, :3], atol=1e-12)


@pytest.mark.parametrize("final", [linear_model.LogisticRegression(), MultinomialNB()], ids=repr)
def test_a_document_is_explained_by_its_terms(final):
    model = make_pipeline(TfidfVectorizer(), final).fit(TEXTS, LIKED)
    is_linear = hasattr(final, "decision_function")
    found = shap_values(model, ["good dull"], method="exact" if is_linear else "sampled")
    credits = {k: v for k, v in zip(found.feature_names, found.values[0], strict=True) if v}
    assert credits.keys() == {"good", "dull"}
    assert credits["good"] > 0 > credits["dull"]
    assert found.background == "an empty document"
    asked = model.decision_function if is_linear else lambda X: model.predict_proba(X)[:, 1]
    assert_adds_up(found, asked(["good dull"]))


def test_a_column_of_text_is_credited_as_one():
    table = pd.DataFrame({"length": X[:24, 0], "review": TEXTS})
    both = make_column_transformer((TfidfVectorizer(), "review"), remainder="passthrough")
    model = make_pipeline(both, linear_model.LogisticRegression()).fit(table, LIKED)
    assert_adds_up(found := shap_values(model, table), model.decision_function(table))
    assert ((found.values[:, 1] > 0) == LIKED).all()


def test_other_models_are_sampled_and_say_so():
    model = svm.SVR().fit(X, Y)
    with pytest.warns(UserWarning, match="estimates from 400 sampled orders"):
        found = shap_values(model, X[:5], background=X[20:30], n_permutations=400)
    assert "sampled" in repr(found)
    assert_adds_up(found, model.predict(X[:5]))
    expected = shap_oracle.against_rows(model.predict, X[0], X[20:30])
    np.testing.assert_allclose(found.values[0], expected, atol=0.02)
    alone = shap_values(model, X[3:4], background=X[20:30], n_permutations=400, method="sampled")
    np.testing.assert_allclose(alone.values, found.values[3:4], atol=1e-12)
    with pytest.raises(ValueError, match="SVR is neither a sum of trees nor linear"):
        shap_values(model, X, method="exact")
    with pytest.raises(ValueError, match="SVC is neither"):
        shap_values(svm.SVC(kernel="linear").fit(X, TOWNS), X, method="exact")


@pytest.mark.parametrize(
    "form",
    [pd.DataFrame, pl.from_pandas, lambda t: t.to_dict("records")],
    ids=["pd", "pl", "dicts"],
)
def test_steps_that_mix_columns_are_sampled_on_the_table(form):
    mixing = make_column_transformer(
        (PCA(1), ["age", "id"]), (preprocessing.OneHotEncoder(), ["town"])
    )
    model = make_pipeline(mixing, linear_model.Ridge()).fit(TABLE, PRICES)
    with pytest.warns(UserWarning, match="ColumnTransformer may mix the columns"):
        found = shap_values(model, form(TABLE[:2]), background=form(TABLE[5:9]), n_permutations=1)
    np.testing.assert_allclose(found.values[0], enumerated(model, TABLE, TABLE[5:9]), atol=1e-10)


def test_a_background_without_names_has_the_columns_of_x():
    model, turned = svm.SVR().fit(TABLE[["age", "id"]], Y), TABLE[["id", "age"]]
    expected = shap_values(model, turned[:2], background=turned[:9], method="sampled")
    for rows in turned[:2], pl.from_pandas(turned[:2]):
        found = shap_values(model, rows, background=turned[:9].to_numpy(), method="sampled")
        np.testing.assert_allclose(found.values, expected.values, atol=1e-12)


def test_sampling_gives_a_boosters_probabilities():
    model = ensemble.HistGradientBoostingClassifier(max_iter=3).fit(TABLE, TOWNS)
    found = shap_values(model, TABLE, method="sampled", max_background=4, n_permutations=4)
    assert (found.units, found.background) == ("probability", "4 of the 120 rows of X")
    assert_adds_up(found, model.predict_proba(TABLE))


@pytest.mark.parametrize("n_classes", [0, 2, 3])
def test_the_automatic_models_explain_one_row_alone(n_classes):
    table = TABLE.assign(sold=pd.Timestamp("2020-01-01") + pd.to_timedelta(X[:, 3] * 400, "D"))
    y = np.digitize(PRICES, [0.5, 2][: n_classes - 1]) if n_classes else 1000 + 50 * PRICES
    kind = ensemble.AutoClassifier if n_classes else ensemble.AutoRegressor
    model = kind(effort=0.2, random_state=0).fit(table, y)
    found = shap_values(model, table[:30], n_permutations=1)
    total = found.base_values + found.values.sum(axis=1)
    if n_classes:
        odds = np.exp(np.column_stack([0 * total, total]) if n_classes == 2 else total)
        shares = odds / odds.sum(axis=1, keepdims=True)
        np.testing.assert_allclose(shares, model.predict_proba(table[:30]), atol=1e-5)
    else:
        np.testing.assert_allclose(total, model.predict(table[:30]), rtol=1e-6)
    sizes = np.abs(found.values).reshape(30, 5, -1).mean(axis=(0, 2))
    assert sizes[:2].min() > sizes[3:].max()
    alone = shap_values(model, table[4:5], n_permutations=1)
    np.testing.assert_allclose(alone.values, found.values[4:5], atol=1e-4)
    against_itself = shap_values(model, table[:1], background=table[:1])
    np.testing.assert_allclose(against_itself.values, 0, atol=1e-12)


@pytest.mark.parametrize("weights", [None, 1.0 + np.arange(60) % 3], ids=["plain", "weighted"])
def test_an_automatic_model_stores_no_training_row(weights):
    rows = np.random.default_rng(0).normal(size=(60, 6))
    model = ensemble.AutoRegressor(effort=0.01, random_state=0).fit(rows, rows[:, 0], weights)
    stored = pickle.dumps(model)
    for kind in np.float32, np.float64:
        assert not any(row.astype(kind).tobytes() in stored for row in rows)
    assert np.isclose(model._typical_rows[:, None], rows).sum(axis=2).max() <= 3


def test_the_made_up_rows_follow_from_each_column_alone():
    rows = np.where(X > 1, np.nan, X)
    unlinked = np.random.default_rng(0).permuted(rows, axis=0)
    np.testing.assert_array_equal(typical_rows(rows, None, 0), typical_rows(unlinked, None, 0))
    found = typical_rows(np.array([[np.nan], [2], [1]]), np.array([1.0, 3, 6]), 0)
    np.testing.assert_array_equal(np.sort(found[:, 0]), [1] * 60 + [2] * 30 + [np.nan] * 10)


def test_bad_input_is_named():
    model = linear_model.Ridge().fit(TABLE[["age", "id"]], Y)
    with pytest.raises(NotFittedError):
        shap_values(linear_model.Ridge(), X)
    with pytest.raises(TypeError, match="nothing to explain"):
        shap_values(PCA().fit(X), X)
    with pytest.raises(TypeError, match="only labels"):
        shap_values(KMeans(2).fit(X), X)
    with pytest.raises(ValueError, match="background lacks 'id'"):
        shap_values(model, TABLE[["age", "id"]], background=TABLE[["age"]])
    with pytest.raises(ValueError, match="background has 4 features, but X has 2"):
        shap_values(model, TABLE[["age", "id"]], background=X)
    with pytest.raises(ValueError, match="expecting 4 features"):
        shap_values(tree.DecisionTreeRegressor().fit(X, Y), X[:, :3])
