import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.special import logsumexp
from sklearn import linear_model

from allocations import traced_memory
from brisklearn.exceptions import ConvergenceWarning
from brisklearn.linear_model import LogisticRegression

pytestmark = pytest.mark.filterwarnings("error")
TIGHT = {"tol": 1e-10, "max_iter": 20_000}


def classes(n_classes, n_rows=120, n_columns=6):
    rng = np.random.default_rng([n_classes, n_rows])
    X = rng.normal(0.5, 1, (n_rows, n_columns)) * (rng.random((n_rows, n_columns)) < 0.6)
    scores = X[:, :3] @ rng.normal(size=(3, n_classes)) + rng.gumbel(size=(n_rows, n_classes))
    return X, scores.argmax(axis=1), rng.uniform(0, 2, n_rows)


def objective(model, X, y, weights=1):
    scores = X @ model.coef_.T + model.intercept_
    if scores.shape[1] == 1:
        scores = np.column_stack([np.zeros(len(y)), scores])
    losses = logsumexp(scores, axis=1) - scores[np.arange(len(y)), y]
    l1, l2 = np.abs(model.coef_).sum(), (model.coef_**2).sum() / 2
    return (weights * losses).sum() + (model.l1_ratio * l1 + (1 - model.l1_ratio) * l2) / model.C


@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize(("C", "l1_ratio"), [(0.3, 0), (0.3, 1), (0.3, 0.5), (1e9, 0)])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_the_objective_is_no_worse_than_sklearns(n_classes, C, l1_ratio, fit_intercept):
    X, y, weights = classes(n_classes)
    options = {"C": C, "l1_ratio": l1_ratio, "fit_intercept": fit_intercept, **TIGHT}
    solver = "saga" if l1_ratio else "lbfgs"
    theirs = linear_model.LogisticRegression(solver=solver, random_state=0, **options)
    theirs.fit(X, y, weights)
    for table in (X, sparse.csr_array(X)):
        ours = LogisticRegression(**options).fit(table, y, weights)
        assert objective(ours, X, y, weights) <= objective(theirs, X, y, weights) * (1 + 1e-13)
        assert_array_equal(ours.coef_ == 0, theirs.coef_ == 0)
        for method in ("decision_function", "predict_proba", "predict_log_proba"):
            assert_allclose(getattr(ours, method)(table), getattr(theirs, method)(X), 0, 1e-4)


@pytest.mark.parametrize("class_weight", ["balanced", {0: 5, 2: 0.5}])
def test_class_weights(class_weight):
    ours, theirs = (
        cls(class_weight=class_weight, **TIGHT).fit(*classes(3))
        for cls in (LogisticRegression, linear_model.LogisticRegression)
    )
    assert_allclose(ours.coef_, theirs.coef_, 0, 1e-5)


@pytest.mark.parametrize("l1_ratio", [0, 1])
@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_liblinear_penalises_the_intercept(l1_ratio, container):
    X, y, _ = classes(2)
    options = {"l1_ratio": l1_ratio, "solver": "liblinear", "intercept_scaling": 3, **TIGHT}
    ours = LogisticRegression(**options).fit(container(X), y)
    theirs = linear_model.LogisticRegression(random_state=0, **options).fit(X, y)
    assert_allclose(ours.decision_function(X), theirs.decision_function(X), 0, 1e-5)


@pytest.mark.parametrize(
    ("older", "newer"),
    [
        ({"penalty": "l1"}, {"l1_ratio": 1}),
        ({"penalty": "l2", "l1_ratio": None}, {}),
        ({"penalty": "elasticnet", "l1_ratio": 0.3}, {"l1_ratio": 0.3}),
        ({"penalty": None}, {"C": np.inf}),
    ],
)
def test_penalty_by_name(older, newer):
    first, second = (LogisticRegression(**each).fit(*classes(2)) for each in (older, newer))
    assert_array_equal(first.coef_, second.coef_)


@pytest.mark.parametrize("l1_ratio", [0, 1])
@pytest.mark.parametrize("container", [np.float64, np.float32, sparse.csr_array])
def test_timestamps(container, l1_ratio):
    X, y = container(1.7e9 + 1000.0 * np.arange(100)[:, None]), np.arange(100) >= 50
    assert LogisticRegression(l1_ratio=l1_ratio).fit(X, y).score(X, y) == 1


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_without_a_penalty_units_and_constants_change_nothing(container):
    X, y, _ = classes(3)
    moved = container(np.column_stack([(X + 1e3) * np.logspace(-12, 12, 6), np.full(120, 14.62)]))
    plain, model = (LogisticRegression(C=np.inf, **TIGHT).fit(each, y) for each in (X, moved))
    assert_allclose(model.predict_proba(moved), plain.predict_proba(X), 0, 1e-5)
    assert not model.coef_[:, -1].any()


def test_correlated_columns_converge_in_a_few_iterations():
    X, y, _ = classes(2)
    assert LogisticRegression(C=1e6).fit(X + 100 * X[:, :1], y).n_iter_ < 15


def test_large_float32_input_reaches_float64s_objective():
    X, y, _ = classes(2, 20_000, 50)
    X = (X + 1000).astype(np.float32)
    single, double = (LogisticRegression(**TIGHT).fit(each, y) for each in (X, X.astype(float)))
    assert_allclose(single.coef_, double.coef_, 0, 1e-6)


def test_far_rows_keep_finite_log_probabilities():
    model = LogisticRegression().fit([[0], [1]], [0, 1])
    assert model.predict_proba([[1e6]]).tolist() == [[0, 1]]
    assert_allclose(model.predict_log_proba([[1e6]]), [[-model.decision_function([[1e6]])[0], 0]])


@pytest.mark.parametrize("options", [{}, {"l1_ratio": 1}, {"solver": "liblinear"}])
def test_a_short_run_warns_and_a_warm_start_goes_on(options):
    X, y, _ = classes(2)
    model = LogisticRegression(max_iter=2, warm_start=True, **options)
    with pytest.warns(ConvergenceWarning, match="max_iter=2"):
        assert model.fit(X, y).n_iter_.tolist() == [2]
    assert model.set_params(max_iter=100).fit(X, y).n_iter_ > 0
    assert model.fit(X, y).n_iter_ == 0
    with pytest.raises(ValueError, match="warm_start"):
        model.fit(X, y + 1)


def test_repeated_sparse_entries_are_summed_in_a_copy():
    X, y, _ = classes(2)
    whole = sparse.csr_array(X)
    halves = sparse.csr_array((whole.data.repeat(2) / 2, whole.indices.repeat(2), whole.indptr * 2))
    first, second = (LogisticRegression().fit(each, y) for each in (whole, halves))
    assert_array_equal(first.coef_, second.coef_)
    assert halves.nnz == 2 * whole.nnz


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"C": 0}, "C must be"),
        ({"l1_ratio": 2}, "l1_ratio must be"),
        ({"penalty": "elasticnet", "l1_ratio": None}, "needs an l1_ratio"),
        ({"solver": "liblinear"}, "two classes"),
    ],
)
def test_bad_parameters(options, message):
    with pytest.raises(ValueError, match=message):
        LogisticRegression(**options).fit(*classes(3))


def test_a_sparse_gap_is_located():
    X, y, _ = classes(2)
    X[7, 4] = np.nan
    with pytest.raises(ValueError, match=r"NaN .* column 4 \(first at row 7\)"):
        LogisticRegression().fit(sparse.coo_matrix(X), y)


def test_no_penalty_points_out_the_strength_that_it_overrides():
    with pytest.warns(UserWarning, match="overrides C"):
        LogisticRegression(penalty=None, C=0.1).fit(*classes(2))


@pytest.mark.parametrize("n_classes", [2, 3])
def test_a_class_without_weight_is_never_predicted(n_classes):
    X, y, weights = classes(n_classes)
    model = LogisticRegression().fit(X, y, weights * (y > 0))
    assert model.predict_proba(X)[:, 0].max() < 1e-8
    if n_classes == 3:
        # Two softmax rows share the penalty that one logistic row bears alone.
        rest = LogisticRegression(C=2).fit(X[y > 0], y[y > 0], weights[y > 0])
        assert_allclose(model.predict_proba(X)[:, 1:], rest.predict_proba(X), 0, 2e-3)


def test_labels_are_predicted_without_a_table_of_rows_by_classes(monkeypatch):
    angles = np.linspace(0, 6, 500)
    model = LogisticRegression().fit(np.eye(2), [0, 1])
    model.classes_, model.intercept_ = np.arange(500), np.zeros(500)
    model.coef_ = np.column_stack([np.cos(angles), np.sin(angles)])
    X = np.tile(model.coef_, (40, 1))
    with traced_memory() as memory:
        labels = model.predict(X)
    assert_array_equal(labels, np.arange(20_000) % 500)
    assert memory.peak < 20e6
    monkeypatch.setattr("brisklearn._runtime.memory.memory_limit", lambda: 5 * 10**7)
    with pytest.raises(MemoryError, match="use predict"):
        model.predict_proba(np.tile(X, (4, 1)))


@pytest.mark.parametrize("n_classes", [2, 3])
def test_probabilities_follow_a_subclass_s_scores(n_classes):
    class Undecided(LogisticRegression):
        def decision_function(self, X):
            return 0 * super().decision_function(X)

    X, y, _ = classes(n_classes)
    model = Undecided().fit(X, y)
    assert_allclose(model.predict_proba(X), 1 / n_classes)
    assert_allclose(model.predict_log_proba(X), -np.log(n_classes))
