"""A model fitted under the accelerator is an ordinary one to all else, and the other way round.

The classes come from the accelerator's own list, so a newly covered one is tried here unasked.
"""

import functools
import pickle
import subprocess
import sys
from importlib import import_module

import numpy as np
import pandas as pd
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from scipy import sparse
from sklearn import clone
from sklearn.base import is_regressor
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import plot_tree

import brisklearn
from accelerate.comparing import natively
from accelerate.peers import assert_onnx_agrees, assert_shap_adds_up, explained_output
from brisklearn._accelerate.coverage import all_targets

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

RNG = np.random.default_rng(0)
# float32 holds these exactly, so the libraries that round to it see the same rows.
X, LATER = RNG.normal(size=(2, 200, 4)).astype(np.float32).astype(np.float64)
VALUES = X[:, 0] + X[:, 1] * X[:, 2] + RNG.normal(size=200) / 4
CLASSES = np.digitize(VALUES, [-0.5, 0.8])

TARGETS = [target for target in all_targets() if target.owner]
MODULES = {target.owner: target.module for target in TARGETS}
FITTING = sorted({target.owner for target in TARGETS if ".fit" in target.shown_as})
PREDICTING = sorted({target.owner for target in TARGETS if ".fit" not in target.shown_as})
SINGLE_TREES = [name for name in FITTING if MODULES[name] == "sklearn.tree._classes"]
# An isolation forest has neither a max_depth nor an output that shap's values add up to.
ENSEMBLES = [
    name
    for name in FITTING
    if MODULES[name].startswith("sklearn.ensemble") and name != "IsolationForest"
]
LINEAR = [name for name in FITTING if MODULES[name].startswith("sklearn.linear_model")]

# Each goes to the classes that have such a parameter.
SETTINGS = {"random_state": 0, "n_estimators": 5, "radius": 3.0, "novelty": True, "n_clusters": 3}
OWN_SETTINGS = {
    "ElasticNet": {"alpha": 0.1},
    "HashingVectorizer": {"n_features": 64},
    "HDBSCAN": {"copy": True},
    "HistGradientBoostingClassifier": {"max_iter": 5},
    "HistGradientBoostingRegressor": {"max_iter": 5},
    "Lasso": {"alpha": 0.1},
    "LinearSVR": {"loss": "squared_epsilon_insensitive"},
    "LogisticRegressionCV": {
        **{"Cs": 3, "cv": 2, "l1_ratios": (0,)},
        **{"scoring": "accuracy", "use_legacy_attributes": False},
    },
    "MLPClassifier": {"hidden_layer_sizes": (8,), "max_iter": 10},
    "MLPRegressor": {"hidden_layer_sizes": (8,), "max_iter": 10},
    "PCA": {"n_components": 2},
    "RandomizedSearchCV": {"n_iter": 2},
    "TargetEncoder": {"random_state": "deprecated"},
}
ARGUMENTS = {
    "ColumnTransformer": ([("scaled", StandardScaler(), [0, 1]), ("kept", "passthrough", [2])],),
    "GridSearchCV": (make_pipeline(StandardScaler(), Ridge()), {"ridge__alpha": [1, 10]}),
}
ARGUMENTS["RandomizedSearchCV"] = ARGUMENTS["GridSearchCV"]
METHODS = (
    *("predict", "predict_proba", "decision_function", "score_samples"),
    *("transform", "apply", "kneighbors"),
)
# skl2onnx has no converter for these, or fails on plain models too. Its vectorizers tokenize by
# rules of their own.
NOT_IN_ONNX = (
    *("Agglomerative", "DBSCAN", "HDBSCAN", "TSNE", "Radius", "RandomizedSearch"),
    *("CountVectorizer", "TfidfVectorizer"),
)
FINDINGS = ("labels_", "embedding_")
WITHOUT_US = """
import pickle, sys
sys.modules["brisklearn"] = None
jobs = pickle.load(sys.stdin.buffer)
answers = {}
for name, (stored, methods, rows) in jobs.items():
    model = pickle.loads(stored)
    found = {method: getattr(model, method) for method in methods}
    answers[name] = {key: each(rows) if callable(each) else each for key, each in found.items()}
pickle.dump(answers, sys.stdout.buffer)
"""


def new(name, **settings):
    model = getattr(import_module(MODULES[name]), name)(*ARGUMENTS.get(name, ()))
    shared = {key: value for key, value in SETTINGS.items() if key in model.get_params()}
    return model.set_params(**shared | OWN_SETTINGS.get(name, {}) | settings)


def rows_for(name, table):
    if name.endswith("Vectorizer"):
        return [" ".join(f"w{code}" for code in row) for row in np.digitize(table, [-1, 0, 1])]
    if name in ("ComplementNB", "MultinomialNB"):
        return np.abs(table)
    if name in ("TfidfTransformer", "TruncatedSVD"):
        return sparse.csr_matrix(np.digitize(table, [-1, 0, 1]).astype(float))
    if name == "ColumnTransformer":
        return pd.DataFrame(table).add_prefix("x")
    if name.endswith("Encoder"):
        codes = np.digitize(table, [-1, 0, 1])
        return codes[:, 0] if name == "LabelEncoder" else codes
    return with_gaps(table) if name.endswith("Imputer") else table


def with_gaps(table):
    return np.where(np.roll(table, 1, axis=1) > 1, np.nan, table)


def fit(model, table=X, classes=CLASSES):
    name = type(model).__name__
    y = [] if name == "LabelEncoder" else [VALUES if is_regressor(model) else classes]
    return model.fit(rows_for(name, table), *y)


def fit_natively(model, *arguments):
    with brisklearn.accelerate(force_native=True) as acceleration:
        fit(model, *arguments)
    prefix, report = f"{type(model).__name__}.fit", acceleration.report()
    assert any(calls.name.startswith(prefix) for calls in report.native), report
    assert not any(calls.name.startswith(prefix) for calls in report.fallbacks), report
    return model


@functools.cache
def accelerated(name):
    return fit_natively(new(name))


def answers_of(model, rows):
    """What its methods give, or what it found in the training rows if it takes no others."""
    answers = {name: getattr(model, name)(rows) for name in METHODS if hasattr(model, name)}
    return answers or {name: getattr(model, name) for name in FINDINGS if hasattr(model, name)}


def assert_same_answers(found, expected):
    assert found
    assert found.keys() == expected.keys()
    for name in found:
        ours, theirs = (
            each[name].toarray() if sparse.issparse(each[name]) else np.asarray(each[name])
            for each in (found, expected)
        )
        assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape), name
        np.testing.assert_allclose(ours, theirs, rtol=1e-9, atol=1e-9, err_msg=name)


def mixed(table):
    """Gaps, and categories in the last column, which boosting moves to the front."""
    kinds = pd.Categorical.from_codes(np.digitize(table[:, 0], [-1, 0, 1]) - 1, list("cab"))
    return pd.DataFrame(with_gaps(table), columns=list("abcd")).assign(kind=kinds)


@pytest.fixture(scope="module")
def here_and_elsewhere():
    """Each model's answers under the accelerator, and those of its pickle without brisklearn."""
    cases = {name: (accelerated(name), rows_for(name, LATER)) for name in FITTING}
    booster = fit_natively(HistGradientBoostingClassifier(max_iter=5), mixed(X))
    cases["categories"] = booster, mixed(LATER)
    for algorithm in ("kd_tree", "ball_tree", "brute"):
        cases[algorithm] = fit_natively(new("KNeighborsClassifier", algorithm=algorithm)), LATER
    with brisklearn.accelerate(force_native=True):
        here = {name: answers_of(*case) for name, case in cases.items()}
        # After predicting and with the patches on, when anything of ours would be in the object.
        jobs = {n: (pickle.dumps(model), [*here[n]], rows) for n, (model, rows) in cases.items()}
    assert [name for name, job in jobs.items() if b"brisklearn" in job[0]] == []
    # scikit-learn's own gradient boosting calls a function that NumPy 2.6 deprecates.
    command = [sys.executable, "-W", "error", "-W", "ignore:numpy.isfortran", "-c", WITHOUT_US]
    done = subprocess.run(command, input=pickle.dumps(jobs), stdout=subprocess.PIPE, check=True)
    return here, pickle.loads(done.stdout)


@pytest.mark.parametrize("name", [*FITTING, "categories", "kd_tree", "ball_tree", "brute"])
def test_a_pickle_predicts_the_same_without_brisklearn(here_and_elsewhere, name):
    here, elsewhere = here_and_elsewhere
    assert_same_answers(here[name], elsewhere[name])


@pytest.mark.parametrize("name", PREDICTING)
def test_a_model_fitted_without_the_accelerator_predicts_natively(name):
    plain, rows = fit(new(name)), rows_for(name, LATER)
    model = pickle.loads(pickle.dumps(plain))
    with brisklearn.accelerate(force_native=True) as acceleration:
        found = answers_of(model, rows)
    report = acceleration.report()
    assert any(calls.name.startswith(f"{name}.") for calls in report.native), report
    assert not report.fallbacks, report
    assert_same_answers(found, answers_of(plain, rows))


@pytest.mark.parametrize("name", SINGLE_TREES + [n for n in ENSEMBLES if not n.startswith("Hist")])
def test_plot_tree(name):
    model = fit_natively(new(name, **({} if name.startswith("Ada") else {"max_depth": 2})))
    tree = np.ravel(np.array(getattr(model, "estimators_", [model]), dtype=object))[-1]
    boxes = plot_tree(tree, filled=True, ax=FigureCanvasAgg(Figure()).figure.subplots())
    texts = [box.get_text() for box in boxes if "samples" in box.get_text()]
    # The rows that reach each node, found by scikit-learn's own walk.
    seen = X[np.unique(model.estimators_samples_[-1])] if hasattr(model, "bootstrap") else X
    counts = np.ravel(tree.decision_path(seen).sum(axis=0))
    assert len(texts) > 1
    assert sorted(int(t.split("samples = ")[1].split()[0]) for t in texts) == sorted(counts)


@pytest.mark.ecosystem
@pytest.mark.parametrize("name", SINGLE_TREES + [n for n in ENSEMBLES if not n.startswith("Ada")])
def test_shap_explains_trees(name):
    """It takes no AdaBoost, and only two classes in GradientBoostingClassifier."""
    classes = CLASSES > 0 if name.startswith("Gradient") else CLASSES
    for table in [X] if name.startswith("Gradient") else [X, with_gaps(X)]:
        model = fit_natively(new(name), table, classes)
        assert_shap_adds_up("TreeExplainer", model, table, explained_output(model, table))


@pytest.mark.ecosystem
@pytest.mark.parametrize("name", LINEAR)
def test_shap_explains_linear_models(name):
    model = accelerated(name)
    assert_shap_adds_up("LinearExplainer", model, LATER[:50], explained_output(model, LATER[:50]))


@pytest.mark.ecosystem
@pytest.mark.parametrize("name", [name for name in FITTING if not name.startswith(NOT_IN_ONNX)])
def test_onnx_predicts_the_same(name):
    """On plain models too, it fails with a radius, or in encoding three classes."""
    model = new(name, **({"radius": None} if name == "NearestNeighbors" else {}))
    fit_natively(model, X, CLASSES // 2 if name == "TargetEncoder" else CLASSES)
    assert_onnx_agrees(model, rows_for(name, LATER), model)


@pytest.mark.ecosystem
@pytest.mark.parametrize(
    ("name", "member"),
    [
        ("BalancedRandomForestClassifier", "DecisionTreeClassifier"),
        ("BalancedBaggingClassifier", "DecisionTreeClassifier"),
        ("EasyEnsembleClassifier", "AdaBoostClassifier"),
        ("RUSBoostClassifier", "DecisionTreeClassifier"),
    ],
)
def test_imbalanced_ensembles_agree_with_plain_runs(name, member):
    from imblearn import ensemble

    model, rare = getattr(ensemble, name)(n_estimators=5, random_state=0), VALUES > 1
    expected = answers_of(clone(model).fit(X, rare), LATER)
    with natively(f"{member}.fit"):
        found = answers_of(model.fit(X, rare), LATER)
    assert_same_answers(found, expected)


@pytest.mark.ecosystem
def test_smote_in_its_pipeline_agrees_with_a_plain_run():
    from imblearn.over_sampling import SMOTE
    from imblearn.pipeline import make_pipeline

    model = make_pipeline(StandardScaler(), SMOTE(random_state=0), new("LogisticRegression"))
    expected = answers_of(clone(model).fit(X, VALUES > 1), LATER)
    with natively("NearestNeighbors.kneighbors", "LogisticRegression.fit"):
        found = answers_of(model.fit(X, VALUES > 1), LATER)
    assert_same_answers(found, expected)
