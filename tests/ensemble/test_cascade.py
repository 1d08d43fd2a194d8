import numpy as np
import pandas as pd
import pytest
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline

from brisklearn.base import BaseEstimator, ClassifierMixin
from brisklearn.ensemble import CascadeClassifier, RandomForestClassifier
from brisklearn.exceptions import DataWarning
from brisklearn.linear_model import LinearRegression, LogisticRegression
from brisklearn.model_selection import train_test_split
from brisklearn.neighbors import KNeighborsClassifier
from brisklearn.tree import DecisionTreeClassifier
from reference_data import reference_file


class ColumnScore(ClassifierMixin, BaseEstimator):
    """Scores by one column, and counts the rows it is asked about."""

    def __init__(self, column):
        self.column = column

    def fit(self, X, y):
        self.classes_, self.n_asked_ = np.unique(y), 0
        return self

    def decision_function(self, X):
        self.n_asked_ += len(X)
        return X[:, self.column]

    def predict(self, X):
        return self.classes_[(self.decision_function(X) > 1).astype(int)]


def rare_positives(seed, n_rows=1000):
    y = np.arange(n_rows) % 5 == 0
    return np.random.default_rng(seed).normal(size=(n_rows, 3)) + 2 * y[:, None], y


def by_columns(n_stages):
    return [(f"stage{column}", ColumnScore(column)) for column in range(n_stages)]


@pytest.mark.parametrize("n_stages", [2, 3])
def test_new_positives_pass_at_the_target_rate(n_stages):
    positives = np.random.default_rng(1000).normal(2, size=(20_000, 3))
    rates = []
    for seed in range(200):
        # 39 positives are held out, and 0.15 × 40 is whole, so the rate is exact on average.
        cascade = CascadeClassifier(by_columns(n_stages), target_recall=0.85, random_state=seed)
        cascade.fit(*rare_positives(seed, 650))
        rates.append(np.mean(cascade.deciding_stage(positives) == n_stages - 1))
    assert np.mean(rates) == pytest.approx(0.85, abs=0.012)


def test_thresholds_come_from_rows_that_the_stage_has_not_seen():
    # On its own training rows one neighbour is always right, and the threshold would be 1.
    X, _ = rare_positives(0)
    stages = [("memory", KNeighborsClassifier(1)), ("last", GaussianNB())]
    with pytest.warns(DataWarning, match="'memory' rejects no held-out negative"):
        cascade = CascadeClassifier(stages, random_state=0).fit(X, np.arange(1000) % 2)
    assert cascade.thresholds_.tolist() == [0]


@pytest.mark.filterwarnings("error")
def test_a_stage_sees_only_what_the_earlier_ones_pass():
    cascade = CascadeClassifier(by_columns(3), target_recall=0.9, random_state=0)
    cascade.fit(*rare_positives(0))
    X, _ = rare_positives(1)
    passes = np.cumprod(X[:, :2] >= cascade.thresholds_, axis=1)
    np.testing.assert_array_equal(cascade.predict(X), passes[:, 1] & (X[:, 2] > 1))
    assert cascade.estimators_[2].n_asked_ == passes[:, 1].sum() < passes[:, 0].sum() < len(X)
    np.testing.assert_array_equal(cascade.deciding_stage(X), passes.sum(axis=1))
    assert not cascade.predict(np.full((2, 3), -9)).any()
    assert not hasattr(cascade, "predict_proba")


@pytest.mark.parametrize("first", [GaussianNB(), LogisticRegression()])
def test_the_positive_class_may_come_first(first):
    X, y = rare_positives(0)
    labels = np.where(y, "fraud", "honest")
    stages = [("first", first), ("last", GaussianNB())]
    cascade = CascadeClassifier(stages, pos_label="fraud", random_state=0).fit(X, labels)
    reached = cascade.deciding_stage(X) == 1
    assert reached[y].mean() > 0.85
    assert reached[~y].mean() < 0.15
    alone = GaussianNB().fit(X, labels).predict_proba(X)
    np.testing.assert_allclose(cascade.predict_proba(X), np.where(reached[:, None], alone, [0, 1]))


def test_stages_get_the_data_as_it_was_given():
    texts, y = ["win cash now", "lunch at noon", "see you at noon"] * 70, [1, 0, 0] * 70
    reader = make_pipeline(CountVectorizer(), LogisticRegression())
    cascade = CascadeClassifier([("first", reader), ("last", reader)]).fit(texts, y)
    assert cascade.predict(texts[:3]).tolist() == [1, 0, 0]


def test_the_seed_and_parameters_reach_the_stages():
    X, y = rare_positives(0)
    stages = [("first", GaussianNB()), ("last", DecisionTreeClassifier(splitter="random"))]
    cascade = CascadeClassifier(stages, random_state=0).set_params(last__max_depth=4)
    np.testing.assert_array_equal(*(cascade.fit(X, y).predict_proba(X) for _ in range(2)))
    assert cascade.estimators_[-1].get_depth() == 4


def test_too_few_positives_reject_nothing():
    X, y = rare_positives(0, 50)
    with pytest.warns(DataWarning, match="3 held-out positive"):
        cascade = CascadeClassifier(by_columns(2)).fit(X, y)
    assert cascade.deciding_stage(X).all()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"estimators": [GaussianNB(), GaussianNB()]}, "pairs"),
        ({"estimators": by_columns(1)}, "two or more"),
        ({"estimators": by_columns(2) * 2}, "must be unique"),
        ({"estimators": [("verbose", GaussianNB()), *by_columns(1)]}, "name"),
        ({"estimators": [("line", LinearRegression()), *by_columns(1)]}, "'line' must be a class"),
        ({"target_recall": 85}, "target_recall"),
        ({"validation_fraction": 1}, "validation_fraction"),
        ({"pos_label": "yes"}, "pos_label"),
    ],
)
def test_bad_parameters_are_refused(settings, message):
    with pytest.raises(ValueError, match=message):
        CascadeClassifier(**{"estimators": by_columns(2), **settings}).fit(*rare_positives(0))


@pytest.mark.reference
def test_mammography_spares_the_last_stage_and_keeps_its_recall():
    table = pd.read_csv(reference_file("mammography.csv.gz"), header=None)
    X, y = table.iloc[:, :-1], table.iloc[:, -1]
    stages = [("linear", LogisticRegression()), ("forest", RandomForestClassifier(50))]
    figures = []
    for seed in range(10):
        X_train, X_test, y_train, y_test = train_test_split(X, y, stratify=y, random_state=seed)
        cascade = CascadeClassifier(stages, target_recall=0.85, random_state=seed)
        cascade.fit(X_train, y_train)
        positives = X_test[y_test == "'1'"]
        found = [model.predict(positives) == "'1'" for model in (cascade, cascade.estimators_[-1])]
        reached = [cascade.deciding_stage(rows) for rows in (X_test, positives)]
        figures.append([part.mean() for part in (*reached, *found)])
    seen, passed, recall, alone = np.mean(figures, axis=0)
    print(f"Cascade: sees {seen:.3f}, {passed:.3f} of positives; recall {recall:.3f}/{alone:.3f}")
    assert seen < 0.25
    assert passed == pytest.approx(0.85, abs=0.05)
    assert recall > alone - 0.05
