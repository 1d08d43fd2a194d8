"""The naive Bayes models of counts and flags, against scikit-learn."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import naive_bayes as theirs

from brisklearn import naive_bayes as ours
from brisklearn.export import to_sklearn

ANSWERS = ("predict_proba", "predict_log_proba", "predict_joint_log_proba")
each_model = pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("MultinomialNB", {}),
        ("MultinomialNB", {"fit_prior": False}),
        ("ComplementNB", {}),
        ("ComplementNB", {"norm": True}),
        ("BernoulliNB", {}),
        ("BernoulliNB", {"binarize": 1.0}),
    ],
    ids=str,
)


def counts(n_rows=211, n_columns=21, n_classes=5, seed=0):
    rng = np.random.default_rng(seed)
    y = rng.permutation(n_rows) % n_classes
    return rng.poisson(rng.exponential(0.7, (n_classes, n_columns))[y]).astype(float), y


@each_model
@pytest.mark.usefixtures("simd_level")
@pytest.mark.parametrize("n_classes", [1, 2, 11])
def test_it_matches_scikit_learn(name, settings, n_classes):
    X, y = counts(n_classes=n_classes)
    X[7], weights = 0, np.random.default_rng(1).uniform(0, 2, len(y))
    peer = getattr(theirs, name)(alpha=0.3, **settings).fit(X, y, weights)
    expected = {method: getattr(peer, method)(X) for method in ("predict", *ANSWERS)}
    for rows in (X, X.astype("f"), sparse.csr_array(X), sparse.csc_matrix(X, dtype="f")):
        model = getattr(ours, name)(alpha=0.3, **settings).fit(rows, y, weights)
        for attribute in (each for each in vars(peer) if each.endswith("_")):
            assert_allclose(getattr(model, attribute), getattr(peer, attribute), 1e-12, 1e-14)
        for method, answer in expected.items():
            assert_allclose(getattr(model, method)(rows), answer, 1e-11, 1e-13)


def test_priors_and_an_alpha_for_each_feature():
    X, y = counts()
    settings = {"alpha": np.linspace(0.1, 3, 21), "class_prior": [0.5, 0.2, 0.1, 0.1, 0.1]}
    model, peer = (each.MultinomialNB(**settings).fit(X, y) for each in (ours, theirs))
    assert_allclose(model.predict_proba(X), peer.predict_proba(X), 1e-11)
    flags, alphas = ours.BernoulliNB(**settings).fit(X, y), settings["alpha"]
    expected = ((X[y == 2] > 0).sum(axis=0) + alphas) / ((y == 2).sum() + 2 * alphas)
    assert_allclose(np.exp(flags.feature_log_prob_[2]), expected)


@each_model
def test_batches_give_the_model_of_fit(name, settings):
    X, y = counts()
    model, labels = getattr(ours, name)(**settings), np.array(list("abcde"))[y]
    model.partial_fit(X[:3], labels[:3], list("edcba"), sample_weight=0)
    for rows in np.split(np.arange(len(y)), [1, 50]):
        assert np.isfinite(model.predict_proba(X)).all()
        model.partial_fit(X[rows], labels[rows])
    whole = getattr(ours, name)(**settings).fit(X, labels)
    assert_array_equal(model.predict_proba(X), whole.predict_proba(X))


def test_batches_must_keep_to_the_announced_classes():
    X, y = counts()
    with pytest.raises(ValueError, match="classes must be passed"):
        ours.MultinomialNB().partial_fit(X, y)
    model = ours.MultinomialNB().fit(X, y)
    with pytest.raises(ValueError, match="not among the model's classes"):
        model.partial_fit(X, y + 1)
    with pytest.raises(ValueError, match="differs"):
        model.partial_fit(X, y, range(6))


@pytest.mark.parametrize("name", ["MultinomialNB", "ComplementNB", "BernoulliNB"])
@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_alpha_0_is_the_limit_of_small_alphas(name, form):
    (X, y), later = counts(12, n_classes=3), form(counts(seed=1)[0])
    X[:, 0], X[:, 1] = 0, 1
    model = getattr(ours, name)(alpha=0).fit(form(X), y)
    near = getattr(ours, name)(alpha=1e-10 if name == "BernoulliNB" else 1e-100).fit(X, y)
    assert_allclose(model.predict_proba(later), near.predict_proba(later), 0, 1e-4)
    assert_allclose(np.exp(model.predict_log_proba(later)), model.predict_proba(later))
    assert_array_equal(model.predict(later), model.predict_proba(later).argmax(axis=1))
    assert not np.isnan(model.predict_joint_log_proba(later)).any()
    with pytest.raises(ValueError, match="raise alpha"):
        to_sklearn(model)


def test_alpha_0_rules_out_a_class_that_never_showed_a_word():
    model = ours.MultinomialNB(alpha=0).fit([[1, 1], [0, 2]], [0, 1])
    assert_allclose(model.predict_proba([[1e-9, 0], [0, 1]]), [[1, 0], [1 / 3, 2 / 3]])
    assert_allclose(model.predict_joint_log_proba([[1, 0]]), [[np.log(0.25), -np.inf]])


@each_model
@pytest.mark.parametrize("n_columns", [1, 3])
def test_alpha_0_and_an_empty_class_give_no_nan(name, settings, n_columns):
    X = np.array([[0, 0, 0], [2, 0, 1]])[:, :n_columns]
    model = getattr(ours, name)(alpha=0, **settings).partial_fit(X, [0, 1], [0, 1, 2])
    assert not np.isnan(model.feature_log_prob_).any()
    assert_allclose(model.predict_proba(np.r_[X, X + 2]).sum(axis=1), 1)


def test_an_unforced_alpha_is_raised():
    X, y = counts(12)
    with pytest.warns(UserWarning, match="force_alpha"):
        model = ours.MultinomialNB(alpha=0, force_alpha=False).fit(X, y)
    expected = ours.MultinomialNB(alpha=1e-10).fit(X, y)
    assert_array_equal(model.feature_log_prob_, expected.feature_log_prob_)


def test_probabilities_of_long_documents_keep_their_logarithms():
    model = ours.MultinomialNB().fit([[3, 0], [0, 3]], [0, 1])
    assert model.predict_proba([[1e4, 0]]).tolist() == [[1, 0]]
    expected = [[-(4.0**-40), -40 * np.log(4)], [0, -1e4 * np.log(4)]]
    assert_allclose(model.predict_log_proba([[40, 0], [1e4, 0]]), expected)


def test_an_assigned_prior_is_used():
    model = ours.MultinomialNB().fit([[3, 0], [0, 3]], [0, 1])
    assert model.predict([[1, 0]]) == 0
    model.class_log_prior_ = np.log([0.01, 0.99])
    assert model.predict([[1, 0]]) == 1


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
@pytest.mark.parametrize("column", [2, 20])
def test_a_negative_count_is_located(form, column):
    X, y = counts()
    X[9, column] = -1
    with pytest.raises(ValueError, match=rf"Negative values .* column {column} \(first at row 9"):
        ours.ComplementNB().fit(form(X), y)


@pytest.mark.parametrize(
    ("model", "words"),
    [
        (ours.BernoulliNB(binarize=None), "between 0 and 1"),
        (ours.MultinomialNB(alpha=[1, 2]), "each of the 21 features"),
        (ours.MultinomialNB(class_prior=[0] * 5), "at least one must be positive"),
        (ours.MultinomialNB(alpha=1e308), "overflow"),
    ],
    ids=["binarize", "alpha", "class_prior", "overflow"],
)
def test_settings_that_do_not_suit_the_data_are_refused(model, words):
    with pytest.raises(ValueError, match=words):
        model.fit(*counts())


def test_a_float32_value_does_not_exceed_the_threshold_that_it_was_rounded_from():
    X = np.array([[0.1], [0.2]], np.float32)
    assert ours.BernoulliNB(binarize=0.1).fit(X, [0, 1]).predict(X).tolist() == [0, 1]


@pytest.mark.parametrize("name", ours.__all__)
@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_threads_change_no_bit(name, form):
    X, y = counts(20_000)
    rows, weights = form(X / 3), np.random.default_rng(0).random(len(y))
    one, three = (getattr(ours, name)(n_jobs=n).fit(rows, y, weights) for n in (1, 3))
    assert_array_equal(one.predict_proba(rows), three.predict_proba(rows))


@pytest.mark.parametrize("n_classes", [9, 37, 64])
def test_the_first_of_many_tied_classes_is_predicted(simd_level, n_classes):
    rng = np.random.default_rng(0)
    kinds = rng.integers(9, size=(n_classes // 2, 6))
    X = kinds[rng.integers(len(kinds), size=n_classes)]
    model = ours.MultinomialNB().fit(X, np.arange(n_classes))
    queries = rng.integers(5, size=(300, 6))
    assert_array_equal(model.predict(queries), model.predict_joint_log_proba(queries).argmax(1))
