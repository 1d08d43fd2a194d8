"""What users of SVC, SVR and OneClassSVM see, on ordinary and on hard input."""

import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
import sklearn.svm
from scipy import sparse

from brisklearn.exceptions import DataWarning, NotFittedError
from brisklearn.export import to_sklearn
from brisklearn.preprocessing import StandardScaler
from brisklearn.svm import SVC, SVR, OneClassSVM
from reference_data import fashion_mnist
from svm_oracle import breach, kernel_of, table

X, TARGET, LABELS = table(150, 4, n_classes=4)
QUERIES = table(90, 4, seed=1)[0]


@pytest.mark.parametrize(
    "settings",
    [
        {"decision_function_shape": "ovo"},
        {"break_ties": True},
        {"class_weight": "balanced"},
        {"class_weight": {0: 5, 2: 0.2}, "gamma": "auto"},
    ],
    ids=str,
)
def test_options_mean_what_they_do_in_scikit_learn(settings):
    labels, weights = np.minimum(LABELS, 2), 1 + np.arange(150) % 3
    ours, theirs = (
        make(tol=1e-7, **settings).fit(X, labels, weights) for make in (SVC, sklearn.svm.SVC)
    )
    queries = 2 * table(2000, 4, seed=1)[0]
    np.testing.assert_allclose(ours.class_weight_, theirs.class_weight_)
    np.testing.assert_array_equal(ours.predict(queries), theirs.predict(queries))
    np.testing.assert_allclose(
        ours.decision_function(queries), theirs.decision_function(queries), 0, 1e-4
    )


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize("labels", [LABELS, LABELS // 2], ids=["four", "two"])
def test_a_seed_gives_scikit_learns_probabilities(labels):
    ours, theirs = (
        make(probability=True, random_state=3, tol=1e-7).fit(X, labels)
        for make in (SVC, sklearn.svm.SVC)
    )
    np.testing.assert_allclose(ours.probA_, theirs.probA_, 1e-4)
    np.testing.assert_allclose(ours.predict_proba(QUERIES), theirs.predict_proba(QUERIES), 0, 1e-5)


def test_probabilities_must_be_asked_for():
    model = SVC().fit(X, LABELS)
    with pytest.raises(AttributeError, match="probability=True"):
        model.predict_proba(X)
    with pytest.raises(NotFittedError, match="fit it again"):
        model.set_params(probability=True).predict_proba(X)


@pytest.mark.parametrize("absent", [[0], [1, 3]], ids=str)
def test_a_class_without_weight_is_never_predicted(absent):
    kept = ~np.isin(LABELS, absent)
    without = SVC(probability=True, random_state=0, tol=1e-9).fit(X[kept], LABELS[kept])
    expected = without.predict(QUERIES)
    by_rows = SVC(probability=True, random_state=0, tol=1e-9).fit(X, LABELS, kept)
    by_class = SVC(class_weight=dict.fromkeys(absent, 0)).fit(X, LABELS)
    for model in (by_rows, by_class, to_sklearn(by_class)):
        np.testing.assert_array_equal(model.predict(QUERIES), expected)
    shares = np.zeros((len(QUERIES), 4))
    shares[:, without.classes_] = without.predict_proba(QUERIES)
    np.testing.assert_allclose(by_rows.predict_proba(QUERIES), shares, 0, 1e-7)


def test_one_class_is_refused():
    with pytest.raises(ValueError, match="only one class, 'a'"):
        SVC().fit(X, ["a"] * len(X))
    with pytest.raises(ValueError, match="only one class with a positive weight"):
        SVC().fit(X, LABELS, LABELS == 1)


@pytest.mark.parametrize("offset", [1.7e9, [1.7e9, 0, -3e5, 0]], ids=["all", "some"])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_an_offset_gives_the_fit_of_the_centred_rows(offset, form):
    centred = X - X.mean(axis=0)
    for model in (SVR(tol=1e-8), SVR(kernel="linear", tol=1e-8)):
        expected = model.fit(centred, TARGET).predict(centred)
        rows = form(centred + offset)
        np.testing.assert_allclose(model.fit(rows, TARGET).predict(rows), expected, 0, 2e-5)


@pytest.mark.parametrize("n_empty", [0, 30], ids=["dense", "sparse"])
def test_far_clusters_do_not_cancel(n_empty):
    rows = np.column_stack([X + 1e8 * (np.arange(150) % 3)[:, None], np.zeros((150, n_empty))])
    rows = sparse.csr_array(rows) if n_empty else rows
    model = SVR(gamma=0.3, tol=1e-9).fit(rows, TARGET)
    assert breach(model, rows, TARGET) < 1e-9
    expected = kernel_of(model, rows, model.support_vectors_) @ model.dual_coef_.T
    np.testing.assert_allclose(model.predict(rows), expected[:, 0] + model.intercept_, 0, 1e-11)
    assert model.predict(np.full((1, 4 + n_empty), 1e300)) == model.intercept_


@pytest.mark.parametrize("scale", [1e-9, 1e-140, 1e149])
def test_units_do_not_matter(scale):
    expected = SVR(tol=1e-8).fit(X, TARGET).predict(QUERIES)
    found = SVR(tol=1e-8).fit(X * scale, TARGET).predict(QUERIES * scale)
    np.testing.assert_allclose(found, expected, 0, 1e-6)
    model = SVR(C=scale, epsilon=0.1 * scale, tol=1e-3 * max(scale, 1)).fit(X, TARGET * scale)
    np.testing.assert_allclose(model.predict(QUERIES) / scale, expected, 0, 2e-2)


def test_one_class_scores_follow_small_weights_and_kernels():
    expected = OneClassSVM(kernel="linear").fit(X + 3).predict(QUERIES + 3)
    tiny = OneClassSVM(kernel="linear").fit((X + 3) * 1e-9, sample_weight=1e-6)
    np.testing.assert_array_equal(tiny.predict((QUERIES + 3) * 1e-9), expected)


@pytest.mark.parametrize("nu", [0.01, 0.2, 1])
def test_nu_bounds_the_share_of_outliers(nu):
    model = OneClassSVM(nu=nu).fit(X)
    assert np.mean(model.predict(X) == -1) <= nu <= len(model.support_) / len(X)
    expected = kernel_of(model, X, model.support_vectors_) @ model.dual_coef_[0]
    np.testing.assert_allclose(model.score_samples(X), expected)


def test_degenerate_tables():
    same = np.full((300, 2), 14.62)
    assert (OneClassSVM().fit_predict(same) == 1).all()
    assert (SVC().fit(same, np.arange(300) % 3 > 0).predict(same)).all()
    assert SVR().fit([[1.0]], [7.0]).predict([[3.0]]) == pytest.approx(7)
    for kernel in ("rbf", "linear"):
        for rows in (X, sparse.csr_array(X)):
            flat = SVR(kernel=kernel, epsilon=100).fit(rows, TARGET)
            assert len(flat.support_) == 0
            np.testing.assert_allclose(flat.predict(X), (TARGET.min() + TARGET.max()) / 2)


def test_sparse_input_with_wide_indices():
    wide = sparse.csr_array(np.column_stack([X, np.zeros((150, 40))]))
    expected = SVC(tol=1e-9, gamma=0.2).fit(X, LABELS).decision_function(X)
    wide.indices, wide.indptr = wide.indices.astype(np.int64), wide.indptr.astype(np.int64)
    model = SVC(tol=1e-9, gamma=0.2).fit(wide, LABELS)
    assert sparse.issparse(model.support_vectors_)
    np.testing.assert_allclose(model.decision_function(wide), expected, 0, 1e-7)
    narrow = sparse.csr_array(wide.toarray())
    np.testing.assert_allclose(to_sklearn(model).decision_function(narrow), expected, 0, 1e-7)


@pytest.mark.parametrize("kernel", ["rbf", "poly", "linear"])
def test_a_prediction_does_not_depend_on_its_batch(kernel):
    model = SVC(kernel=kernel, decision_function_shape="ovo").fit(X, LABELS)
    queries = np.vstack([QUERIES, [[1e7] * 4]])
    alone = np.vstack([model.decision_function(row[None]) for row in queries])
    np.testing.assert_array_equal(model.decision_function(queries), alone)


@pytest.mark.parametrize("n_classes", [2, 4])
def test_votes_beside_a_boundary_are_those_of_float64(n_classes):
    rows, _, labels = table(700, 6, n_classes=n_classes)
    model = SVC(decision_function_shape="ovo").fit(rows, labels)
    first, second = np.triu_indices(n_classes, 1)

    def winners(queries):
        margins = model.decision_function(queries)
        margins = -margins[:, None] if n_classes == 2 else margins
        votes = np.where(margins > 0, first, second)
        return (votes[:, :, None] == np.arange(n_classes)).sum(axis=1).argmax(axis=1)

    near, far = rows[:60].copy(), rows[60:120].copy()
    for _ in range(32):
        middle = (near + far) / 2
        is_near = winners(middle) == winners(near)
        near[is_near], far[~is_near] = middle[is_near], middle[~is_near]
    assert (winners(near) != winners(far)).sum() > 20
    queries = np.vstack([near, far, rows])
    np.testing.assert_array_equal(model.predict(queries), winners(queries))


def shared_letters(first, second):
    return np.array([[len(set(a) & set(b)) for b in second] for a in first])


def test_precomputed_and_callable_kernels():
    built_in = SVC(gamma=0.3, tol=1e-9).fit(X, LABELS)
    expected, gram = built_in.decision_function(QUERIES), kernel_of(built_in, X, X)
    skew = np.triu(gram, 1) - np.tril(gram, -1)
    for matrix in (gram, gram + skew / 2):
        model = SVC(kernel="precomputed", tol=1e-9).fit(matrix, LABELS)
        found = model.decision_function(kernel_of(built_in, QUERIES, X))
        np.testing.assert_allclose(found, expected, 0, 1e-7)
    words = SVC(kernel=shared_letters).fit(["abc", "abd", "xyz", "wxy"], [0, 0, 1, 1])
    for each in (words, pickle.loads(pickle.dumps(words)), to_sklearn(words)):
        assert each.predict(["zy", "cab"]).tolist() == [1, 0]
    with pytest.raises(ValueError, match="square"):
        SVC(kernel="precomputed").fit(X, LABELS)
    with pytest.raises(ValueError, match=r"returned shape \(150, 4\)"):
        SVC(kernel=lambda first, second: first).fit(X, LABELS)


def test_a_callable_kernel_gets_columns_in_the_order_of_fit():
    frame = pd.DataFrame(X, columns=list("abcd"))
    model = SVR(kernel=lambda first, second: np.asarray(first) @ np.asarray(second).T)
    expected = model.fit(frame, TARGET).predict(frame)
    np.testing.assert_allclose(model.predict(frame[list("dcba")]), expected)


def test_overflow_is_named():
    with pytest.raises(ValueError, match="overflow"):
        SVC(kernel="poly", gamma=1.0, degree=9).fit(X * 1e60, LABELS)
    with pytest.raises(ValueError, match="overflow"):
        SVC(kernel="poly").fit(X, LABELS).predict(X * 1e200)


def test_a_million_rows_say_what_they_will_cost():
    rows = np.random.default_rng(0).random((1_000_000, 1), np.float32)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        with pytest.raises(DataWarning, match=r"1,000,000 samples may take about \d+ min"):
            SVR().fit(rows, rows[:, 0])
    with pytest.raises(MemoryError, match="built-in kernel"):
        SVR(kernel=np.dot).fit(rows, rows[:, 0])


@pytest.mark.parametrize("kernel", ["rbf", "linear", "precomputed"])
@pytest.mark.parametrize(
    "name", ["n_support_", "dual_coef_", "intercept_", "support_vectors_", "support_", "probB_"]
)
def test_a_damaged_model_is_refused(kernel, name):
    rows = X[:60] @ X[:60].T
    model = SVC(kernel=kernel, probability=True, random_state=0).fit(rows, LABELS[:60])
    if kernel == "precomputed" and name == "support_vectors_":
        model.support_ = model.support_ + 60
    else:
        setattr(model, name, getattr(model, name)[1:])
    with pytest.raises(ValueError, match=r"damaged|length|mismatch"):
        model.predict(rows)


def test_damaged_sparse_support_vectors_give_no_coef():
    model = SVC(kernel="linear").fit(sparse.csr_array(X * (X > 1)), LABELS)
    model.support_vectors_ = model.support_vectors_.copy()
    model.support_vectors_.indices = model.support_vectors_.indices + 2**30
    with pytest.raises(ValueError, match=r"damaged|range"):
        _ = model.coef_


@pytest.mark.reference
def test_fashion_mnist():
    """Xiao, Rasul and Vollgraf (2017) report 0.897."""
    X_train, y_train, X_test, y_test = fashion_mnist()
    scaler = StandardScaler().fit(X_train.astype(np.float32))
    model = SVC(C=10).fit(scaler.transform(X_train.astype(np.float32)), y_train)
    assert model.score(scaler.transform(X_test.astype(np.float32)), y_test) >= 0.89
