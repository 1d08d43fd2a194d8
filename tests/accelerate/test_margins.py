import numpy as np
import pytest
from scipy import sparse
from sklearn import clone
from sklearn.svm import LinearSVC, LinearSVR

from accelerate.comparing import falling_back, natively

SQUARED = "squared_epsilon_insensitive"


def table():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 8))
    scores = X[:, :3] + rng.normal(size=(400, 3))
    return X, np.array(["a", "b", "c"], object)[scores.argmax(axis=1)], scores[:, 0]


def texts():
    X = sparse.random_array((300, 900), density=0.02, format="csr", random_state=0)
    return X / 2, np.arange(300) % 3, np.sin(np.arange(300))


@pytest.mark.parametrize("data", [table, texts])
@pytest.mark.parametrize(
    "model",
    [
        LinearSVC(),
        LinearSVC(C=0.3, class_weight="balanced", intercept_scaling=2),
        LinearSVC(fit_intercept=False),
        LinearSVR(loss=SQUARED, epsilon=0.2),
    ],
    ids=["default", "balanced", "no-intercept", "regression"],
)
def test_a_native_fit_is_liblinears_to_its_tolerance(data, model):
    X, labels, targets = data()
    y, weights = targets if isinstance(model, LinearSVR) else labels, np.arange(len(labels)) % 4
    theirs, ours = (clone(model).set_params(random_state=np.random.RandomState(0)) for _ in "ab")
    theirs.fit(X, y, weights)
    name = type(model).__name__
    with natively(f"{name}.fit", f"{name}.predict"):
        predictions = ours.fit(X, y, weights).predict(X)
    assert {k: type(v) for k, v in vars(ours).items()} == {
        k: type(v) for k, v in vars(theirs).items()
    }
    np.testing.assert_allclose(ours.coef_, theirs.coef_, atol=1e-3, strict=True)
    np.testing.assert_allclose(ours.intercept_, theirs.intercept_, atol=1e-3, strict=True)
    np.testing.assert_array_equal(predictions, ours.predict(X))
    assert ours.random_state.randint(10**9) == theirs.random_state.randint(10**9)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(
    ("settings", "scale", "reason"),
    [
        ({"loss": "hinge"}, 1, "loss"),
        ({"penalty": "l1"}, 1, "penalty"),
        ({"max_iter": 2}, 1, "max_iter"),
        ({"class_weight": {"a": 0}}, 1, "without weight"),
        ({"dual": True, "C": 100}, 1, "large C"),
        ({}, 10.0 ** np.arange(8), "unscaled"),
    ],
    ids=["hinge", "l1", "few-iterations", "weightless", "stiff", "unscaled"],
)
def test_liblinear_keeps_the_fits_that_it_may_not_finish(settings, scale, reason):
    X, y, _ = table()
    model = LinearSVC(random_state=0, **settings)
    with falling_back("LinearSVC.fit", reason):
        found = clone(model).fit(X * scale, y)
    np.testing.assert_array_equal(found.coef_, model.fit(X * scale, y).coef_)
