"""ConformalClassifier: its sets against a direct computation, and their coverage."""

import numpy as np
import pandas as pd
import pytest

import brisklearn
from brisklearn.linear_model import LogisticRegression, Ridge
from brisklearn.model_selection import ConformalClassifier, KFold
from brisklearn.neighbors import KNeighborsClassifier
from brisklearn.svm import LinearSVC

NAMES = np.array(["common", "rare", "usual"])


def blobs(n_rows, seed=0):
    rng = np.random.default_rng(seed)
    codes = rng.choice(3, n_rows, p=[0.55, 0.06, 0.39])
    return rng.normal(size=(n_rows, 3)) + np.eye(3)[codes], NAMES[codes]


def covered(model, X, y, level=0.9):
    return model.predict_set(X, level=level)[model.classes_ == y[:, None]]


def test_sets_follow_the_order_statistic_and_are_never_empty():
    inner, (X, y) = LogisticRegression().fit(*blobs(200, seed=1)), blobs(99)
    model, shares = ConformalClassifier(inner, cv="prefit").fit(X, y), inner.predict_proba(X)
    least = np.sort(shares[y[:, None] == NAMES])[::-1][89]
    np.testing.assert_array_equal(model.predict_set(X, level=0.9), shares >= least)
    np.testing.assert_array_equal(
        model.predict_set(X, level=0.1), inner.predict(X)[:, None] == NAMES
    )


@pytest.mark.parametrize("cv", [None, 0.5])
@pytest.mark.parametrize("inner", [LogisticRegression(), LinearSVC()], ids=["shares", "margins"])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_sets_cover_new_rows(inner, cv, n_classes):
    X, y = blobs(6000)
    y = y if n_classes == 3 else y == "common"
    model = ConformalClassifier(inner, cv=cv).fit(X[:2000], y[:2000])
    assert covered(model, X[2000:], y[2000:]).mean() == pytest.approx(0.9, abs=0.025)


def test_per_class_covers_the_rare_class():
    X, y = blobs(6000, seed=1)
    model = ConformalClassifier(LogisticRegression())
    assert covered(model.fit(*blobs(4000)), X, y)[y == "rare"].mean() < 0.6
    hits = covered(model.set_params(per_class=True).fit(*blobs(4000)), X, y)
    np.testing.assert_allclose([hits[y == name].mean() for name in NAMES], 0.9, atol=0.05)
    with pytest.raises(ValueError, match="19 calibration rows of class 'rare'"):
        model.fit(*blobs(150)).predict_set(X)


def test_per_class_can_single_out_a_class_that_is_never_the_likeliest():
    rng = np.random.default_rng(0)
    y = rng.random(4000) < 0.05
    X = rng.normal(y)[:, None]
    model = ConformalClassifier(LogisticRegression(), per_class=True).fit(X, y)
    sets = model.predict_set(X, level=0.9)
    np.testing.assert_allclose([sets[~y, 0].mean(), sets[y, 1].mean()], 0.9, atol=0.02)
    assert model.predict_set(X, level=0.2).any(axis=1).all()


def test_weights_count_in_the_coverage():
    inner, (X, y) = LogisticRegression().fit(*blobs(500, seed=1)), blobs(3000)
    weights = np.where(y == "rare", 10, 1)
    model = ConformalClassifier(inner, cv="prefit").fit(X, y, sample_weight=weights)
    assert np.average(covered(model, X, y), weights=weights) == pytest.approx(0.9, abs=0.01)


def test_groups_give_the_coverage_of_other_groups():
    X, y = (each.repeat(5, axis=0) for each in blobs(300))
    model = ConformalClassifier(KNeighborsClassifier(1))
    assert covered(model.fit(X, y), *blobs(500, seed=1)).mean() < 0.7
    assert model.fit(X, y, groups=np.arange(1500) // 5).predict_set(X).all()


def test_a_fold_may_lack_a_class():
    X, y = blobs(100)
    y[0] = "lone"
    model = ConformalClassifier(LogisticRegression(), cv=KFold()).fit(X, y)
    assert model.predict_set(X, level=0.99).all()
    assert not model.predict_set(X, level=0.9).all()


def test_a_saved_model_answers_a_record(tmp_path):
    X, y = blobs(200)
    X = pd.DataFrame(X, columns=list("abc"))
    model = ConformalClassifier(LogisticRegression()).fit(X, y)
    brisklearn.save(model, tmp_path / "model")
    found = brisklearn.load(tmp_path / "model").predict_set(X.iloc[0].to_dict())
    np.testing.assert_array_equal(found, model.predict_set(X)[:1])


def test_mistakes_are_named():
    X, y = blobs(100)
    with pytest.raises(ValueError, match="ConformalRegressor gives"):
        ConformalClassifier(Ridge()).fit(X, y)
    inner = LogisticRegression().fit(X, y)
    with pytest.raises(ValueError, match=r"'rare\.'.*no set can hold"):
        ConformalClassifier(inner, cv="prefit").fit(X, np.char.add(y, "."))
