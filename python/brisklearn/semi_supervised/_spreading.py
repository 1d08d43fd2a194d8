"""Labels that diffuse along a graph of similar rows."""

from collections.abc import Iterator
from dataclasses import KW_ONLY
from typing import Any, Literal, Self

import numpy as np

from brisklearn import _core
from brisklearn._input.features import fit_matrix, predict_matrix
from brisklearn._numeric.design import row_blocks
from brisklearn._numeric.distances import Metric
from brisklearn._numeric.indexes import frozen_rows
from brisklearn._numeric.search import Found, RowSearch, check_neighbor_count, neighbor_graph
from brisklearn._runtime.errors import warn
from brisklearn._runtime.memory import require_memory
from brisklearn._runtime.progress import progress_bar
from brisklearn._runtime.stored import State
from brisklearn._runtime.threads import single_threaded_blas, thread_count
from brisklearn._runtime.traits import with_traits
from brisklearn._runtime.types import Array, Data, Rows
from brisklearn._runtime.valid import (
    Count,
    Function,
    Jobs,
    NonNegative,
    ProperShare,
    Unsupported,
    Verbose,
)
from brisklearn.base import BaseEstimator
from brisklearn.exceptions import ConvergenceWarning, DataWarning
from brisklearn.semi_supervised._partial_labels import (
    UNLABELLED,
    PartialLabelsMixin,
    encode_partial_labels,
)

_NUMBERS_AT_ONCE = 1 << 21


def _copy_of(rows: Rows, threads: int) -> Rows:
    is_dense = isinstance(rows, np.ndarray)
    return _core.rows_at(rows, np.arange(len(rows)), threads) if is_dense else rows.copy()


def _shares(scores: Array) -> Array:
    """Each row over its sum. A row of zeros stays so."""
    totals = scores.sum(axis=1, keepdims=True)
    shares: Array = scores / np.where(totals > 0, totals, 1)
    return shares


def _has_settled(before: Array, scores: Array, tol: float) -> bool:
    changes = np.abs(scores - before).sum(axis=1)
    # Far from every label the scores are tiny, yet they are all that those rows have.
    return bool(changes.sum() < tol and (changes <= tol * scores.sum(axis=1)).all())


def _keep_rows_not_a_search(state: State) -> None:
    if "_search" in state:
        search = vars(state.pop("_search"))
        state["X_"], state["_n_nearest"] = search["_rows"], search["n_neighbors"]


class LabelSpreading(PartialLabelsMixin, BaseEstimator):
    """Lets the known labels flow along a graph of similar rows (Zhou and others, 2004).

    Parameters
    ----------
    kernel
        With "knn", each sample takes labels from its nearest neighbours. "auto" makes those links
        run both ways, so that every known label spreads; but if ``gamma`` is given, it means "rbf".
        "rbf" links all pairs, and needs memory for n_samples² numbers.
    gamma
        The similarity of "rbf" is exp(-gamma × distance²). By default it is exp(-4) at the median
        distance to the farthest of a row's ``n_neighbors``. "knn" does not use it.
    n_neighbors
        How many rows each one is linked to. A row counts as its own nearest.
    alpha
        How much the neighbours' labels count, compared with a sample's own given label.
    max_iter
        The maximum number of iterations.
    tol
        Stop once a step changes the scores by less than this in all, and each row's by less than
        this share of their own sum.

    Attributes
    ----------
    transduction_ : ndarray of shape (n_samples,)
        The label found for each training row.
    label_distributions_ : ndarray of shape (n_samples, n_classes)
        Each training row's class shares. Zeros if no label reached it, which ``fit`` warns of.
    X_ : ndarray or sparse array of shape (n_samples, n_features)
        The training rows.
    n_iter_ : int
        The number of steps taken.
    classes_, n_features_in_, feature_names_in_

    Examples
    --------
    >>> X, y = [[0], [1], [2], [3], [6], [7]], ["low", None, None, None, None, "high"]
    >>> LabelSpreading(n_neighbors=2).fit(X, y).transduction_.tolist()
    ['low', 'low', 'low', 'low', 'high', 'high']
    """

    kernel: Literal["auto", "knn", "rbf"] | Unsupported[Function] = "auto"
    _: KW_ONLY
    gamma: NonNegative | None = None
    n_neighbors: Count = 7
    alpha: ProperShare = 0.9
    max_iter: Count = 1000
    tol: NonNegative = 1e-3
    n_jobs: Jobs = None
    verbose: Verbose = False

    _traits = with_traits(sparse=True)
    _upgrades = (_keep_rows_not_a_search,)

    def fit(self, X: Data, y: Data) -> Self:
        """Label all rows of ``X``. In ``y``, -1, None or NaN marks an unlabelled row."""
        matrix = fit_matrix(self, X, for_distances=True, sparse=True)
        self.classes_, codes = encode_partial_labels(y, matrix.shape[0])
        self.X_ = frozen_rows(_copy_of(matrix, thread_count(self.n_jobs)))
        self._n_nearest = min(self.n_neighbors, matrix.shape[0])
        if self.kernel == "knn":
            check_neighbor_count(self.n_neighbors, matrix.shape[0])
        # None stands for a graph of nearest neighbours.
        self._gamma = None if self.kernel == "knn" else self.gamma
        if self.kernel == "rbf" and self.gamma is None:
            self._gamma = self._usual_gamma()
        scores = self._spread(self._graph(), codes)

        if unreached := np.count_nonzero(~scores.any(axis=1)):
            mend = "raise n_neighbors" if self._gamma is None else "lower gamma"
            warn(
                DataWarning,
                f"No label reached {unreached} of the {len(codes)} rows, so transduction_ gives "
                f"them the first class, which is arbitrary. Label some of them, or {mend}.",
            )
        self.label_distributions_ = _shares(scores)
        self.transduction_ = self.classes_[scores.argmax(axis=1)]
        return self

    def _usual_gamma(self) -> float:
        reach = self._nearest(self.X_)[0][:, -1]
        usual = float(np.median(reach[reach > 0])) if reach.any() else 2.0
        if np.isinf(gamma := 4 / usual / usual):
            raise ValueError(
                f"Neighbouring rows of X are only {usual:.3g} apart, too little for "
                "kernel='rbf'. Rescale the data."
            )
        return gamma

    def _nearest(self, queries: Rows) -> Found:
        search = self._native(lambda: RowSearch(self.X_, Metric("euclidean")))
        return search.nearest(queries, self._n_nearest, self.n_jobs)

    def _links(self, queries: Rows) -> Any:
        return neighbor_graph(self._nearest(queries), self.X_.shape[0])

    def _similarities(self, queries: Rows, *, relative: bool) -> Array:
        from brisklearn.metrics import pairwise_distances

        squares = pairwise_distances(queries, self.X_, n_jobs=self.n_jobs)
        squares *= squares
        if relative:
            squares -= squares.min(axis=1, keepdims=True)
        squares *= -(self._gamma or 0.0)
        return np.exp(squares, out=squares)

    def _graph(self) -> Any:
        """The links between different rows, over the roots of the degrees at their two ends."""
        if self._gamma is None:
            from scipy import sparse

            links = sparse.csr_array(self._links(self.X_))
            links = links - sparse.diags_array(links.diagonal())
            links = links.maximum(links.T) if self.kernel == "auto" else links
        else:
            require_memory(8.0 * self.X_.shape[0] ** 2, "The 'rbf' graph", "Use kernel='knn'.")
            links = self._similarities(self.X_, relative=False)
            np.fill_diagonal(links, 0)
        degrees = links.sum(axis=0)
        factors = 1 / np.sqrt(np.where(degrees > 0, degrees, 1))
        links *= factors
        links *= factors[:, None]
        return links.tocsr() if self._gamma is None else links

    def _spread(self, graph: Any, codes: Array) -> Array:
        shape = (len(codes), len(self.classes_))
        what = f"The scores of {shape[0]:,} rows for {shape[1]:,} classes"
        require_memory(40.0 * shape[0] * shape[1], what, "Use fewer rows or classes.")
        given = np.zeros(shape)
        labelled = np.flatnonzero(codes != UNLABELLED)
        given[labelled, codes[labelled]] = 1
        scores, alpha, max_iter = given, self.alpha, self.max_iter
        steps = progress_bar(self.verbose, max_iter, "LabelSpreading", "step")
        with single_threaded_blas(), steps as bar:
            for step in range(1, max_iter + 1):
                before, scores = scores, alpha * (graph @ scores) + (1 - alpha) * given
                self.n_iter_ = step
                bar.update()
                if _has_settled(before, scores, self.tol):
                    break
            else:
                warn(ConvergenceWarning, f"The labels were still spreading at max_iter={max_iter}.")
        return scores

    def _probabilities(self, queries: Rows) -> Iterator[Array]:
        """One block of rows after another."""
        widest = len(self.classes_) if self._gamma is None else self.X_.shape[0]
        for rows in row_blocks(queries.shape[0], widest, cells=_NUMBERS_AT_ONCE):
            block = queries[rows]
            if self._gamma is None:
                scores = self._links(block) @ self.label_distributions_
            else:
                with single_threaded_blas():
                    scores = self._similarities(block, relative=True) @ self.label_distributions_
            scores[~scores.any(axis=1)] = 1
            yield _shares(scores)

    def predict_proba(self, X: Data) -> Array:
        """The mean label distribution of similar training rows, (n_samples, n_classes)."""
        queries = predict_matrix(self, X, for_distances=True, sparse=True, allow_tiny=True)
        n_bytes = 16.0 * queries.shape[0] * len(self.classes_)
        require_memory(n_bytes, "These probabilities", "Query fewer rows.")
        return np.vstack(list(self._probabilities(queries)))

    def predict(self, X: Data) -> Array:
        """The most probable label of each row."""
        queries = predict_matrix(self, X, for_distances=True, sparse=True, allow_tiny=True)
        best = [block.argmax(axis=1) for block in self._probabilities(queries)]
        return self.classes_.take(np.concatenate(best))
