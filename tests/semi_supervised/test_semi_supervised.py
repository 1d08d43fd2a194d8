import numpy as np
import pandas as pd
import pytest
from sklearn import semi_supervised as peer
from sklearn.datasets import make_blobs, make_moons
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import LinearSVC

from brisklearn.datasets import load_digits
from brisklearn.exceptions import ConvergenceWarning, DataWarning
from brisklearn.neighbors import KNeighborsClassifier
from brisklearn.semi_supervised import LabelSpreading, SelfTrainingClassifier
from facilities import pl

X, TRUTH = make_blobs(150, centers=3, cluster_std=1.5, random_state=0)
Y = np.where(np.arange(150) < 20, TRUTH, -1)
QUERIES = X[:40] + 0.3
MODELS = [LabelSpreading(), SelfTrainingClassifier(KNeighborsClassifier(), threshold=0.9)]


@pytest.mark.parametrize(
    ("settings", "ending"),
    [
        ({}, "no_change"),
        ({"threshold": 0.9, "max_iter": 2}, "max_iter"),
        ({"max_iter": 0}, "max_iter"),
        ({"threshold": 0.1, "max_iter": 1}, "all_labeled"),
        ({"criterion": "k_best", "k_best": 40, "max_iter": None}, "all_labeled"),
    ],
)
def test_self_training_agrees_with_sklearn(settings, ending):
    ours = SelfTrainingClassifier(GaussianNB(), **settings).fit(X, Y)
    theirs = peer.SelfTrainingClassifier(GaussianNB(), **settings).fit(X, Y)
    assert ours.termination_condition_ == theirs.termination_condition_ == ending
    for name in ("transduction_", "labeled_iter_", "n_iter_", "classes_"):
        np.testing.assert_array_equal(getattr(ours, name), getattr(theirs, name))
    np.testing.assert_array_equal(ours.predict_proba(QUERIES), theirs.predict_proba(QUERIES))


@pytest.mark.parametrize("alpha", [0.2, 0.8])
@pytest.mark.parametrize(
    "settings", [{"kernel": "knn", "n_neighbors": 12}, {"kernel": "rbf", "gamma": 2}, {"gamma": 20}]
)
def test_spreading_agrees_with_sklearn(settings, alpha):
    settings = {**settings, "alpha": alpha, "max_iter": 500}
    ours, theirs = LabelSpreading(**settings).fit(X, Y), peer.LabelSpreading(**settings)
    # scikit-learn stops while rows with tiny scores are still changing.
    theirs.set_params(tol=0, max_iter=ours.n_iter_)
    with pytest.warns(UserWarning, match="max_iter"):
        theirs.fit(X, Y)
    np.testing.assert_array_equal(ours.transduction_, theirs.transduction_)
    np.testing.assert_allclose(ours.label_distributions_, theirs.label_distributions_, atol=1e-10)
    np.testing.assert_allclose(
        ours.predict_proba(QUERIES), theirs.predict_proba(QUERIES), atol=1e-10
    )


def test_default_spreading_reaches_the_closed_form():
    nearest = np.linalg.norm(X[:, None] - X, axis=2).argsort(axis=1)[:, 1:7]
    links = np.zeros((150, 150))
    np.put_along_axis(links, nearest, 1, axis=1)
    links = np.maximum(links, links.T)
    links /= np.sqrt(np.outer(links.sum(axis=0), links.sum(axis=0)))
    scores = np.linalg.solve(np.eye(150) - 0.9 * links, Y[:, None] == np.arange(3))
    found = LabelSpreading(tol=1e-12).fit(X, Y).label_distributions_
    np.testing.assert_allclose(found, scores / scores.sum(axis=1, keepdims=True), atol=1e-9)


@pytest.mark.parametrize("kernel", ["auto", "rbf"])
@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (1e-9, 0), (1e4, 1.7e9)])
def test_one_label_per_moon_is_enough_in_any_units(kernel, scale, offset):
    points, moon = make_moons(200, noise=0.04, shuffle=False, random_state=0)
    y = np.r_[0, [-1] * 198, 1]
    model = LabelSpreading(kernel).fit(points * scale + offset, y)
    np.testing.assert_array_equal(model.transduction_, moon)
    assert model.predict_proba([[offset + 1e3 * scale, offset]]).sum() == pytest.approx(1)


def test_labels_travel_to_the_end_of_a_long_chain():
    chain = np.r_[-1000, -1001, -1002, 0:100][:, None]
    model = LabelSpreading(n_neighbors=3, alpha=0.2).fit(chain, [0, 0, 0, 1] + [-1] * 99)
    assert model.transduction_[3:].all()


def test_spreading_goes_on_until_far_rows_have_settled():
    chain, y = np.linspace(0, 1, 400)[:, None] ** 2, np.r_[0, [-1] * 379, [1] * 20]
    nearest = np.abs(chain - chain.T).argsort(axis=1)[:, 1:7]
    links = np.zeros((400, 400))
    np.put_along_axis(links, nearest, 1, axis=1)
    links = np.maximum(links, links.T)
    links /= np.sqrt(np.outer(links.sum(axis=0), links.sum(axis=0)))
    scores = np.linalg.solve(np.eye(400) - 0.9 * links, y[:, None] == np.arange(2))
    found = LabelSpreading().fit(chain, y).label_distributions_
    np.testing.assert_allclose(found, scores / scores.sum(axis=1, keepdims=True), atol=0.01)


def test_doubtful_results_come_with_a_warning():
    with pytest.warns(DataWarning, match="No label reached 2 of the 4"):
        model = LabelSpreading(n_neighbors=2).fit([[0], [1], [8], [9]], [0, 1, -1, -1])
    assert model.predict_proba([[9]]).tolist() == [[0.5, 0.5]]
    with pytest.warns(ConvergenceWarning, match="max_iter=20"):
        LabelSpreading(max_iter=20).fit(X, Y)
    with pytest.warns(DataWarning, match="no unlabelled"):
        SelfTrainingClassifier(GaussianNB()).fit(X, TRUTH)


@pytest.mark.parametrize("model", MODELS, ids=["spreading", "self-training"])
def test_any_marker_of_unlabelled_rows_gives_the_same_result(model):
    expected = model.fit(X, Y).transduction_
    np.testing.assert_array_equal(model.fit(X, np.where(Y < 0, np.nan, Y)).transduction_, expected)
    words = np.array(["ant", "bee", "cicada", -1], dtype=object)
    gapped = [None if label < 0 else words[label] for label in Y]
    frame = pd.DataFrame(X, columns=["a", "b"], index=np.arange(150)[::-1])
    for y in (words[Y], words[Y].astype(str), gapped, pl.Series(gapped), pd.Categorical(gapped)):
        assert model.fit(frame, y).transduction_.tolist() == words[expected].tolist()


@pytest.mark.parametrize("model", MODELS, ids=["spreading", "self-training"])
@pytest.mark.parametrize(
    ("y", "message"),
    [(np.full(150, -1), "no labelled row"), (np.where(Y < 0, -1, 1), "class called -1")],
)
def test_too_few_labels_are_refused(model, y, message):
    with pytest.raises(ValueError, match=message):
        model.fit(X, y)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (SelfTrainingClassifier(), "estimator must be an estimator"),
        (SelfTrainingClassifier(LinearSVC()), "predict_proba"),
        (SelfTrainingClassifier(GaussianNB(), threshold=1), "threshold"),
        (SelfTrainingClassifier(KNeighborsClassifier(metric="precomputed")), "precomputed"),
        (LabelSpreading(kernel=np.dot), "kernel"),
        (LabelSpreading(alpha=1), "alpha"),
        (LabelSpreading("knn", n_neighbors=151), "n_neighbors"),
    ],
)
def test_bad_parameters_are_refused(model, message):
    with pytest.raises(ValueError, match=message):
        model.fit(X, Y)


def test_a_dense_graph_that_cannot_fit_is_refused():
    with pytest.raises(MemoryError, match="kernel='knn'"):
        LabelSpreading(gamma=1).fit(np.zeros((10**6, 1)), np.arange(10**6) % 2)


@pytest.mark.reference
@pytest.mark.filterwarnings("ignore:No label reached")
def test_fifty_labelled_digits_are_enough():
    images, digits = load_digits(return_X_y=True)
    accuracies = []
    for seed in range(20):
        hidden = np.random.default_rng(seed).permutation(len(digits)) >= 50
        found = LabelSpreading().fit(images, np.where(hidden, -1, digits)).transduction_
        accuracies.append(np.mean(found[hidden] == digits[hidden]))
    print(f"Spreading from 50 digits: {np.mean(accuracies):.3f}")
    assert np.mean(accuracies) >= 0.90
