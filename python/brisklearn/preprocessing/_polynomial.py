"""Products and powers of the columns."""

import itertools
import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import KW_ONLY
from typing import Annotated, Literal, Self

import numpy as np

from brisklearn import _core
from brisklearn._input.features import fit_matrix, input_names, predict_matrix
from brisklearn._input.frames import is_sparse
from brisklearn._input.sparse_output import in_container_of
from brisklearn._numeric.columnwise import threads_for
from brisklearn._runtime.errors import ParameterError
from brisklearn._runtime.fitted import check_fitted
from brisklearn._runtime.memory import require_memory
from brisklearn._runtime.traits import with_traits
from brisklearn._runtime.types import Array, Data, Output, Sparse
from brisklearn._runtime.valid import Range, Values, ascending_pair
from brisklearn.base import BaseEstimator, TransformerMixin

_Degree = Annotated[int, Range(0, 1000)]
# For each term of one degree: a term of the degree below, and the column that multiplies it.
_Recipe = tuple[Array, Array]
_MOST_DENSE_TERMS, _MOST_SPARSE_TERMS = 1_000_000, 2**63 - 1
_BLOCK_CELLS = 65_536


class PolynomialFeatures(TransformerMixin, BaseEstimator):
    """All products of the columns up to a degree: from (a, b), the terms 1, a, b, a², ab, b².

    Sparse input gives sparse output: CSC for CSC, and otherwise CSR.

    Parameters
    ----------
    degree : an integer up to 1000, or (lowest, highest)
        The highest degree of a term, or the range of degrees.
    interaction_only
        Use no column twice in a product.
    include_bias
        Start with a column of ones.
    order
        The memory order of a dense output.

    Attributes
    ----------
    n_output_features_ : int
        The number of terms, which is at most a million for dense input.
    powers_ : ndarray of shape (n_output_features_, n_features)
        The exponent of each input column in each term.
    n_features_in_, feature_names_in_

    Examples
    --------
    >>> PolynomialFeatures(2).fit_transform([[2, 3]]).tolist()
    [[1.0, 2.0, 3.0, 4.0, 6.0, 9.0]]
    """

    degree: _Degree | Annotated[Values, ascending_pair(_Degree)] = 2
    _: KW_ONLY
    interaction_only: bool = False
    include_bias: bool = True
    order: Literal["C", "F"] = "C"

    def fit(self, X: Data, y: Data = None) -> Self:
        """Count the terms for the columns of ``X``, (n_samples, n_features)."""
        self._repeats = not self.interaction_only
        bias, given = self.include_bias, self.degree
        low, high = (0, given) if isinstance(given, int) else map(int, given)
        n = fit_matrix(self, X, sparse=True).shape[1]
        counts = [self._count_terms(n, degree) for degree in range(high + 1)]
        self._check_count(sum(counts), _MOST_SPARSE_TERMS if is_sparse(X) else _MOST_DENSE_TERMS)
        self._degrees = [0] * bias + [d for d in range(max(low, 1), high + 1) if counts[d]]
        self.n_output_features_ = sum(counts[d] for d in self._degrees)
        if not self._degrees:
            raise ParameterError(f"degree={given} with include_bias=False leaves no term.")
        return self

    def _count_terms(self, n_columns: int, degree: int) -> int:
        return math.comb(n_columns + (degree - 1) * self._repeats, degree) if degree else 1

    def _check_count(self, count: int, limit: int) -> None:
        if count > limit:
            or_sparse = ", or pass a sparse matrix" * (count <= _MOST_SPARSE_TERMS)
            raise ValueError(
                f"degree={self.degree} on {self.n_features_in_} columns gives more than the limit "
                f"of {limit:,} terms. Lower the degree, or use fewer columns{or_sparse}."
            )

    def transform(self, X: Data) -> Output:
        """The terms, of shape (n_samples, n_terms); float32 if ``X`` is."""
        matrix = predict_matrix(self, X, sparse=True)
        if is_sparse(X):
            layout = "csc" if X.format == "csc" else "csr"
            return in_container_of(X, self._sparse_terms(matrix, layout), layout)
        degrees = range(self._degrees[-1] + 1)
        count = sum(self._count_terms(matrix.shape[1], degree) for degree in degrees)
        self._check_count(count, _MOST_DENSE_TERMS)
        threads = threads_for(len(matrix) * count)
        result, is_extreme = _core.dense_terms(
            matrix, self._degrees, self._repeats, self.order == "F", threads
        )
        if len(extreme := np.flatnonzero(is_extreme)):
            recipes, size = list(self._recipes()), max(1, _BLOCK_CELLS // count)
            for start in range(0, len(extreme), size):
                rows = extreme[start : start + size]
                result[rows] = self._terms_in_parts(matrix[rows].T, recipes).T
        return result

    def _sparse_terms(self, rows: Sparse, layout: str) -> Sparse:
        from scipy.sparse import csr_array

        lengths, counts = np.unique(np.diff(rows.indptr), return_counts=True)
        n_entries = sum(
            count * self._count_terms(length, degree)
            for length, count in zip(lengths.tolist(), counts.tolist(), strict=True)
            for degree in self._degrees
        )
        size = n_entries * (8 + rows.dtype.itemsize)
        require_memory(size, f"The {n_entries:,} products", "Lower the degree, or pass fewer rows.")
        if layout == "csc":
            what = f"A CSC matrix of {self.n_output_features_:,} columns"
            require_memory(2 * size + 8 * self.n_output_features_, what, "Pass X.tocsr().")
        arrays = _core.sparse_terms(rows, self._degrees, self._repeats, threads_for(n_entries))
        self._check_range(arrays[0])
        return csr_array(arrays, (rows.shape[0], self.n_output_features_))

    def _terms_in_parts(self, columns: Array, recipes: list[_Recipe]) -> Array:
        """With the exponents kept apart, since a term may be in range though a part is not."""
        mantissas, exponents = np.frexp(columns.astype(np.float64))
        shape = (self.n_output_features_, columns.shape[1])
        products, sums = np.empty(shape), np.empty(shape, exponents.dtype)
        self._expand(mantissas, recipes, products, np.multiply)
        self._expand(exponents, recipes, sums, np.add)
        with np.errstate(over="ignore", under="ignore"):
            terms: Array = np.ldexp(products, sums).astype(columns.dtype)
        self._check_range(terms)
        return terms

    def _check_range(self, out: Array) -> None:
        if np.isinf(out).any():
            raise ValueError(
                f"Terms of degree {self._degrees[-1]} overflow {out.dtype}. Scale X first."
            )

    def _recipes(self) -> Iterator[_Recipe]:
        """One for each degree from 1."""
        first = np.zeros(1, np.intp)
        for _ in range(self._degrees[-1]):
            counts = self.n_features_in_ - first
            parents = np.repeat(np.arange(len(first)), counts)
            factors = np.arange(len(parents)) - (np.cumsum(counts) - counts - first)[parents]
            yield parents, factors
            first = factors + (not self._repeats)

    def _expand(self, columns: Array, recipes: list[_Recipe], out: Array, join: np.ufunc) -> None:
        terms = np.full_like(columns[:1], join.identity)
        written = 0
        for degree in range(len(recipes) + 1):
            if degree:
                parents, factors = recipes[degree - 1]
                terms = terms[parents]
                join(terms, columns[factors], out=terms)
            if degree in self._degrees:
                out[written : written + len(terms)] = terms
                written += len(terms)

    def _terms(self) -> Iterator[tuple[int, ...]]:
        check_fitted(self)
        # A model of sparse input may have billions.
        what = f"A list of all {self.n_output_features_:,} terms"
        require_memory(100 * self.n_output_features_, what, "Use fewer columns.")
        choose = (
            itertools.combinations_with_replacement if self._repeats else itertools.combinations
        )
        for degree in self._degrees:
            yield from choose(range(self.n_features_in_), degree)

    @property
    def powers_(self) -> Array:
        """The exponents, with a row for each output and a column for each input."""
        terms = (np.array(term, np.intp) for term in self._terms())
        return np.array([np.bincount(term, minlength=self.n_features_in_) for term in terms])

    def get_feature_names_out(self, input_features: Data = None) -> Array:
        """The names of the terms, such as ``"x0^2 x1"``."""
        names = input_names(self, input_features)

        def name_of(term: tuple[int, ...]) -> str:
            powers = Counter(term).items()
            return " ".join(f"{names[i]}^{n}" if n > 1 else f"{names[i]}" for i, n in powers) or "1"

        return np.array([name_of(term) for term in self._terms()], dtype=object)

    _traits = with_traits(sparse=True, preserves_dtypes=("float64", "float32"))
