"""Every sparse form passes the door as the same canonical rows, and damage is refused."""

import numpy as np
import pytest
from scipy import sparse

from brisklearn._input.numbers import check_matrix
from brisklearn.ensemble import BaggingClassifier
from brisklearn.model_selection import train_test_split
from brisklearn.neighbors import KNeighborsClassifier
from brisklearn.semi_supervised import SelfTrainingClassifier
from sparse_forms import sparse_forms, with_wide_indices


def table(dtype=np.float64):
    rng = np.random.default_rng(0)
    X = rng.integers(1, 9, (30, 12)) * (rng.random((30, 12)) < 0.3)
    X[[0, 7, 8, -1]] = 0
    return X.astype(dtype)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_every_form_gives_the_same_rows(dtype):
    expected = sparse.csr_array(table(dtype))
    for name, form in sparse_forms(table(dtype)).items():
        found = check_matrix(form, sparse=True)
        assert (type(found), found.dtype) == (sparse.csr_array, dtype), name
        for part in ("data", "indices", "indptr"):
            np.testing.assert_array_equal(getattr(found, part), getattr(expected, part), name)


def test_tidy_rows_are_not_copied():
    X = sparse.csr_matrix(table())
    assert np.shares_memory(check_matrix(X, sparse=True).data, X.data)


@pytest.mark.parametrize("dtype", [np.int64, np.uint8, bool])
@pytest.mark.parametrize("columns", [[0, 2, 1], [2, 0, 1]], ids=["sorted", "unsorted"])
def test_counts_become_sorted_floats(dtype, columns):
    X = sparse.csr_matrix((np.array([3, 5, 7], dtype), columns, [0, 2, 3]), (2, 3))
    found = check_matrix(X, sparse=True)
    assert (found.dtype, found.indices.tolist()) == (np.float64, [0, 2, 1])
    np.testing.assert_array_equal(found.toarray(), X.toarray())
    assert X.indices.tolist() == columns


def test_duplicate_flags_are_one_flag():
    X = sparse.csr_array((np.ones(2, bool), [1, 1], [0, 2]), (1, 2))
    assert check_matrix(X, sparse=True).toarray().tolist() == [[0, 1]]


def test_values_that_round_to_zero_are_dropped():
    found = check_matrix(sparse.csr_array([[1e-60, 1]]), sparse=True, dtype=np.float32)
    assert found.indices.tolist() == [1]


@pytest.mark.parametrize("value", [np.nan, np.inf, 1e200])
def test_errors_are_those_of_dense_input(value):
    X = table()
    X[9, 4] = value
    messages = []
    for form in (X, *sparse_forms(X).values()):
        with pytest.raises(ValueError, match="X") as caught:
            check_matrix(form, sparse=True, for_distances=True)
        messages.append(str(caught.value))
    assert len(set(messages)) == 1


@pytest.mark.parametrize("dtype", [np.float64, np.int64])
@pytest.mark.parametrize("kind", [sparse.csr_array, sparse.csc_array])
@pytest.mark.parametrize(
    ("part", "value"), [("indices", -1), ("indices", 30), ("indices", 2**32), ("indptr", 10**6)]
)
def test_damaged_arrays_are_refused(kind, part, value, dtype):
    X = with_wide_indices(kind(table(dtype)))
    getattr(X, part)[3] = value
    with pytest.raises(ValueError, match=r"ind(ices|ptr|ex)"):
        check_matrix(X, sparse=True)


@pytest.mark.parametrize("place", [0, 65_535, 65_536, 65_537, -1])
def test_every_entry_of_a_long_matrix_is_checked(place):
    X = sparse.csr_array(np.ones((2, 40_000)))
    X.indices[place] = 40_000
    with pytest.raises(ValueError, match="indices"):
        check_matrix(X, sparse=True)
    X.indices[place] = 7
    np.testing.assert_array_equal(check_matrix(X, sparse=True).toarray(), X.toarray())
    assert check_matrix(X, sparse=True).nnz == X.nnz - 1


@pytest.mark.parametrize("kind", [sparse.csr_array, sparse.csc_array])
@pytest.mark.parametrize("damage", ["indices", "indptr", "indptr that ends in 0"])
def test_ensembles_refuse_damage_before_they_take_rows(kind, damage):
    X, y = kind(table()), np.arange(30) % 2
    getattr(X, damage.split()[0])[3] = 10**9
    if damage.endswith("0"):
        X.indptr[-1] = 0
    member = KNeighborsClassifier(1)
    bagging = BaggingClassifier(member, random_state=0)
    for call in (
        lambda: bagging.fit(X, y),
        lambda: bagging.fit(table(), y).predict(X),
        lambda: SelfTrainingClassifier(member).fit(X, np.arange(30) % 3 - 1),
        lambda: train_test_split(X),
        lambda: member.fit(X, y),
    ):
        with pytest.raises(ValueError, match=r"ind(ices|ptr|ex)"):
            call()
