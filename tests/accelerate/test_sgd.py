"""SGD and the perceptron under the accelerator give scikit-learn's fit for the same seed."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import clone
from sklearn.linear_model import Perceptron, SGDClassifier, SGDRegressor

from accelerate.comparing import falling_back, natively
from facilities import HAS_GLIBC

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

RNG = np.random.default_rng(0)
X = RNG.normal(size=(200, 21)) * (RNG.random((200, 21)) < 0.4)
X[7] = 0
VALUES = X @ RNG.normal(size=21) + RNG.normal(size=200) + 3
WORDS = np.array(["low", "middle", "high"])[np.digitize(VALUES, [2, 4])]
TWO = VALUES > 4
WEIGHTS = RNG.integers(0, 4, 200) / 3


def backwards(rows):
    """The same matrix, with each row's entries in falling order."""
    flipped = sparse.csr_matrix(rows[:, ::-1])
    return sparse.csr_matrix((flipped.data, 20 - flipped.indices, flipped.indptr), rows.shape)


FORMS = {
    "float64": X,
    "float32": X.astype(np.float32),
    "sparse": backwards(X),
    "sparse32": sparse.csr_array(X.astype(np.float32)),
}
# Without glibc, scikit-learn's exp may differ from ours in the last bit. The default's long steps
# magnify that a millionfold in one fit.
STEADY = {} if HAS_GLIBC else {"alpha": 0.01}
MODELS = [
    (SGDClassifier(), WORDS),
    (SGDClassifier("log_loss", **STEADY), TWO),
    (SGDClassifier("log_loss", early_stopping=True, **STEADY), TWO),
    (SGDClassifier("modified_huber", penalty="elasticnet", class_weight="balanced"), WORDS),
    (SGDClassifier("squared_hinge", alpha=0.1, average=300), WORDS),
    (SGDClassifier("huber", learning_rate="invscaling", eta0=3, shuffle=False), TWO),
    (SGDClassifier(penalty="l1", average=True, class_weight={True: 1.7}), TWO),
    (SGDClassifier(learning_rate="pa1", average=True, fit_intercept=False), WORDS),
    (SGDClassifier(learning_rate="adaptive", early_stopping=True), WORDS),
    (SGDClassifier(learning_rate="constant", alpha=30, average=True), TWO),
    (SGDRegressor(), VALUES),
    (SGDRegressor("squared_epsilon_insensitive", penalty="l1", alpha=0.01, average=True), VALUES),
    (SGDRegressor("epsilon_insensitive", learning_rate="pa2", early_stopping=True), VALUES),
    (Perceptron(), WORDS),
    (Perceptron(penalty="elasticnet", early_stopping=True), TWO),
]


def assert_same_state(ours, theirs, rows):
    assert vars(ours).keys() == vars(theirs).keys()
    # scikit-learn's mean loses digits as its scale falls.
    within = 1e-5 if rows.dtype == np.float32 or theirs.average else 1e-11
    for name, expected in vars(theirs).items():
        found = vars(ours)[name]
        assert type(found) is type(expected), name
        if "coef" in name or "intercept_" in name or name.endswith("d_intercept"):
            margin = within * np.abs(expected).max()
            assert_allclose(found, expected, 0, margin, err_msg=name, strict=True)
    assert (ours.n_iter_, ours.t_) == (theirs.n_iter_, theirs.t_)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(("model", "y"), MODELS)
def test_a_seeded_fit_and_its_continuation(model, y, form):
    def run():
        stream = np.random.RandomState(3)
        fitted = clone(model).set_params(random_state=stream, max_iter=25)
        fitted.fit(rows, y, sample_weight=WEIGHTS)
        states = [pickle.loads(pickle.dumps(fitted))]
        fitted.set_params(early_stopping=False).partial_fit(rows[:50], y[:50])
        states.append(pickle.loads(pickle.dumps(fitted)))
        fitted.set_params(warm_start=True, max_iter=2).fit(rows, y)
        return [*states, fitted], fitted.predict(rows), stream.randint(10**9)

    rows, name = FORMS[form], type(model).__name__
    with natively(f"{name}.fit", f"{name}.partial_fit", f"{name}.predict"):
        ours, predicted, next_draw = run()
    theirs, expected, their_next_draw = run()
    for own, other in zip(ours, theirs, strict=True):
        assert_same_state(own, other, rows)
    assert next_draw == their_next_draw
    if y is VALUES:
        assert_allclose(predicted, expected, atol=1e-4, strict=True)
    else:
        assert_array_equal(predicted, expected, strict=True)


def test_a_batch_may_lack_some_classes():
    model, y = SGDClassifier(random_state=0), np.arange(200) % 2 * 3
    with natively("SGDClassifier.partial_fit"):
        ours = clone(model).partial_fit(X, y, range(5)).partial_fit(X, y + 1, np.arange(5))
    assert_same_state(ours, model.partial_fit(X, y, range(5)).partial_fit(X, y + 1), X)


@pytest.mark.parametrize("model", [SGDClassifier(), SGDRegressor(), Perceptron()], ids=str)
def test_a_bad_later_batch_is_refused_and_leaves_the_model_alone(model):
    y, spoilt = TWO * 1.0, X.copy()
    spoilt[3, 3] = np.nan
    batches = [
        (spoilt, y),
        (sparse.csr_array(spoilt), y),
        (X[:, 1:], y),
        (X, y[1:]),
        (X[:0], y[:0]),
    ]
    batches += [(X, y + np.inf), (X, y + 1, [0, 1]), (X, y, [0, 1, 2])]
    before = clone(model).fit(X, y)
    for batch in batches:
        with pytest.raises(ValueError) as expected:  # noqa: PT011
            before.partial_fit(*batch)
        after = pickle.loads(pickle.dumps(before))
        with natively(), pytest.raises(ValueError) as found:  # noqa: PT011
            after.partial_fit(*batch)
        assert str(found.value) == str(expected.value)
        assert_same_state(after, before, X)


def test_an_overflow_gets_the_error_of_scikit_learn():
    model = SGDRegressor(random_state=0)
    with pytest.raises(ValueError, match="overflow") as expected:
        clone(model).fit(X * 1e300, VALUES)
    with natively(), pytest.raises(ValueError, match="overflow") as found:
        model.fit(X * 1e300, VALUES)
    assert str(found.value) == str(expected.value)
    assert not any(map(callable, vars(model).values()))


def test_a_verbose_fit_prints_as_before(capsys):
    with falling_back("SGDClassifier.fit", "verbose"):
        SGDClassifier(verbose=1, max_iter=1).fit(X, TWO)
    assert "Epoch 1" in capsys.readouterr().out
