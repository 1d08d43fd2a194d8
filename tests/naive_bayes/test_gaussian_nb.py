"""GaussianNB against scikit-learn where that is right, and against its definition elsewhere."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, stats
from sklearn import naive_bayes as theirs

from brisklearn.datasets import load_digits
from brisklearn.naive_bayes import GaussianNB


def blobs(n_rows=300, n_columns=7, n_classes=3, seed=0):
    rng = np.random.default_rng(seed)
    y = rng.permutation(n_rows) % n_classes
    centres, spreads = rng.uniform(0.5, 2, (2, n_classes, n_columns))
    return centres[y] + spreads[y] * rng.normal(size=(n_rows, n_columns)), y


@pytest.mark.usefixtures("simd_level")
@pytest.mark.parametrize("shape", [(37, 1, 2), (301, 7, 3), (203, 19, 11)], ids=str)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_it_matches_scikit_learn_without_smoothing(shape, dtype):
    X, y = blobs(*shape)
    X, weights = X.astype(dtype), np.random.default_rng(1).uniform(0, 2, len(y))
    ours = GaussianNB(var_smoothing=0).fit(X, y, weights)
    peer = theirs.GaussianNB(var_smoothing=0).fit(X.astype(float), y, weights)
    for name in ("theta_", "var_", "class_prior_", "class_count_"):
        assert_allclose(getattr(ours, name), getattr(peer, name), 1e-11)
    for name in ("predict", "predict_proba", "predict_log_proba", "predict_joint_log_proba"):
        assert_allclose(getattr(ours, name)(X), getattr(peer, name)(X.astype(float)), 1e-10, 1e-12)
    assert_array_equal(ours.predict_proba(X[5:6]), ours.predict_proba(X)[5:6])


def test_smoothing_is_scikit_learns_on_standardised_features():
    X, y = blobs()
    X /= X.std(axis=0)
    settings = {"var_smoothing": 0.3, "priors": [0.2, 0.1, 0.7]}
    ours, peer = (kind(**settings).fit(X, y) for kind in (GaussianNB, theirs.GaussianNB))
    assert_allclose(ours.predict_proba(X), peer.predict_proba(X), 1e-10)


def test_a_large_noise_column_does_not_drown_the_one_that_decides():
    rng = np.random.default_rng(0)
    y = np.arange(400) % 2
    X = np.column_stack([1e7 * rng.normal(size=400), y + rng.normal(size=400) / 20])
    assert GaussianNB().fit(X, y).score(X, y) == 1


@pytest.mark.parametrize("smoothing", [0, 1e-9, 0.1])
def test_units_and_offsets_change_nothing(smoothing):
    X, y = blobs(n_columns=5)
    X[:, 4] = (X[:, 4] > 1) & (y > 0)
    moved = X * [1e-150, 1e-9, 1e150, 1, 1e7] + [0, 0, 0, 1.7e9, 0]
    model = GaussianNB(var_smoothing=smoothing)
    assert_allclose(
        model.fit(moved, y).predict_proba(moved), model.fit(X, y).predict_proba(X), 0, 1e-5
    )


def test_variances_keep_their_digits_after_a_far_first_row():
    X, y = blobs(n_classes=1)
    X[0] = 1e12
    weights = np.r_[1e-40, np.ones(len(y) - 1)]
    assert_allclose(
        GaussianNB(var_smoothing=0).fit(X, y, weights).var_[0], X[1:].var(axis=0), 1e-11
    )


@pytest.mark.parametrize("size", [1e-300, 1e300])
def test_only_the_ratios_of_weights_count(size):
    X, y = blobs()
    X *= [1e-20, 1e20, 1, 1, 1, 1, 1]
    assert_allclose(GaussianNB().fit(X, y, size).var_, GaussianNB().fit(X, y).var_, 1e-12)


@pytest.mark.parametrize("offset", [0, 1e9])
def test_batches_give_the_variances_of_fit(offset):
    X, y = load_digits(return_X_y=True)
    order = np.argsort(y, kind="stable")
    X, y, weights = X[order] + offset, y[order], np.arange(len(y)) % 3.0
    whole, model = GaussianNB(var_smoothing=0.01).fit(X, y, weights), GaussianNB(var_smoothing=0.01)
    for rows in np.split(np.arange(len(y)), [1, 2, 100, 101, 900]):
        model.partial_fit(X[rows], y[rows], range(10), weights[rows])
        assert np.isfinite(model.predict_proba(X[:3])).all()
    for name in ("theta_", "var_", "epsilon_", "class_prior_", "class_count_"):
        assert_allclose(getattr(model, name), getattr(whole, name), 1e-6 if offset else 1e-11)


def test_pixels_that_are_constant_in_a_class_do_better_than_in_scikit_learn():
    X, y = load_digits(return_X_y=True)
    ours, peer = (
        kind().fit(X[::2], y[::2]).score(X[1::2], y[1::2])
        for kind in (GaussianNB, theirs.GaussianNB)
    )
    assert ours > peer + 0.03


def test_no_variance_is_below_that_of_the_step_between_values():
    X = np.array([[0, 5], [0, 5], [0, 5], [0, 9], [0.5, 9], [2, 9]])
    model = GaussianNB().fit(X, [0, 0, 0, 1, 1, 1])
    assert_allclose(model.var_, [[0.5**2 / 12, 4e-9], [X[3:, 0].var(), 4e-9]], 1e-6)


@pytest.mark.parametrize("values", [[14.62], [0.3, 0.1 + 0.2]], ids=["exactly", "but for rounding"])
def test_a_constant_column_takes_no_part(values):
    X, y = blobs()
    model = GaussianNB().fit(np.c_[X, np.take(values, y, mode="wrap")], y)
    later = np.c_[X, np.full(len(X), 1e6)]
    assert_allclose(model.predict_proba(later), GaussianNB().fit(X, y).predict_proba(X), 1e-12)
    densities = stats.norm.logpdf(later[:, None], model.theta_, np.sqrt(model.var_)).sum(axis=2)
    assert_allclose(model.predict_joint_log_proba(later), densities + np.log(model.class_prior_))


@pytest.mark.parametrize("smoothing", [0, 1e-9])
def test_without_any_variance_the_priors_decide(smoothing):
    model = GaussianNB(var_smoothing=smoothing)
    assert_allclose(
        model.fit(np.ones((4, 2)), [0, 1, 1, 1]).predict_proba([[1, 3]]), [[0.25, 0.75]]
    )
    assert model.fit([[2.0]], ["a"]).predict([[5.0]]).tolist() == ["a"]
    assert model.fit([[0], [1]], [0, 1]).predict([[0.4], [0.6]]).tolist() == [0, 1]


def test_a_class_without_weight_is_never_predicted():
    X, y = blobs()
    model = GaussianNB(priors=[0.8, 0.1, 0.1]).fit(X, y, y > 0)
    assert not model.predict_proba(np.zeros((1, 7)))[:, 0].any()


def test_sparse_rows_give_the_same_bits():
    X, y = blobs()
    X[X < 1] = 0
    rows = sparse.csr_array(X)
    expected = GaussianNB().fit(X, y).predict_proba(X)
    assert_array_equal(GaussianNB().fit(rows, y).predict_proba(rows), expected)


@pytest.mark.parametrize(("size", "words"), [(1e200, "overflows"), (1e-200, "varies by less")])
def test_a_column_of_extreme_size_is_named(size, words):
    X, y = blobs()
    X[:, 0], X[:, 2] = 0, X[:, 2] * size
    with pytest.raises(ValueError, match=f"(?i)column 2 of X {words}"):
        GaussianNB().fit(X, y)


def test_a_row_whose_scores_overflow_is_named():
    X, y = blobs()
    model = GaussianNB().fit(X, y)
    X[17, 0] = 1e200
    with pytest.raises(ValueError, match="Row 17 of X"):
        model.predict_proba(X)


@pytest.mark.parametrize(
    ("priors", "words"),
    [([0.5, 0.5], "each of the 3 classes"), ([1, 1, 1], "sum"), ([1, 1, -1], "not negative")],
)
def test_bad_priors_are_refused(priors, words):
    with pytest.raises(ValueError, match=words):
        GaussianNB(priors=priors).fit(*blobs())


def test_an_outlier_is_not_taken_for_the_step_between_values():
    y = np.arange(90) % 3
    X = y[:, None].astype(float)
    model = GaussianNB().fit(np.r_[X, [[999], [0]]], np.r_[y, 2, 2])
    assert model.predict([[0], [1]]).tolist() == [0, 1]
    assert model.var_[:2].max() < 0.1


def test_a_flag_that_marks_a_rare_class_outweighs_the_prior():
    y = np.arange(20_000) < 20
    X = y[:, None].astype(float)
    X[0] = 0
    assert GaussianNB().fit(X, y).predict([[0], [1]]).tolist() == [False, True]


def test_a_code_for_unknown_is_not_taken_for_a_step():
    y = np.arange(20_000) % 2
    X = (1980 + 20 * y + np.random.default_rng(0).normal(0, 3, len(y)))[:, None]
    X[:2] = 0
    assert_allclose(GaussianNB().fit(X, y).var_, theirs.GaussianNB().fit(X, y).var_, 0.02)


def test_a_class_at_one_value_stands_out_among_measurements():
    y = np.arange(1000) % 2
    X = (y * np.random.default_rng(0).normal(size=len(y)))[:, None]
    assert GaussianNB().fit(X, y).score(X, y) == 1


def test_the_parts_of_a_long_table_give_the_model_of_short_batches():
    X, y = blobs(30_000)
    X = np.sort((X > 4) * X.round(), axis=0)[::-1]
    model = GaussianNB()
    for rows in np.split(np.arange(len(y)), 30):
        model.partial_fit(X[rows], y[rows], range(3))
    assert_allclose(GaussianNB().fit(X, y).var_, model.var_, 1e-9)
