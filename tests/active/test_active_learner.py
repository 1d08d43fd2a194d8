import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array
from scipy.stats import entropy
from sklearn.datasets import make_blobs
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import LinearSVC

from brisklearn.active import ActiveLearner
from brisklearn.datasets import load_digits
from brisklearn.linear_model import LinearRegression, LogisticRegression
from brisklearn.model_selection import train_test_split
from brisklearn.tree import DecisionTreeClassifier

X, Y = make_blobs(200, centers=4, cluster_std=2, random_state=0)


@pytest.mark.parametrize(
    ("strategy", "sureness"),
    [("uncertainty", max), ("margin", lambda row: max(row) - sorted(row)[-2])],
)
def test_it_asks_where_it_is_least_sure(strategy, sureness):
    learner = ActiveLearner(GaussianNB(), strategy=strategy).fit(X[:40], Y[:40])
    probabilities = GaussianNB().fit(X[:40], Y[:40]).predict_proba(X)
    expected = sorted(range(200), key=lambda row: sureness(probabilities[row]))
    assert learner.query(X, 10).tolist() == expected[:10]
    assert learner.query(X, 3, exclude=expected[:2]).tolist() == expected[2:5]


def test_a_committee_asks_where_its_votes_are_most_split():
    learner = ActiveLearner(LinearSVC(), strategy="committee", n_members=6, random_state=0)
    learner.fit(X[:30], np.array(list("abcd"))[Y[:30]])
    votes = np.array([member.predict(X) for member in learner.committee_])
    split = np.array([entropy(np.unique(row, return_counts=True)[1]) for row in votes.T])
    assert len(votes) == 6
    assert split.max() > 0
    np.testing.assert_allclose(split[learner.query(X, 200)], np.sort(split)[::-1])


def test_lessons_add_up_to_one_fit():
    frame = pd.DataFrame(X, columns=["a", "b"])
    learner = ActiveLearner(GaussianNB()).teach(frame[:30], Y[:30])
    learner.teach(frame[30:][["b", "a"]], Y[30:])
    expected = GaussianNB().fit(X, Y).predict_proba(X)
    np.testing.assert_array_equal(learner.predict_proba(frame), expected)
    assert len(learner.fit(X[:30], Y[:30]).y_) == 30


def test_it_starts_from_no_labels_and_from_one_class():
    learner = ActiveLearner(LogisticRegression(), random_state=0)
    assert len(set(learner.query(X, 200))) == 200
    learner.teach(X[:1], ["ant"])
    assert learner.predict(X[:2]).tolist() == ["ant", "ant"]
    assert len(learner.query(X, 5)) == 5
    learner.teach(X[1:2], ["cicada"])
    assert learner.predict(X[:2]).tolist() == ["ant", "cicada"]


def test_the_seed_reaches_the_estimator():
    def asked(seed):
        learner = ActiveLearner(
            DecisionTreeClassifier(splitter="random"), strategy="committee", random_state=seed
        )
        return learner.fit(X[:40], Y[:40]).query(X, 20).tolist()

    assert asked(0) == asked(0) != asked(1)


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda learner: learner.query(X[:3], 3, exclude={0}), "2 row"),
        (lambda learner: learner.query(X, exclude=[200]), "exclude"),
        (lambda learner: learner.query(X, exclude=Y > 0), "exclude"),
        (lambda learner: learner.query(X[:, :1]), "1 features"),
        (lambda learner: learner.teach(X[:1], ["1"]), "only text or only numbers"),
        (lambda learner: learner.teach(X[:2], [1]), "1 rows, not 2"),
        (lambda learner: learner.set_params(strategy="committee").query(X), "fit or teach"),
        (lambda learner: learner.set_params(strategy="best").query(X), "strategy"),
        (lambda learner: learner.set_params(estimator=LinearSVC()).fit(X, Y), "predict_proba"),
        (lambda learner: learner.set_params(estimator=LinearRegression()).fit(X, Y), "classifier"),
    ],
)
def test_misuse_is_refused_and_loses_no_lesson(misuse, message):
    learner = ActiveLearner(GaussianNB()).fit(X[:40], Y[:40])
    with pytest.raises(ValueError, match=message):
        misuse(learner)
    np.testing.assert_array_equal(learner.y_, Y[:40])


def labels_needed(strategy, seed):
    images, digits = load_digits(return_X_y=True)
    pool, test, answers, truth = train_test_split(images / 16, digits, random_state=seed)
    # Solved tightly: one split levels off right at 0.95, where a solver's last digits would decide.
    model = LogisticRegression(C=10, max_iter=10_000, tol=1e-10)
    learner = ActiveLearner(model, strategy=strategy, random_state=seed)
    asked = []
    while not asked or (learner.score(test, truth) < 0.95 and len(asked) + 10 <= len(pool)):
        rows = learner.query(pool, 10, exclude=asked)
        learner.teach(pool[rows], answers[rows])
        asked.extend(rows)
    return len(asked)


@pytest.mark.reference
def test_digits_need_far_fewer_labels_than_at_random():
    at_random, by_margin = (
        np.mean([labels_needed(strategy, seed) for seed in range(10)])
        for strategy in ("random", "margin")
    )
    print(f"Labels to reach 0.95: {by_margin:.0f} by margin, {at_random:.0f} at random")
    assert by_margin <= 0.6 * at_random


@pytest.mark.parametrize("strategy", ["margin", "committee"])
def test_a_sparse_pool_is_asked_the_same_questions(strategy):
    rng = np.random.default_rng(0)
    pool = rng.random((80, 30)) * (rng.random((80, 30)) < 0.2)
    labels, asked = pool[:, :15].sum(axis=1) > pool[:, 15:].sum(axis=1), []
    for rows in pool, csr_array(pool):
        learner = ActiveLearner(LogisticRegression(tol=1e-10), strategy=strategy, random_state=0)
        learner.teach(pool[:10], labels[:10]).teach(rows[10:20], labels[10:20])
        asked.append(learner.query(rows, 5, exclude=range(20)).tolist())
    assert asked[0] == asked[1]
    assert learner.X_.format == "csr"
