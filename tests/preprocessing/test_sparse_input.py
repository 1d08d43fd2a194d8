"""The scalers, the polynomial terms and the imputer on sparse input, against the dense result."""

from itertools import combinations_with_replacement

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import impute, preprocessing

from allocations import traced_memory
from brisklearn import clone
from brisklearn.impute import SimpleImputer
from brisklearn.preprocessing import MinMaxScaler, PolynomialFeatures, StandardScaler
from sparse_forms import sparse_forms

RANDOM = np.random.default_rng(0)
WHOLE = RANDOM.integers(-3, 6, (41, 7)) / 2 * (RANDOM.random((41, 7)) < np.linspace(0, 1.2, 7))
GAPPED = np.where(RANDOM.random(WHOLE.shape) < 0.15, np.nan, WHOLE)
GAPPED[:, 2] = np.nan
WEIGHTS = np.arange(41) % 4 / 3


def assert_dense_result(model, X, within=0, **options):
    dense = clone(model).fit(X, **options)
    expected = dense.transform(X)
    for name, form in sparse_forms(X).items():
        fitted = clone(model).fit(form, **options)
        result = fitted.transform(form)
        assert result.dtype == expected.dtype, name
        assert_allclose(result.toarray(), expected, within, within, err_msg=name)
        assert_allclose(fitted.transform(X), expected, within, within, err_msg=name)
        assert_array_equal(dense.transform(form).toarray(), expected, name)


@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["plain", "weighted"])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_scaling(weights, dtype):
    X = GAPPED.astype(dtype)
    assert_dense_result(StandardScaler(with_mean=False), X, 1e-14, sample_weight=weights)


def test_moments_at_any_offset_and_size():
    steps = WHOLE[:, -1:]
    X = np.c_[1.7e9 + steps, WHOLE[:, 3:4] * [1e200, 1e-200], np.full(41, 14.62), 0 * steps]
    X[::4, 0] = 0  # in the rows without weight
    model = StandardScaler(with_mean=False)
    dense = clone(model).fit(X, sample_weight=WEIGHTS)
    model.fit(sparse.csr_array(X), sample_weight=WEIGHTS)
    assert_allclose([model.mean_, model.scale_], [dense.mean_, dense.scale_], 1e-13)
    assert model.n_samples_seen_ == pytest.approx(WEIGHTS.sum())
    assert np.ndim(model.n_samples_seen_) == 0


def test_batches_of_either_kind_and_the_way_back():
    X, model = sparse.csr_matrix(GAPPED), StandardScaler(with_mean=False)
    model.partial_fit(X[:1]).partial_fit(GAPPED[1:20]).partial_fit(X[20:].tocsc())
    whole = StandardScaler(with_mean=False).fit(GAPPED)
    assert_allclose([model.mean_, model.var_], [whole.mean_, whole.var_], 1e-13, 1e-15)
    assert_array_equal(model.n_samples_seen_, whole.n_samples_seen_)
    assert_allclose(model.inverse_transform(model.transform(X)).toarray(), GAPPED, 1e-15)


@pytest.mark.filterwarnings("ignore:Dropping the columns")
@pytest.mark.parametrize("strategy", ["mean", "median", "most_frequent", "constant", np.ptp])
@pytest.mark.parametrize(("marker", "keep"), [(np.nan, False), (1.5, True)])
def test_imputing(strategy, marker, keep):
    model = SimpleImputer(
        strategy=strategy, missing_values=marker, add_indicator=True, keep_empty_features=keep
    )
    assert_dense_result(model, GAPPED, 1e-14 * (strategy == "mean"))


@pytest.mark.parametrize("degree", [1, 2, (2, 3), 5, (0, 0)], ids=str)
@pytest.mark.parametrize(("alone", "dtype"), [(False, np.float64), (True, np.float32)])
def test_polynomial_terms(degree, alone, dtype):
    X = (WHOLE * 1.1).astype(dtype)
    assert_dense_result(PolynomialFeatures(degree, interaction_only=alone), X)


def test_a_term_is_right_though_a_part_of_it_is_out_of_range():
    X = np.array([[1e-200, 1e-200, 1e300], [1e200, -1e200, 1e-300]])
    assert_dense_result(PolynomialFeatures((3, 3), interaction_only=True), X)
    with pytest.raises(ValueError, match="overflow"):
        PolynomialFeatures().fit_transform(sparse.csr_array(X))


def test_billions_of_terms_are_numbered_in_order():
    n, entries = 300_000, {7: 2.0, 150_000: 3.0, 299_999: 5.0}
    X = sparse.csr_array((list(entries.values()), list(entries), [0, 3, 3]), (2, n))
    model = PolynomialFeatures((2, 2), include_bias=False).fit(X)
    with traced_memory() as memory:
        terms = model.transform(X)
    pairs = list(combinations_with_replacement(entries, 2))
    assert terms.shape == (2, n * (n + 1) // 2)
    assert terms.indices.tolist() == [sum(range(n, n - i, -1)) + j - i for i, j in pairs]
    assert terms.data.tolist() == [entries[i] * entries[j] for i, j in pairs]
    assert memory.peak < 1e6
    with pytest.raises(ValueError, match="pass a sparse matrix"):
        model.transform(X.toarray())
    with pytest.raises(MemoryError, match="tocsr"):
        PolynomialFeatures(3).fit_transform(X.tocsc())
    with pytest.raises(MemoryError, match="terms"):
        model.get_feature_names_out()


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (StandardScaler(with_mean=False), preprocessing.StandardScaler(with_mean=False)),
        (PolynomialFeatures(), preprocessing.PolynomialFeatures()),
        (SimpleImputer(), impute.SimpleImputer()),
    ],
    ids=["scaler", "polynomial", "imputer"],
)
def test_the_output_has_their_format_in_the_container_of_the_input(ours, theirs):
    for kind in sparse.csr_matrix, sparse.csr_array, sparse.csc_matrix, sparse.coo_array:
        for X in kind(WHOLE), kind((3, 2)):
            result, expected = clone(ours).fit_transform(X), clone(theirs).fit_transform(X)
            assert result.format == expected.format
            assert isinstance(result, sparse.spmatrix) == isinstance(X, sparse.spmatrix)
            assert_allclose(result.toarray(), expected.toarray(), 1e-13)
            assert not np.shares_memory(result.indices, getattr(X, "indices", []))


def test_what_would_be_dense_is_refused_with_the_mend():
    X = sparse.csr_array(WHOLE)
    for call in StandardScaler().fit, StandardScaler().fit(WHOLE).inverse_transform:
        with pytest.raises(ValueError, match="with_mean=False"):
            call(X)
    with pytest.raises(TypeError, match=r"StandardScaler\(with_mean=False\)"):
        MinMaxScaler().fit(X)
    with pytest.raises(ValueError, match=r"missing_values=0.*toarray"):
        SimpleImputer(missing_values=0).fit(X)
    with pytest.raises(ValueError, match="fill_value"):
        SimpleImputer(strategy="constant", fill_value="none").fit(X)
    with pytest.raises(ValueError, match="column 1 of X gives values beyond"):
        StandardScaler(with_mean=False).fit([[1, 0], [2, 1e-9]]).transform(X[:, -2:] * 1e307)
