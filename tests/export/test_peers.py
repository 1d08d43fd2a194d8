"""Converted models in the libraries that read scikit-learn's, against our own predictions."""

import numpy as np
import pytest

from accelerate.peers import assert_onnx_agrees, assert_shap_adds_up, explained_output
from brisklearn import clone, ensemble, linear_model, neighbors, preprocessing, tree
from brisklearn.cluster import KMeans
from brisklearn.compose import ColumnTransformer
from brisklearn.decomposition import PCA
from brisklearn.export import to_sklearn
from brisklearn.impute import SimpleImputer
from brisklearn.neural_network import MLPClassifier, MLPRegressor
from brisklearn.pipeline import make_pipeline

pytestmark = [pytest.mark.ecosystem, pytest.mark.filterwarnings("ignore:.*max_iter")]

RNG = np.random.default_rng(0)
X, LATER = RNG.normal(size=(2, 200, 4)).astype(np.float32).astype(np.float64)
VALUES = X[:, 0] + X[:, 1] * X[:, 2] + RNG.normal(size=200) / 4
CLASSES = np.digitize(VALUES, [-0.5, 0.8])

TREES = [
    tree.DecisionTreeClassifier(),
    tree.DecisionTreeRegressor(),
    ensemble.RandomForestClassifier(5),
    ensemble.RandomForestRegressor(5),
    ensemble.ExtraTreesClassifier(5),
    ensemble.ExtraTreesRegressor(5),
    ensemble.HistGradientBoostingClassifier(max_iter=5),
    ensemble.HistGradientBoostingRegressor(max_iter=5),
]
LINEAR = [
    linear_model.LogisticRegression(),
    linear_model.Perceptron(),
    linear_model.LinearRegression(),
    linear_model.Ridge(),
    linear_model.RidgeCV(),
    linear_model.Lasso(0.1),
    linear_model.LassoCV(cv=2),
    linear_model.ElasticNet(0.1),
]
OTHERS = [
    ensemble.AdaBoostClassifier(n_estimators=5),
    ensemble.BaggingClassifier(n_estimators=3),
    ensemble.BaggingRegressor(n_estimators=3),
    ensemble.VotingRegressor([("line", LINEAR[3]), ("near", neighbors.KNeighborsRegressor())]),
    neighbors.KNeighborsClassifier(),
    neighbors.KNeighborsRegressor(),
    MLPClassifier((8,), max_iter=10),
    MLPRegressor(hidden_layer_sizes=(8,), max_iter=10),
    KMeans(3),
    PCA(2),
    preprocessing.MinMaxScaler(),
    preprocessing.PolynomialFeatures(),
]


def name_of(model):
    return type(model).__name__


def fitted(model, table=X):
    model = clone(model)
    if "random_state" in model.get_params():
        model.set_params(random_state=0)
    is_classifier = name_of(model).endswith(("Classifier", "LogisticRegression", "Perceptron"))
    return model.fit(table, CLASSES if is_classifier else VALUES)


def with_gaps(table):
    return np.where(np.roll(table, 1, axis=1) > 1, np.nan, table)


@pytest.mark.parametrize("prepare", [np.asarray, with_gaps])
@pytest.mark.parametrize("model", TREES, ids=name_of)
def test_shap_explains_trees(model, prepare):
    model, rows = fitted(model, prepare(X)), prepare(LATER)
    assert_shap_adds_up("TreeExplainer", to_sklearn(model), rows, explained_output(model, rows))


@pytest.mark.parametrize("model", LINEAR, ids=name_of)
def test_shap_explains_linear_models(model):
    model, rows = fitted(model), LATER[:50]
    assert_shap_adds_up("LinearExplainer", to_sklearn(model), rows, explained_output(model, rows))


@pytest.mark.parametrize("model", TREES + LINEAR + OTHERS, ids=name_of)
def test_onnx_predicts_the_same(model):
    model = fitted(model)
    assert_onnx_agrees(to_sklearn(model), LATER, model)


@pytest.mark.parametrize("kind", [preprocessing.OneHotEncoder, preprocessing.OrdinalEncoder])
def test_onnx_encodes_the_same(kind):
    model = kind().fit(np.digitize(X, [-1, 0, 1]))
    assert_onnx_agrees(to_sklearn(model), np.digitize(LATER, [-1, 0, 1]), model)


def test_onnx_runs_a_pipeline_with_gaps():
    numbers = make_pipeline(SimpleImputer(), preprocessing.StandardScaler())
    columns = ColumnTransformer([("numbers", numbers, [0, 1]), ("rest", SimpleImputer(), [3])])
    model = make_pipeline(columns, linear_model.LogisticRegression()).fit(with_gaps(X), CLASSES)
    assert_onnx_agrees(to_sklearn(model), with_gaps(LATER), model)
