"""A sparse matrix in any form gives the result of the dense one, or is refused by name."""

import numpy as np
import pytest
from scipy import sparse

from contract.case import assert_same
from contract.discovery import for_each_case, takes_table, validates_table
from sparse_forms import sparse_forms


def takes_sparse(case):
    return takes_table(case) and case.traits.sparse and not case.traits.pairwise


def half_full(case):
    X, y = case.arguments(whole=False)
    X[np.random.default_rng(0).random(X.shape) < 0.5] = 0
    X[7] = 0
    return X, y


def mostly_empty(case):
    """Too empty for any engine to prefer its dense loops, with empty rows and columns."""
    X, y = case.arguments(whole=False)
    rng = np.random.default_rng(0)
    words = rng.normal(size=(len(X), 150)) * (rng.random((len(X), 150)) < 0.012)
    words[:, :4] = X / 20 * (rng.random(X.shape) < 0.3)
    words[7] = 0
    return (np.abs(words) if case.traits.positive_only else words), y


@for_each_case(lambda case: validates_table(case) and not case.traits.sparse)
def test_unsupported_sparse_input_is_refused_by_name(case):
    X, y = case.arguments()
    with pytest.raises((ValueError, TypeError), match=r"[Ss]parse"):
        case.fresh().fit(sparse.csr_array(X), y)
    for method in case.methods(case.fresh().fit(X, y)).values():
        with pytest.raises((ValueError, TypeError), match=r"[Ss]parse"):
            method(sparse.csr_array(X))


@pytest.mark.parametrize("make", [half_full, mostly_empty])
@for_each_case(takes_sparse)
def test_sparse_input_gives_the_results_of_dense(case, make):
    X, y = make(case)
    rows = sparse.csr_array(X)
    # The two may sum in other orders, so a solver meets them at the optimum, and not step by step.
    from_dense, from_sparse = (case.fresh(tol=1e-12).fit(table, y) for table in (X, rows))
    expected, found = case.results(from_dense, X), case.results(from_sparse, rows)
    for results in (expected, found):
        results.pop("n_iter_", None)
    assert_same(found, expected, "sparse fit", within=1e-6)
    assert_same(case.outputs(from_dense, rows), case.outputs(from_dense, X), within=1e-12)
    assert_same(case.outputs(from_sparse, X), case.outputs(from_sparse, rows), within=1e-12)


@for_each_case(takes_sparse)
def test_every_sparse_form_gives_the_same_result(case):
    X, y = mostly_empty(case)
    (_, tidy), *others = sparse_forms(X).items()
    expected = case.fit_results(tidy, y)
    for name, form in others:
        assert_same(case.fit_results(form, y), expected, name)


@for_each_case(lambda case: takes_sparse(case) and case.traits.validates_input)
def test_bad_sparse_input_is_refused(case):
    X, y = mostly_empty(case)
    fitted = case.fresh().fit(sparse.csr_array(X), y)
    X[5, 2] = np.inf
    with pytest.raises(ValueError, match="infinity"):
        case.fresh().fit(sparse.csr_array(X), y)
    for method in case.methods(fitted).values():
        with pytest.raises(ValueError, match="infinity"):
            method(sparse.csr_array(X))
        with pytest.raises(ValueError, match=r"147 .* 150"):
            method(sparse.csr_array(X[:, 3:]))
