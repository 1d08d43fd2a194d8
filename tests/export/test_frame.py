"""What holds for every model: mixing the libraries, refusals, and freedom from brisklearn."""

import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn import calibration, compose, ensemble, linear_model, model_selection, pipeline

from brisklearn.compose import ColumnTransformer, make_column_selector
from brisklearn.datasets import load_penguins
from brisklearn.decomposition import GPLVM
from brisklearn.dummy import DummyClassifier
from brisklearn.exceptions import NotFittedError
from brisklearn.export import to_sklearn
from brisklearn.gaussian_process import GaussianProcessRegressor
from brisklearn.gaussian_process.kernels import RBF, WhiteKernel
from brisklearn.metrics import get_scorer, pairwise_distances
from brisklearn.model_selection import KFold
from brisklearn.pipeline import Pipeline, make_pipeline
from brisklearn.preprocessing import FunctionTransformer, StandardScaler, TableEncoder
from brisklearn.semi_supervised import LabelSpreading
from export.twins import assert_alike, checked_twin

X = np.random.default_rng(0).normal(size=(30, 3))
Y = (X[:, 0] > 0).astype(int)
WITHOUT_US = """
import pickle, sys
sys.modules["brisklearn"] = None
model, X, expected = pickle.load(sys.stdin.buffer)
assert (model.predict(X) == expected).all()
"""


class Mine(StandardScaler):
    pass


@pytest.fixture(scope="module")
def penguins():
    table = pd.read_csv(load_penguins().path)
    return table.drop(columns="species"), table["species"]


def test_the_result_works_where_brisklearn_is_absent(penguins):
    model = make_pipeline(TableEncoder(), "passthrough", linear_model.RidgeClassifier())
    model.fit(*penguins)
    job = pickle.dumps((to_sklearn(model), penguins[0], model.predict(penguins[0])))
    subprocess.run([sys.executable, "-c", WITHOUT_US], input=job, check=True)


def test_ours_inside_their_pipeline_and_column_transformer(penguins):
    columns = compose.make_column_transformer(
        (TableEncoder(), make_column_selector(dtype_exclude="number")),
        (StandardScaler(), make_column_selector("year", dtype_include=[int, bool, "datetime"])),
    )
    model = pipeline.make_pipeline(columns, StandardScaler(), linear_model.RidgeClassifier())
    twin = checked_twin(model.fit(*penguins), penguins[0])
    selected = [select(penguins[0]) for _, _, select in twin[0].transformers]
    assert selected == [["island", "sex"], ["year"]]


def test_templates_and_splitters_among_their_parameters():
    model = calibration.CalibratedClassifierCV(LabelSpreading(alpha=0.5), cv=KFold(2)).fit(X, Y)
    twin = checked_twin(model, X)
    assert (twin.cv.n_splits, twin.estimator.alpha) == (2, 0.5)
    sklearn.clone(twin).fit(X, Y)


def test_their_search_inside_their_pipeline():
    grid = {"standardscaler": [StandardScaler(), TableEncoder()]}
    search = model_selection.GridSearchCV(make_pipeline(StandardScaler(), DummyClassifier()), grid)
    checked_twin(pipeline.make_pipeline(search).fit(X, Y), X)


def test_ours_as_their_target_transformer():
    model = compose.TransformedTargetRegressor(transformer=StandardScaler())
    checked_twin(model.fit(X, 100 + X[:, 0]), X)


def test_a_parameter_without_a_counterpart_is_refused():
    with pytest.raises(ValueError, match="a parameter's value"):
        to_sklearn(linear_model.RidgeCV(scoring=get_scorer("r2")).fit(X, Y))


def test_a_template_unlike_its_fitted_copies():
    member = GaussianProcessRegressor(RBF(2.0) + WhiteKernel(), optimizer=None)
    twin = checked_twin(ensemble.BaggingRegressor(member, 2, random_state=0).fit(X, Y), X)
    assert twin.estimator.kernel.k1.length_scale == 2
    sklearn.clone(twin).fit(X, Y)


def test_a_generator_becomes_a_random_state_with_the_same_draws():
    model = DummyClassifier(strategy="uniform", random_state=np.random.default_rng(1)).fit(X, Y)
    checked_twin(model, X)


def test_nothing_is_shared_with_the_model():
    model = make_pipeline(StandardScaler(), linear_model.Ridge()).fit(X, Y)
    expected, twin = model.predict(X), to_sklearn(model)
    twin[0].mean_ += 1
    twin[1].coef_ += 1
    assert_alike(model.predict(X), expected, 0)


def test_a_lambda_is_kept():
    twin = to_sklearn(make_pipeline(FunctionTransformer(lambda X: -X)).fit(X))
    assert_alike(twin.transform(X), -X)


def test_a_refusal_names_the_step():
    inner = ColumnTransformer([("latent", GPLVM(max_iter=1), [0, 1, 2])])
    with pytest.warns(Warning, match="max_iter"):
        model = Pipeline([("prepare", inner)]).fit(X)
    with pytest.raises(ValueError, match=r"step 'prepare'.*transformer 'latent'.*this GPLVM"):
        to_sklearn(model)


def test_a_subclass_is_refused():
    with pytest.raises(ValueError, match=r"step 'mine'.*this Mine.*brisklearn's StandardScaler"):
        to_sklearn(pipeline.make_pipeline(Mine()).fit(X))


def test_a_function_of_ours_is_refused():
    with pytest.raises(ValueError, match="holds 'pairwise_distances', which needs brisklearn"):
        to_sklearn(FunctionTransformer(pairwise_distances).fit(X))


@pytest.mark.parametrize(
    "model", [StandardScaler(), make_pipeline(StandardScaler()), linear_model.Ridge()]
)
def test_an_unfitted_model(model):
    with pytest.raises(NotFittedError):
        to_sklearn(model)


@pytest.mark.parametrize("thing", [None, StandardScaler, X, KFold()])
def test_something_that_is_no_estimator(thing):
    with pytest.raises(TypeError, match="fitted estimator"):
        to_sklearn(thing)


def test_without_scikit_learn(monkeypatch):
    model = StandardScaler().fit(X)
    monkeypatch.setitem(sys.modules, "sklearn", None)
    with pytest.raises(ImportError, match="needs scikit-learn: pip install"):
        to_sklearn(model)


def test_an_untested_version_warns(monkeypatch):
    monkeypatch.setattr(sklearn, "__version__", "1.99.0")
    with pytest.warns(RuntimeWarning, match="1.99.0"):
        to_sklearn(StandardScaler().fit(X))
