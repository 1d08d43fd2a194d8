"""Fitted attributes and outputs have scikit-learn's types and shapes, whatever the shape of y."""

import importlib
from numbers import Integral

import numpy as np
import pytest

from brisklearn.decomposition import PCA
from brisklearn.exceptions import UnsupportedParameterError
from brisklearn.gaussian_process import GaussianProcessRegressor, kernels

pytest.importorskip("sklearn")
pytestmark = pytest.mark.filterwarnings("ignore")

X, Y = np.hsplit(np.random.default_rng(0).normal(size=(30, 5)), [3])
FLAT, COLUMN, PAIR = Y[:, 0], Y[:, :1], Y
LABELS = np.arange(30)
METHODS = "predict predict_proba predict_log_proba decision_function transform score_samples"
# These differ on purpose, as docs/coming-from-scikit-learn.md says.
OWN_WAY = {"Ridge.n_iter_", "GaussianProcessRegressor.kernel_"}
LACKING = {"solver_", "sparse_coef_", "t_"}


def assert_alike(ours, theirs, what):
    if isinstance(theirs, (list, tuple)):
        assert type(ours) is type(theirs), what
        for own, other in zip(ours, theirs, strict=True):
            assert_alike(own, other, what)
        return
    # NumPy's float64 is also a Python float, but not the reverse.
    assert isinstance(ours, Integral if isinstance(theirs, Integral) else type(theirs)), what
    assert np.shape(ours) == np.shape(theirs), what
    assert np.asarray(ours).dtype == np.asarray(theirs).dtype, what


def compare(family, name, y, options):
    """Returns the two fitted models."""
    ours, theirs = (
        getattr(importlib.import_module(f"{library}.{family}"), name)(**options).fit(X, y)
        for library in ("brisklearn", "sklearn")
    )
    for key in filter(lambda key: key[-1] == "_" != key[0] and hasattr(theirs, key), dir(theirs)):
        if key not in LACKING and f"{name}.{key}" not in OWN_WAY:
            assert_alike(getattr(ours, key), getattr(theirs, key), key)
    for method in filter(lambda method: hasattr(theirs, method), METHODS.split()):
        assert_alike(getattr(ours, method)(X[:4]), getattr(theirs, method)(X[:4]), method)
    assert_alike(ours.score(X, y), theirs.score(X, y), "score")
    return ours, theirs


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("LinearRegression", {}),
        ("LinearRegression", {"positive": True}),
        ("Ridge", {}),
        ("Ridge", {"positive": True}),
        ("RidgeCV", {"store_cv_results": True}),
        ("RidgeCV", {"store_cv_results": True, "scoring": "r2"}),
        ("RidgeCV", {"alpha_per_target": True}),
        ("RidgeCV", {"cv": 2}),
        ("Lasso", {"alpha": 0.1}),
        ("ElasticNet", {"alpha": 0.1}),
        ("LassoCV", {"alphas": 3, "cv": 2}),
    ],
    ids=str,
)
@pytest.mark.parametrize("fit_intercept", [True, False])
def test_regressors(name, options, fit_intercept):
    for y in (FLAT, COLUMN) if name == "LassoCV" else (FLAT, COLUMN, PAIR):
        compare("linear_model", name, y, {**options, "fit_intercept": fit_intercept})


@pytest.mark.parametrize("name", ["LogisticRegression", "Perceptron"])
@pytest.mark.parametrize("fit_intercept", [True, False])
def test_classifiers(name, fit_intercept):
    for y in (LABELS % 2, LABELS % 3, LABELS[:, np.newaxis] % 2):
        compare("linear_model", name, y, {"fit_intercept": fit_intercept})


@pytest.mark.parametrize("n_components", [None, 2, 0.5])
def test_pca(n_components):
    ours, theirs = compare("decomposition", "PCA", None, {"n_components": n_components})
    positions = theirs.transform(X)
    assert_alike(ours.inverse_transform(positions), theirs.inverse_transform(positions), "inverse")


@pytest.mark.parametrize("y", [FLAT, COLUMN, PAIR], ids=["flat", "column", "pair"])
def test_gaussian_process(y):
    models = compare("gaussian_process", "GaussianProcessRegressor", y, {"optimizer": None})
    for flag in ("return_std", "return_cov"):
        assert_alike(*(model.predict(X[:4], **{flag: True}) for model in models), flag)
    assert_alike(*(model.sample_y(X[:4], 3) for model in models), "sample_y")
    assert_alike(*(model.log_marginal_likelihood() for model in models), "likelihood")


def test_values_that_only_scikit_learn_takes_are_refused_as_unsupported():
    from sklearn.gaussian_process.kernels import RBF

    for model in [
        PCA(0),
        GaussianProcessRegressor(RBF()),
        GaussianProcessRegressor(kernels.Sum(kernels.RBF(), RBF())),
        GaussianProcessRegressor(kernels.Matern(nu=50)),
        GaussianProcessRegressor(optimizer=min),
    ]:
        with pytest.raises(UnsupportedParameterError):
            model.fit(X, FLAT)
