"""scikit-learn's searches share work among candidates, and nobody can tell but by the time."""

import contextlib
import io
import re
import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn import clone, ensemble
from sklearn.compose import ColumnTransformer
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, KFold, RandomizedSearchCV
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler, TargetEncoder
from sklearn.random_projection import GaussianRandomProjection

import brisklearn
from accelerate.comparing import falling_back, natively
from brisklearn._accelerate.fallback import Fallback
from brisklearn._accelerate.searches import running, trials

RNG = np.random.default_rng(0)
X = RNG.normal(size=(90, 4)) + 1
y = X[:, 0] + RNG.normal(size=90)
LABELS = np.digitize(y, [0.5, 1.5])
FRAME = pd.DataFrame({"a": X[:, 0], "b": ["rare", *RNG.choice(["p", "q", "r"], 89)]})
ALPHAS = {"last__alpha": [0.1, 10.0, 1000.0]}


def chain(*steps, last=None):
    named = [(f"s{position}", step) for position, step in enumerate(steps)]
    return Pipeline([*named, ("last", Ridge() if last is None else last)])


def columns(encoder):
    return ColumnTransformer([("b", encoder, ["b"]), ("a", StandardScaler(), ["a"])])


def observed(search, X, y, **params):
    """All that a program can see of a fit, but for the times."""
    generator, printed = np.random.mtrand._rand, io.StringIO()
    generator.seed(0)
    with warnings.catch_warnings(record=True) as caught, contextlib.redirect_stdout(printed):
        warnings.simplefilter("default")
        try:
            results = clone(search).fit(X.copy(), y, **params).cv_results_
            outcome = {key: repr(list(each)) for key, each in results.items() if "time" not in key}
        except ValueError as error:
            outcome = repr(error)
    lines = re.sub(r"\.*(.*?)total time=.*", r"\1", printed.getvalue())
    warned = [(each.category, str(each.message), each.filename, each.lineno) for each in caught]
    return outcome, lines, warned, generator.random()


def assert_unchanged(search, X, y, **params):
    """The oracle is scikit-learn's own loop, around the same accelerated estimators."""

    def refuse():
        raise Fallback("the oracle")

    seen = []
    for is_oracle in (True, False):
        with pytest.MonkeyPatch.context() as patch, brisklearn.accelerate() as acceleration:
            if is_oracle:
                patch.setattr(running, "is_routing_enabled", refuse)
            seen.append(observed(search, X, y, **params))
    assert seen[1] == seen[0]
    if isinstance(seen[1][0], dict):
        assert f"{type(search).__name__}.fit" in {c.name for c in acceleration.report().native}
    return seen[1]


def grid(model, space, **options):
    return GridSearchCV(model, space, **{"cv": 3, "return_train_score": True} | options)


def count_fits(search, name, X, y):
    with brisklearn.accelerate(force_native=True) as acceleration:
        clone(search).set_params(refit=False).fit(X, y)
    report = acceleration.report()
    return sum(each.count for each in (*report.native, *report.fallbacks) if each.name == name)


def doubled_in_place(X):
    X *= 2
    return X


PIPELINES = {
    "plain": chain(StandardScaler(), "passthrough", PCA(3)),
    "unseeded": chain(StandardScaler(), GaussianRandomProjection(3), StandardScaler()),
    "in place": chain(StandardScaler(), FunctionTransformer(doubled_in_place)),
    "view, then in place": chain(FunctionTransformer(), FunctionTransformer(doubled_in_place)),
    "copy_X=False": chain(PCA(3), last=Ridge(copy_X=False)),
    "warns": chain(StandardScaler(), GaussianRandomProjection(9, random_state=0)),
}


@pytest.mark.parametrize("name", PIPELINES)
def test_pipelines(name):
    scoring = ["r2", "neg_max_error"]
    assert_unchanged(grid(PIPELINES[name], ALPHAS, scoring=scoring, refit="r2", verbose=10), X, y)


ENCODERS = {
    "fails on test rows": OneHotEncoder(),
    "warns on test rows": OneHotEncoder(handle_unknown="warn"),
    "cross-fitted": TargetEncoder(cv=KFold(3), target_type="continuous"),
}


@pytest.mark.parametrize("name", ENCODERS)
def test_frames(name):
    assert_unchanged(grid(chain(columns(ENCODERS[name])), ALPHAS), FRAME, y)


@pytest.mark.parametrize("error_score", [np.nan, "raise"])
@pytest.mark.parametrize(
    "space",
    [
        {"s1__n_components": [2, 99]},
        {"last__alpha": [-1, 1]},
        {"last__alpha": [-1, -2]},
        {"z": [1]},
    ],
    ids=["a step fails", "the model fails", "all fail", "no such parameter"],
)
def test_failures_are_reported_once(space, error_score):
    model = chain(StandardScaler(), PCA())
    assert_unchanged(grid(model, ALPHAS | space, error_score=error_score, verbose=2), X, y)


def test_a_single_candidate():
    assert_unchanged(grid(chain(StandardScaler()), {"last__alpha": [1]}), X, y)


def test_random_candidates_weights_and_an_unseeded_model():
    model = chain(StandardScaler(), PCA(), last=ensemble.RandomForestRegressor())
    space = {"last__n_estimators": [2, 3, 4], "s1__n_components": [1, 2]}
    search = RandomizedSearchCV(model, space, n_iter=4, cv=KFold(3, shuffle=True))
    weights = np.arange(90.0) % 3
    assert_unchanged(search, X, y, s0__sample_weight=weights, last__sample_weight=weights)


def test_each_run_of_steps_is_fitted_once_a_fold(monkeypatch):
    search = grid(chain(PCA(3), PCA()), {"s1__n_components": [1, 2], **ALPHAS})
    assert count_fits(search, "PCA.fit", X, y) == 3 * (1 + 2)
    monkeypatch.setattr(trials, "memory_limit", lambda: 0)
    assert count_fits(search, "PCA.fit", X, y) == 3 * 2 * 6


ENSEMBLES = [
    *(ensemble.RandomForestClassifier(), ensemble.ExtraTreesRegressor()),
    *(ensemble.BaggingClassifier(max_features=0.5), ensemble.BaggingRegressor()),
    *(ensemble.AdaBoostClassifier(), ensemble.AdaBoostRegressor()),
    ensemble.GradientBoostingClassifier(subsample=0.7),
    ensemble.GradientBoostingRegressor(n_iter_no_change=1, learning_rate=0.9),
    ensemble.HistGradientBoostingClassifier(max_features=0.5),
    ensemble.HistGradientBoostingRegressor(early_stopping=True, n_iter_no_change=1),
]


@pytest.mark.parametrize("model", ENSEMBLES, ids=lambda model: type(model).__name__)
def test_prefixes(model):
    model = clone(model).set_params(random_state=0)
    length = "max_iter" if hasattr(model, "max_iter") else "n_estimators"
    is_classifier = hasattr(model, "predict_proba")
    scoring, targets = ("neg_log_loss", LABELS) if is_classifier else ("r2", y)
    search = grid(model, {length: [2, 0, 5, 1]}, scoring=scoring, cv=2, refit=False)
    assert_unchanged(search, X, targets)


def test_a_forest_is_fitted_once_a_fold_and_warns_for_each_candidate():
    model = chain(StandardScaler(), last=ensemble.RandomForestRegressor(random_state=0))
    search = grid(model, {"last__n_estimators": [1, 2, 4]})
    assert count_fits(search, "RandomForestRegressor.fit", X, y) == 3
    assert len(assert_unchanged(search, X, y[:, None])[2]) >= 9


def test_workers_give_the_same_results():
    model = chain(StandardScaler(), last=ensemble.RandomForestRegressor(random_state=0))
    search = grid(model, {"last__n_estimators": [1, 3], "last__max_depth": [1, 2, 3]})
    with natively("GridSearchCV.fit"):
        alone = observed(search, X, y)[0]
        assert observed(search.set_params(n_jobs=2), X, y)[0] == alone


def test_the_best_model_holds_nothing_of_ours():
    with natively("GridSearchCV.fit"):
        best = grid(chain(StandardScaler()), ALPHAS).fit(X, y).best_estimator_
    assert best.memory is None
    assert "transform" not in vars(best[0])


def test_what_falls_back():
    with falling_back("GridSearchCV.fit", "scorer"):
        grid(chain(StandardScaler()), ALPHAS, scoring=lambda model, X, y: 0).fit(X, y)
    with falling_back("GridSearchCV.fit", "in common", force=False):
        grid(LogisticRegression(), {"C": [1, 2]}).fit(X, LABELS)
