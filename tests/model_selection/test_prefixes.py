"""Candidates that are prefixes of one fit come from it, and score as if they did not."""

import warnings

import numpy as np
import pytest
from sklearn import tree

from brisklearn import _core, ensemble
from brisklearn._meta.likeness import fingerprint
from brisklearn._meta.prefixes import _BY_CLASS, prefixes_of
from brisklearn._numeric.search import RowSearch
from brisklearn._runtime.seeds import draw_seed
from brisklearn.base import clone, is_classifier
from brisklearn.exceptions import ConvergenceWarning
from brisklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from brisklearn.pipeline import Pipeline
from brisklearn.preprocessing import StandardScaler
from model_selection.separate_fits import (
    assert_as_separate,
    count_calls,
    scores_in,
    searched,
    separate_scores,
    table,
)

STOPPING = {"early_stopping": True, "n_iter_no_change": 3, "validation_fraction": 0.3}
BOOSTING = {"min_samples_leaf": 3, "learning_rate": 0.4, "random_state": 0}
MODELS = {
    "forest": ensemble.RandomForestClassifier(class_weight="balanced_subsample", random_state=0),
    "forest regressor": ensemble.RandomForestRegressor(random_state=np.random.RandomState(0)),
    "extra trees": ensemble.ExtraTreesClassifier(random_state=0),
    "extra trees regressor": ensemble.ExtraTreesRegressor(random_state=0),
    "bagging": ensemble.BaggingClassifier(max_features=0.6, random_state=0),
    "bagging theirs": ensemble.BaggingRegressor(tree.ExtraTreeRegressor(), random_state=0),
    "adaboost": ensemble.AdaBoostClassifier(random_state=0),
    "boosting": ensemble.HistGradientBoostingClassifier(
        max_features=0.5, subsample=0.7, **BOOSTING
    ),
    "boosting stops": ensemble.HistGradientBoostingClassifier(**STOPPING, **BOOSTING),
    "boosting regressor stops": ensemble.HistGradientBoostingRegressor(**STOPPING, **BOOSTING),
    "boosting stops by score": ensemble.HistGradientBoostingRegressor(
        scoring="neg_mean_absolute_error", **STOPPING, **BOOSTING
    ),
    "exact boosting": ensemble.GradientBoostingClassifier(subsample=0.7, **BOOSTING),
    "exact boosting stops": ensemble.GradientBoostingRegressor(n_iter_no_change=2, **BOOSTING),
    "neighbours": KNeighborsClassifier(),
    "neighbours regressor": KNeighborsRegressor(weights="distance"),
}
LENGTHS = [4, 1, 14, 7]


def case(model):
    """A grid of lengths, rows, targets and a scoring that reads every bit of the predictions."""
    grid = {_BY_CLASS[type(model)].length: LENGTHS}
    if is_classifier(model):
        return grid, *table(n_classes=3), "neg_log_loss"
    return grid, *table(n_classes=0), "r2"


def test_every_declared_class_is_tested():
    assert set(_BY_CLASS) == set(map(type, MODELS.values()))


@pytest.mark.parametrize("name", MODELS)
def test_one_fit_gives_the_scores_of_separate_fits(name, monkeypatch):
    model = MODELS[name]
    assert_as_separate(model, *case(model))
    fits = count_calls(monkeypatch, type(model), "fit")
    searched(model, *case(model))
    assert len(fits) == 3


def assert_same_state(found, expected, path):
    assert type(found) is type(expected), path
    if isinstance(found, dict):
        assert found.keys() == expected.keys(), path
        for key in found:
            assert_same_state(found[key], expected[key], f"{path}.{key}")
    elif isinstance(found, (list, tuple)):
        for one, other in zip(found, expected, strict=True):
            assert_same_state(one, other, path)
    elif isinstance(found, (np.ndarray, float)):
        np.testing.assert_array_equal(found, expected, err_msg=path)
    elif getattr(found, "__dict__", None):
        assert_same_state(found.__getstate__(), expected.__getstate__(), path)
    else:
        assert fingerprint(found) == fingerprint(expected), path


@pytest.mark.parametrize("name", [name for name in MODELS if prefixes_of(MODELS[name], True)])
def test_a_cut_model_has_all_the_state_of_a_shorter_fit(name):
    """Fails when a family gains fitted state that depends on the length."""
    template, prefixes = MODELS[name], prefixes_of(MODELS[name], True)
    _, X, y, _ = case(template)
    longest = clone(template).set_params(**{prefixes.length: 14}).fit(X, y)
    for length in (1, 3, 5, 8, 14):
        model = clone(template).set_params(**{prefixes.length: length})
        expected = clone(model).fit(X, y)
        prefixes.fit_from(longest, model)
        assert_same_state(vars(model), vars(expected), name)


def test_a_callable_gets_a_whole_model_of_its_own():
    def interval_width(model, X, y):
        lower, upper = model.predict_interval(X)
        return float(np.mean(lower - upper))

    def vandal(model, X, y):
        score = model.score(X, y) + len(model.estimators_)
        model.estimators_[0].tree_ = model.estimators_[-1].tree_
        return score

    for name, scorer in (("forest regressor", interval_width), ("forest", vandal)):
        assert_as_separate(MODELS[name], *case(MODELS[name])[:3], scorer)
    model = ensemble.RandomForestClassifier(oob_score=True, random_state=0)
    assert_as_separate(model, *case(model)[:3], lambda model, X, y: model.oob_score_)


@pytest.mark.parametrize("name", ["forest", "boosting", "bagging", "adaboost", "exact boosting"])
def test_unseeded_lengths_are_separate_fits_with_one_seed_for_each_fold(name, monkeypatch):
    model, generator = clone(MODELS[name]).set_params(random_state=None), np.random.mtrand._rand
    grid, X, y, scoring = case(model)
    generator.seed(0)
    seeds = [draw_seed(None) for _ in range(3)]
    expected = [
        separate_scores(clone(model).set_params(random_state=seed), grid, X, y, scoring)[..., fold]
        for fold, seed in enumerate(seeds)
    ]
    generator.seed(0)
    fits = count_calls(monkeypatch, type(model), "fit")
    found = scores_in(searched(model, grid, X, y, scoring))
    np.testing.assert_array_equal(found, np.stack(expected, axis=-1))
    assert len(fits) == 3


def test_an_unseeded_candidate_that_is_listed_twice_is_fitted_twice():
    grid = {"n_estimators": [2, 4], "random_state": [None, None]}
    np.random.mtrand._rand.seed(0)
    results = searched(ensemble.ExtraTreesRegressor(), grid, *table(n_classes=0))
    assert len(set(results["mean_test_score"])) == 4


def test_a_subclass_is_fitted_for_each_length():
    class Shifted(KNeighborsRegressor):
        def fit(self, X, y):
            return super().fit(X, y + self.n_neighbors)

    assert_as_separate(Shifted(), {"n_neighbors": LENGTHS}, *table(n_classes=0))


def test_neighbours_are_queried_once_for_all_counts_and_weights(monkeypatch):
    model = Pipeline([("scale", StandardScaler()), ("knn", KNeighborsClassifier())])
    grid = {"knn__n_neighbors": [*LENGTHS, 61, 0], "knn__weights": ["uniform", "distance"]}
    X, y = table(n_classes=3)
    X = (X > 1).astype(float)  # Many distances tie.
    assert_as_separate(model, grid, X, y, "neg_log_loss")
    queries = count_calls(monkeypatch, RowSearch, "nearest")
    with warnings.catch_warnings(action="ignore"):
        searched(model, grid, X, y, ["accuracy", "neg_log_loss"])
    assert len(queries) == 3 * 2


def test_precomputed_distances():
    X, y = table()
    distances = np.abs(X[:, None] - X).sum(axis=2)
    grid = {"n_neighbors": LENGTHS}
    found = searched(KNeighborsClassifier(metric="precomputed"), grid, distances, y)
    expected = searched(KNeighborsClassifier(metric="manhattan"), grid, X, y)
    np.testing.assert_array_equal(found["mean_test_score"], expected["mean_test_score"])


def test_weights_and_other_parameters():
    model, weights = MODELS["forest"], np.arange(90.0) % 3
    grid = {"n_estimators": [2, 5], "random_state": [0, 1], "max_depth": [1, 3]}
    assert_as_separate(model, grid, *table(), "neg_log_loss", sample_weight=weights)


def test_a_shorter_fit_succeeds_where_the_longest_fails(monkeypatch):
    add_round = _core.Booster.add_round

    def diverges(self, rate, seed, number, *others):
        if number == 5:
            raise ValueError("diverged")
        return add_round(self, rate, seed, number, *others)

    monkeypatch.setattr(_core.Booster, "add_round", diverges)
    assert_as_separate(MODELS["boosting"], *case(MODELS["boosting"]))


def test_only_the_fits_that_are_long_enough_warn():
    model, counts = ensemble.AdaBoostClassifier(learning_rate=1e5, random_state=0), []
    for run in (separate_scores, searched):
        with pytest.warns(ConvergenceWarning) as caught:
            run(model, *case(model))
        counts.append(len(caught))
    assert counts[0] == counts[1] < 3 * len(LENGTHS)
