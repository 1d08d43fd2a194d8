"""Filling gaps from the nearest rows."""

from dataclasses import KW_ONLY
from functools import partial
from typing import Any, Literal, Self

import numpy as np

from brisklearn import _core
from brisklearn._input.features import fit_matrix, predict_matrix
from brisklearn._input.gaps import is_missing
from brisklearn._input.numbers import check_matrix
from brisklearn._input.table import Table, fit_table, predict_table
from brisklearn._numeric.donors import Search, donated, receivers
from brisklearn._numeric.summary import summarize
from brisklearn._runtime.fitted import frozen
from brisklearn._runtime.progress import progress_bar
from brisklearn._runtime.threads import thread_count
from brisklearn._runtime.traits import with_traits
from brisklearn._runtime.types import Array, Data, Output
from brisklearn._runtime.valid import Count, Function, Jobs, Verbose, parameter
from brisklearn.impute._imputer import Imputer


class KNNImputer(Imputer):
    """Fill each missing value with the mean of the nearest training rows that have it.

    Two rows are compared in the features that both have, so scale the features first. The search
    is exact, and ties go to the earlier training row. If no row that has the missing feature can be
    compared, the feature's mean is used.

    Parameters
    ----------
    n_neighbors
        The number of neighbours to average, or all that have the feature if they are fewer.
    weights
        "distance" weighs a neighbour by the inverse of its distance; if some are at distance 0,
        only those count. A function gets an array of distances, with a row for each missing value,
        and returns their weights.
    metric
        "nan_euclidean" is the Euclidean distance in the shared features, scaled up to all
        features. A function is called for each pair, which is slow, as
        ``metric(row, other_row, missing_values=nan)``.
    copy
        Accepted for compatibility, with no effect. ``X`` is never changed.
    add_indicator
        Append a column of zeros and ones for each column in which ``fit`` saw missing values.
    keep_empty_features
        Keep a column in which ``fit`` saw only missing values, as zeros. Otherwise it is dropped,
        with a warning.

    Attributes
    ----------
    n_features_in_, feature_names_in_

    Examples
    --------
    >>> KNNImputer(n_neighbors=2).fit_transform([[1, 10], [2, None], [3, 20], [9, 90]])[1].tolist()
    [2.0, 15.0]
    """

    _: KW_ONLY
    n_neighbors: Count = 5
    weights: Literal["uniform", "distance"] | Function | None = "uniform"
    metric: Literal["nan_euclidean"] | Function = "nan_euclidean"
    copy: bool = True
    add_indicator: bool = False
    keep_empty_features: bool = False
    verbose: Verbose = 0
    n_jobs: Jobs = None

    _traits = with_traits(allow_nan=True, preserves_dtypes=("float64", "float32"))

    def fit(self, X: Data, y: Data = None) -> Self:
        """Keep the rows of ``X``, (n_samples, n_features), to search for neighbours."""
        if is_missing(self.missing_values):
            rows = fit_matrix(self, X, allow_nan=True)
        else:
            rows = self._without_markers(fit_table(self, X))
        summary = summarize(rows)
        self._rows, self._means = frozen(rows.copy()), summary.mean.copy()
        self._is_empty: Array = summary.weight == 0
        is_gapped = summary.weight < len(rows)
        self._choose_columns(
            ~self._is_empty | self.keep_empty_features, is_gapped & self.add_indicator
        )
        return self

    def _without_markers(self, table: Table) -> Array:
        matrix = self._unmarked_matrix(table)
        numbers = self._numbers_by_column(table) if matrix is None else matrix
        return check_matrix(numbers, allow_nan=True)

    def _why_numbers(self) -> str:
        return "distances need numbers. Encode it first, or fill it with SimpleImputer."

    def transform(self, X: Data) -> Output:
        """The filled rows, then any indicators."""
        if is_missing(self.missing_values):
            filled = predict_matrix(self, X, allow_nan=True).copy()
        else:
            filled = self._without_markers(predict_table(self, X)).copy()
        were_gaps = gaps = np.isnan(filled)
        if self._is_empty.any():
            filled[:, self._is_empty], gaps = 0, gaps & ~self._is_empty
        if n_gaps := int(np.count_nonzero(gaps)):
            k = min(parameter(self, "n_neighbors"), len(self._rows))
            search, weighting = self._search(k), parameter(self, "weights")
            with progress_bar(self.verbose, n_gaps, "imputing", "value") as bar:
                for batch in receivers(gaps, k):
                    places, columns = gaps[batch].nonzero()
                    found = search(filled[batch])
                    values = donated(self._rows, columns, *found, weighting, self._means)
                    filled[batch[places], columns] = values
                    bar.update(len(values))
        return self._with_flags(filled, were_gaps)

    def _search(self, k: int) -> Search:
        if callable(metric := parameter(self, "metric")):
            return partial(_search_by_function, self._rows, metric, k)
        threads = thread_count(self.n_jobs)
        donors = self._native(lambda: _core.Donors(frozen(self._rows), threads))
        return lambda queries: donors.nearest(queries, k, threads)


def _search_by_function(rows: Array, metric: Any, k: int, queries: Array) -> tuple[Array, Array]:
    distances, donors = [], []
    for query in queries:
        measured = np.array([metric(query, row, missing_values=np.nan) for row in rows], np.float64)
        offered = np.where(np.isnan(rows[:, np.isnan(query)].T), np.nan, measured)
        donors.append(np.argsort(offered, axis=1, kind="stable")[:, :k].copy())
        distances.append(np.take_along_axis(offered, donors[-1], axis=1))
    found = np.concatenate(distances)
    return found, np.where(np.isnan(found), -1, np.concatenate(donors))
