"""Exported linear models, SVMs, networks, k-means and PCA."""

import numpy as np
import pytest
from scipy import sparse

from brisklearn import clone, linear_model, svm
from brisklearn.cluster import KMeans
from brisklearn.decomposition import PCA
from brisklearn.neural_network import MLPClassifier, MLPRegressor
from brisklearn.pipeline import make_pipeline
from brisklearn.preprocessing import StandardScaler
from export.sessions import answers, assert_agrees, session_of

pytestmark = pytest.mark.filterwarnings("ignore::brisklearn.exceptions.ConvergenceWarning")

X, LATER = np.random.default_rng(0).normal(size=(2, 120, 4))
Y = X[:, 0] + X[:, 1] * X[:, 2]


def classes(count):
    return np.argsort(np.argsort(Y)) * count // len(Y)


def seeded(model):
    return clone(model).set_params(**{"random_state": 0} if hasattr(model, "random_state") else {})


@pytest.mark.parametrize("n_classes", [2, 5])
@pytest.mark.parametrize(
    "model",
    [
        linear_model.LogisticRegression(),
        linear_model.SGDClassifier("log_loss"),
        linear_model.SGDClassifier("modified_huber"),
        linear_model.Perceptron(),
        svm.SVC(probability=True),
        svm.SVC(kernel="linear", probability=True),
        svm.SVC(kernel="poly", coef0=0.5, decision_function_shape="ovo"),
        svm.SVC(kernel="sigmoid", break_ties=True),
        MLPClassifier((5, 3), "tanh", max_iter=5),
        MLPClassifier((5,), "logistic", loss="squared_error", max_iter=5),
    ],
    ids=lambda model: "".join(repr(model).split()),
)
def test_classifiers(model, n_classes):
    model = seeded(model).fit(X, classes(n_classes))
    found = assert_agrees(model, np.vstack([LATER, 3 * LATER]))
    assert list(found) == [
        "label",
        "probabilities" if hasattr(model, "predict_proba") else "scores",
    ]


def test_scores_far_below_zero():
    model = linear_model.SGDClassifier("log_loss", random_state=0).fit(X, classes(3))
    model.intercept_ = np.array([-9000.0, -8000, -10000])
    assert assert_agrees(model, LATER)["probabilities"][0].tolist() == pytest.approx([0, 1, 0])


def test_a_class_without_weight():
    model = svm.SVC(probability=True, random_state=0).fit(X, classes(4), classes(4) != 1)
    assert not assert_agrees(model, LATER)["probabilities"][:, 1].any()


@pytest.mark.parametrize("model", [KMeans(2), svm.SVC(probability=True)], ids=["KMeans", "SVC"])
def test_an_empty_batch(model):
    found = answers(session_of(seeded(model).fit(X, classes(3))), X[:0])
    assert [len(each) for each in found.values()] == [0, 0]


def test_no_support_vectors():
    assert_agrees(svm.SVR(epsilon=100).fit(X, Y), LATER)


def test_several_targets_and_labels():
    targets = np.column_stack([Y, X[:, 3]])
    assert_agrees(linear_model.Ridge().fit(X, targets), LATER)
    assert_agrees(linear_model.Ridge().fit(X, targets[:, :1]), LATER)
    assert_agrees(seeded(MLPRegressor("poisson", max_iter=3)).fit(X, targets**2), LATER)
    assert_agrees(seeded(MLPClassifier(max_iter=3)).fit(X, targets > 0), LATER)


@pytest.mark.parametrize(
    "model",
    [
        linear_model.LinearRegression(),
        linear_model.LogisticRegression(),
        svm.SVC(),
        svm.SVR(),
        KMeans(3),
        PCA(whiten=True),
        make_pipeline(StandardScaler(), MLPRegressor(max_iter=3, random_state=0)),
    ],
    ids=lambda model: type(model).__name__,
)
def test_timestamps(model):
    fitted = seeded(model).fit(1.7e9 + 100 * X, classes(3))
    assert_agrees(fitted, 1.7e9 + 100 * LATER, within=1e-5)


@pytest.mark.parametrize("model", [svm.SVR(gamma=0.5), KMeans(6)], ids=["SVR", "KMeans"])
def test_groups_far_apart(model):
    shifts = 1.7e9 * (np.arange(len(X)) % 2)[:, None]
    assert_agrees(seeded(model).fit(X + shifts, Y), LATER + shifts, within=1e-6)


@pytest.mark.parametrize("scale", [1e-150, 1e-9, 1e150])
def test_one_column_of_any_scale(scale):
    model = make_pipeline(StandardScaler(), linear_model.Ridge())
    assert_agrees(model.fit(scale * (X[:, :1] + 3), Y), scale * LATER[:, :1])


@pytest.mark.parametrize(
    "model",
    [linear_model.Ridge(), svm.SVC(), MLPClassifier(max_iter=3), PCA(2), KMeans(3)],
    ids=lambda model: type(model).__name__,
)
def test_float32(model):
    rows, later = X.astype(np.float32), LATER.astype(np.float32)
    assert_agrees(seeded(model).fit(rows, classes(3)), later, rows, within=1e-5)


def test_sparse_fits_take_dense_rows():
    rows = sparse.csr_array(X * (X > 1))
    for model in (svm.SVC(), svm.SVC(kernel="linear"), KMeans(3)):
        assert_agrees(seeded(model).fit(rows, classes(3)), LATER)
    assert_agrees(seeded(linear_model.SGDRegressor()).fit(rows, Y).sparsify(), LATER)


def test_k_means_by_cosine_and_as_a_step():
    assert_agrees(KMeans(3, metric="cosine", random_state=0).fit(X), LATER)
    assert_agrees(make_pipeline(seeded(KMeans(3)), linear_model.Ridge()).fit(X, Y), LATER)


def test_pca_keeps_rounding_out_of_idle_components():
    model = make_pipeline(PCA(), StandardScaler())
    rows, later = (np.column_stack([each, each.sum(axis=1)]) for each in (X, LATER))
    assert_agrees(model.fit(rows), later)


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_a_gap_gets_no_label(bad):
    session = session_of(linear_model.LogisticRegression().fit(X, classes(2)))
    with pytest.raises(Exception, match="LogisticRegression takes no missing or infinite values"):
        answers(session, np.array([[0, 0, 0, 0], [0, bad, 0, 0]]))
