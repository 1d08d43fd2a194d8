"""The optimum is checked from the coefficients alone, by its conditions and by scikit-learn."""

import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import lsq_linear
from sklearn import svm as theirs
from sklearn.datasets import load_breast_cancer, load_wine

from brisklearn.exceptions import ConvergenceWarning
from brisklearn.svm import LinearSVC, LinearSVR

SQUARED = "squared_epsilon_insensitive"
MODELS = {
    "squared-hinge": (LinearSVC, {}),
    "hinge": (LinearSVC, {"loss": "hinge"}),
    "l1": (LinearSVC, {"penalty": "l1"}),
    "absolute": (LinearSVR, {}),
    "tube": (LinearSVR, {"epsilon": 0.3}),
    "squared-tube": (LinearSVR, {"epsilon": 0.3, "loss": SQUARED}),
}
JOINT = LinearSVC, {"multi_class": "crammer_singer"}
each_model = pytest.mark.parametrize("name", MODELS)


def problem(shape="tall", n_classes=3):
    rng = np.random.default_rng(0)
    n_rows, n_columns = {"tall": (150, 7), "square": (260, 200), "wide": (40, 130)}.get(
        shape, (120, 1800)
    )
    X = rng.normal(size=(n_rows, n_columns))
    scores = X[:, :n_classes] + 0.7 * rng.normal(size=(n_rows, n_classes))
    if shape in ("text", "counts"):
        X[:, 4:] *= rng.random((n_rows, n_columns - 4)) < 0.01
        X = sparse.csr_array(X / 5 if shape == "text" else X * np.append(1e3, np.ones(1799)))
    return X, scores.argmax(axis=1), scores[:, 0]


def fitted(recipe, X, labels, targets, weights=None, **settings):
    kind, own = recipe
    y = targets if kind is LinearSVR else labels
    return kind(**own, **settings).fit(X, y, weights), y


def scores_of(model, X):
    return getattr(model, "decision_function", model.predict)(X)


def assert_optimal(model, X, y):
    """No slope is left, for some choice of slopes at the corners that are within ``tol``."""
    X = X.toarray() if sparse.issparse(X) else X
    rows = np.column_stack([X, np.full(len(X), model.intercept_scaling)])
    points = np.column_stack([np.atleast_2d(model.coef_), model.intercept_])
    points[:, -1] /= model.intercept_scaling
    sizes = model.C * np.linalg.norm(rows, axis=0) + 1
    for index, w in enumerate(points):
        if isinstance(model, LinearSVR):
            low, high = y - model.epsilon, y + model.epsilon
        else:
            is_own = y == model.classes_[index - len(points)]
            low, high = np.where(is_own, 1, -np.inf), np.where(is_own, np.inf, -1)
        scores, tol = rows @ w, model.tol
        if model.loss.startswith("squared"):
            pull = 2 * model.C * (scores.clip(low, high) - scores) @ rows
            is_l1 = getattr(model, "penalty", "") == "l1"
            rest = pull - (np.where(w == 0, pull.clip(-1, 1), np.sign(w)) if is_l1 else w)
            # This is what errors of tol in the scores could account for.
            assert (np.abs(rest) < 2 * tol * (model.C * np.abs(rows).sum(axis=0) + 1)).all()
            continue
        least = model.C * ((scores < low - tol) * 1.0 - (scores >= high - tol))
        most = model.C * ((scores <= low + tol) * 1.0 - (scores > high + tol))
        is_free = least < most
        rest, free = (w - (least * ~is_free) @ rows) / sizes, (rows[is_free] / sizes).T
        if is_free.any():
            rest -= free @ lsq_linear(free, rest, (least[is_free], most[is_free]), "bvls").x
        assert np.abs(rest).max() < tol


@each_model
@pytest.mark.parametrize("shape", ["tall", "square", "wide", "text", "counts"])
def test_the_conditions_of_the_optimum_hold(name, shape):
    X, labels, targets = problem(shape, 2 if shape in ("square", "counts") else 3)
    model, y = fitted(MODELS[name], X, labels, targets)
    assert_optimal(model, X, y)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("shape", ["tall", "square", "text"])
def test_every_instruction_set_reaches_the_optimum(simd_level, shape, dtype):
    X, y, _ = problem(shape, 2)
    assert_optimal(LinearSVC().fit(X.astype(dtype), y), X, y)


@pytest.mark.parametrize("recipe", [*MODELS.values(), JOINT], ids=[*MODELS, "joint"])
@pytest.mark.parametrize(("shape", "n_classes"), [("tall", 2), ("tall", 3), ("text", 3)])
@pytest.mark.parametrize("has_intercept", [True, False])
def test_scores_are_scikit_learns_at_a_tight_tolerance(recipe, shape, n_classes, has_intercept):
    X, labels, targets = problem(shape, n_classes)
    settings = {"C": 0.3, "tol": 1e-9, "fit_intercept": has_intercept, "intercept_scaling": 1.5}
    if recipe[0] is LinearSVC:
        settings["class_weight"] = "balanced" if has_intercept else {0: 3.0}
    weights = np.arange(len(labels)) % 4 / 2
    model, y = fitted(recipe, X, labels, targets, weights, **settings)
    if "multi_class" in recipe[1]:
        # liblinear's joint solver takes the weights in another order than the rows.
        rows = np.argsort(y, kind="stable")
        X, y, weights = X[rows], y[rows], weights[rows]
    peer = getattr(theirs, recipe[0].__name__)(max_iter=10**6, random_state=0)
    peer.set_params(**recipe[1], **settings).fit(X, y, weights)
    np.testing.assert_allclose(scores_of(model, X), scores_of(peer, X), atol=2e-5)


@each_model
def test_unscaled_columns_reach_the_optimum(name):
    X, labels, targets = problem()
    X = X * [1e5, 1, 1e-2, 300, 1, 1, 1e4] + [0, 2000, 0, 0, 50, 0, 1e5]
    model, y = fitted(MODELS[name], X, labels, targets)
    assert_optimal(model, X, y)


@pytest.mark.parametrize("recipe", [*MODELS.values(), JOINT], ids=[*MODELS, "joint"])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_an_offset_is_nothing_to_a_free_intercept(recipe, form):
    X, labels, targets = problem()
    X = np.column_stack([X, np.zeros((len(X), 20))])
    far = form(X + 1.7e9 * (np.arange(27) < 2))
    near = fitted(recipe, X, labels, targets, intercept_scaling=1e4, tol=1e-6)[0]
    model = fitted(recipe, far, labels, targets, intercept_scaling=1e14, tol=1e-6)[0]
    np.testing.assert_allclose(scores_of(model, far), scores_of(near, X), atol=1e-3)


@pytest.mark.parametrize("name", ["squared-hinge", "hinge", "l1"])
@pytest.mark.parametrize("shape", ["tall", "wide"])
def test_a_penalised_intercept_leaves_the_differences_of_far_columns(name, shape):
    X, labels, targets = problem(shape, 2)
    models = [fitted(MODELS[name], X + by, labels, targets)[0] for by in (1e5, 1.7e9)]
    np.testing.assert_allclose(models[1].coef_, models[0].coef_, atol=2e-3)
    assert models[1].score(X + 1.7e9, labels) > 0.75


@pytest.mark.parametrize("recipe", [*MODELS.values(), JOINT], ids=[*MODELS, "joint"])
@pytest.mark.parametrize("scale", [1e-9, 1e150])
def test_c_makes_up_for_any_scale(recipe, scale):
    X, labels, targets = problem()
    plain = fitted(recipe, X, labels, targets, tol=1e-7)[0]
    C = 1 / scale if recipe[1].get("penalty") == "l1" else 1 / scale**2
    model = fitted(recipe, X * scale, labels, targets, tol=1e-7, C=C, intercept_scaling=scale)[0]
    np.testing.assert_allclose(scores_of(model, X * scale), scores_of(plain, X), atol=1e-5)


@pytest.mark.parametrize("scale", [1e-9, 1e150])
def test_tol_follows_the_size_of_the_targets(scale):
    X, _, y = problem()
    found = LinearSVR(C=scale).fit(X, y * scale).predict(X) / scale
    np.testing.assert_allclose(found, LinearSVR().fit(X, y).predict(X), atol=1e-4)


@pytest.mark.parametrize("loss", ["squared_hinge", "hinge"])
def test_separable_classes_get_the_widest_margin_at_a_large_scale(loss):
    X = problem()[0]
    y = X[:, 0] + X[:, 1] > 0
    hard = LinearSVC(loss="hinge", C=1e6, fit_intercept=False).fit(X, y)
    model = LinearSVC(loss=loss, fit_intercept=False).fit(X * 1e6, y)
    np.testing.assert_allclose(model.coef_ * 1e6, hard.coef_, atol=1e-2)


@pytest.mark.parametrize("multi_class", ["ovr", "crammer_singer"])
@pytest.mark.parametrize("by", ["sample_weight", "class_weight"])
def test_a_class_without_weight_is_never_predicted(multi_class, by):
    X, y, _ = problem()
    weights, factors = ((y != 0) * 1.0, None) if by == "sample_weight" else (None, {0: 0})
    model = LinearSVC(multi_class=multi_class, class_weight=factors).fit(X, y, weights)
    assert set(model.predict(100 * X)) == {1, 2}
    assert model.score(X[y != 0], y[y != 0]) > 0.75


@pytest.mark.parametrize(("n_classes", "kept"), [(2, 0), (2, 1), (3, 1)])
def test_the_only_class_with_weight_is_always_predicted(n_classes, kept):
    X, y, _ = problem("tall", n_classes)
    assert set(LinearSVC().fit(X, y, y == kept).predict(X)) == {kept}


def test_empty_columns_change_nothing():
    X, y, _ = problem("text")
    hashed = sparse.csr_array((X.data, X.indices * 50, X.indptr), (len(y), 90_000))
    found = LinearSVC().fit(hashed, y).decision_function(hashed)
    np.testing.assert_allclose(found, LinearSVC().fit(X, y).decision_function(X), atol=1e-3)


def test_a_wide_table_may_take_several_bases(monkeypatch):
    monkeypatch.setattr("brisklearn.svm._linear_solver._PRODUCTS_PER_BASIS", 1)
    X, y = np.random.default_rng(0).normal(3, size=(20, 333)), np.arange(20) % 3
    assert_optimal(LinearSVC().fit(X, y), X, y)


def test_sparse_indices_may_have_64_bits():
    X, y, _ = problem("text")
    wide = X.copy()
    wide.indices, wide.indptr = X.indices.astype(np.int64), X.indptr.astype(np.int64)
    np.testing.assert_array_equal(LinearSVC().fit(wide, y).coef_, LinearSVC().fit(X, y).coef_)


@each_model
def test_empty_and_repeated_rows(name):
    _, labels, targets = problem("text")
    X = sparse.csr_array(np.tile(np.eye(6, 90, 0) * [[0], [1], [1], [2], [0], [1]], (20, 1)))
    model, y = fitted(MODELS[name], X, labels, targets)
    assert_optimal(model, X, y)


@pytest.mark.parametrize("settings", [{}, {"loss": "hinge"}, {"penalty": "l1"}], ids=str)
@pytest.mark.parametrize("is_sparse", [False, True])
def test_the_same_bits_on_any_number_of_threads(settings, is_sparse):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3000, 100)) * (rng.random((3000, 100)) < 0.2) / 5
    y = (X[:, :30].reshape(-1, 3, 10).sum(axis=2)).argmax(axis=1)
    X = sparse.csr_array(X) if is_sparse else 10 * X
    for labels in (y, y == 0):
        one, three = (LinearSVC(n_jobs=n, **settings).fit(X, labels).coef_ for n in (1, 3))
        np.testing.assert_array_equal(one, three)


@pytest.mark.parametrize("recipe", [*MODELS.values(), JOINT], ids=[*MODELS, "joint"])
@pytest.mark.parametrize("shape", ["tall", "text"])
@pytest.mark.parametrize("max_iter", [0, 2])
def test_too_few_iterations_warn(recipe, shape, max_iter):
    with pytest.warns(ConvergenceWarning, match="Raise max_iter"):
        model = fitted(recipe, *problem(shape), max_iter=max_iter, tol=1e-8)[0]
    assert model.n_iter_ == max_iter


def test_the_l1_penalty_needs_the_squared_hinge():
    with pytest.raises(ValueError, match="needs loss='squared_hinge'"):
        LinearSVC("l1", "hinge").fit(*problem()[:2])


@pytest.mark.parametrize("load", [load_breast_cancer, load_wine])
@pytest.mark.parametrize("name", ["squared-hinge", "hinge", "l1"])
def test_real_tables_need_no_scaler(load, name):
    X, y = load(return_X_y=True)
    model = fitted(MODELS[name], X, y, None)[0]
    assert_optimal(model, X, y)
    assert model.score(X, y) > 0.95


@pytest.mark.parametrize("recipe", [*MODELS.values(), JOINT], ids=[*MODELS, "joint"])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("scale", [1e9, 1e150])
def test_a_wide_table_gets_the_hard_margin_at_any_scale(recipe, form, scale):
    X, labels, targets = (each[:30] for each in problem("wide"))
    X = X * (np.random.default_rng(0).random(X.shape) < 0.3)
    hard = fitted(recipe, X, labels, targets, C=1e4, tol=1e-6, fit_intercept=False)[0]
    model = fitted(recipe, form(X * scale), labels, targets)[0]
    np.testing.assert_allclose(model.coef_ * scale, hard.coef_, atol=1e-3)


def test_a_separable_class_gets_the_widest_margin_beside_one_that_is_not():
    X = problem()[0]
    y = np.where(X[:, 0] > 0, 0, 1 + np.arange(len(X)) % 2)
    X[:, 0] += np.sign(X[:, 0])
    hard = LinearSVC(loss="hinge", C=1e6, fit_intercept=False).fit(X, y == 0)
    model = LinearSVC().fit(X * 1e150, y)
    np.testing.assert_allclose(model.coef_[0] * 1e150, hard.coef_[0], atol=1e-3)


def test_short_texts_that_share_their_words_take_few_sweeps():
    rng = np.random.default_rng(0)
    words = np.minimum(rng.zipf(1.2, (1500, 5)), 10**6) % 1700
    X = sparse.csr_array((np.full(words.size, 0.4), words.ravel(), 5 * np.arange(1501)))
    y = rng.integers(5, size=1500) + (words == 1).any(axis=1)
    model = LinearSVR(max_iter=200).fit(X, y)
    assert model.n_iter_ < 150
    assert_optimal(model, X, y)
