"""Linear models over blocks of rows. The solvers are those of one machine, which ask for sums."""

import copy
import functools
from collections.abc import Sequence
from typing import Any, ClassVar, Self

import numpy as np

from brisklearn import linear_model
from brisklearn._input.features import record_columns
from brisklearn._input.lazy import is_dask
from brisklearn._numeric.design import require_square
from brisklearn._numeric.moments import Moments, complete_moments
from brisklearn._numeric.spread import Block
from brisklearn._runtime.fitted import check_fitted, forget
from brisklearn._runtime.traits import available_if
from brisklearn._runtime.types import Array, Data, Output
from brisklearn._runtime.valid import ProperShare, checked
from brisklearn.dask._blocks import Table, in_fitted_order
from brisklearn.dask._kept import KeptTable
from brisklearn.dask._predict import predict
from brisklearn.metrics import accuracy_score, r2_score


def _contents(block: Block) -> tuple[Array, ...]:
    return block.rows, block.targets, block.row_weights()


def _concatenated(parts: Sequence[tuple[Array, ...]]) -> tuple[Array, ...]:
    return tuple(map(np.concatenate, zip(*parts, strict=True)))


def _hits(block: Block, model: Any) -> Moments:
    """The accuracy, as a mean."""
    predicted, total = model.predict(block.rows), block.row_weights().sum()
    share = accuracy_score(block.targets, predicted, sample_weight=block.weights) if total else 0
    return Moments(*np.array([[total], [share], [0]], np.float64))


def _targets_and_errors(block: Block, model: Any) -> Moments:
    predicted, y = (
        each.reshape(len(each), -1) for each in (model.predict(block.rows), block.targets)
    )
    if y.shape != predicted.shape:
        raise ValueError(f"y has {y.shape[1]} target(s), and the model {predicted.shape[1]}.")
    if not block.row_weights().any():
        return Moments(*np.zeros((3, 2 * y.shape[1])))
    return complete_moments(np.hstack([y, y - predicted]), block.weights, block.threads)


def _merged(parts: Sequence[Moments]) -> Moments:
    return functools.reduce(Moments.merged, parts)


class _OnBlocks:
    """List it first."""

    _has_labels: ClassVar[bool] = False

    def _fit_spread(self: Any, X: Data, y: Data, sample_weight: Data) -> Any:
        fit = super().fit  # type: ignore[misc]
        if not is_dask(X):
            return fit(X, y, sample_weight)
        table = Table(X, self.n_jobs, weights=sample_weight)
        table.read_targets(y, self._has_labels)
        if not self._has_labels and table.n_rows <= table.n_columns:
            # The rows are then smaller than any one block's summary.
            require_square(table.n_columns, "columns")
            rows, y, weights = table.summarize("gather", _contents, _concatenated)
            fit(rows, y, weights * table.weight_unit if table.is_weighted else None)
            record_columns(self, table.blocks.header, table.n_columns)
            return self
        record_columns(self, table.blocks.header, table.n_columns)
        with KeptTable(table) as kept:
            return fit(kept, None)

    def _scored(self: Any, X: Data, y: Data, sample_weight: Data) -> tuple[Moments, int]:
        check_fitted(self)
        table = Table(in_fitted_order(self, X), self.n_jobs, weights=sample_weight)
        table.read_targets(y, self._has_labels)
        summary_of = _hits if self._has_labels else _targets_and_errors
        nameless = copy.copy(self)
        forget(nameless, "feature_names_in_")
        return table.summarize("score", summary_of, _merged, nameless), table.n_rows

    def _answer(self: Any, method: str, X: Data, **options: Any) -> Output:
        if is_dask(X):
            return predict(self, X, method=method, **options)
        return getattr(super(), method)(X, **options)


class _Regressor(_OnBlocks):
    def predict(self, X: Data) -> Output:
        """The fitted values, of shape (n_samples[, n_targets]); lazy if ``X`` is."""
        return self._answer("predict", X)

    def score(self, X: Data, y: Data, sample_weight: Data = None) -> float:
        """R²: the share of the variance of ``y`` that the predictions explain."""
        if not is_dask(X):
            return float(super().score(X, y, sample_weight))  # type: ignore[misc]
        moments, n_rows = self._scored(X, y, sample_weight)
        spreads = np.split(moments.deviation, 2)[0]
        errors = np.split(np.hypot(moments.mean, moments.deviation), 2)[1]
        # Two rows with the same spreads and errors.
        truth = np.array([spreads, -spreads])[:n_rows]
        return float(r2_score(truth, truth + errors))


class LinearRegression(_Regressor, linear_model.LinearRegression):
    """``linear_model.LinearRegression``, with its parameters and attributes, for a table on Dask.

    Each block is reduced to one square matrix with a side of ``n_features``, and the results are
    those of one machine, up to rounding error. ``y`` and the weights may be in memory, or on Dask
    in any chunks. ``n_jobs`` is the number of threads for each block, by default one.

    Examples
    --------
    >>> import dask.array as da
    >>> X = da.from_array([[0], [1], [2], [3]], chunks=3)
    >>> LinearRegression().fit(X, [1, 3, 4, 8]).predict(X).compute().round(1).tolist()
    [0.7, 2.9, 5.1, 7.3]
    """

    def fit(self, X: Data, y: Data, sample_weight: Data = None) -> Self:
        """Fit to ``X``, (n_samples, n_features), and ``y``, (n_samples[, n_targets])."""
        self._fit_spread(X, y, sample_weight)
        return self

    @available_if(lambda self: not self.positive, "Intervals need positive=False.")
    @checked
    def predict_interval(self, X: Data, *, level: ProperShare = 0.95) -> tuple[Output, Output]:
        """Bounds that hold a new observation with probability ``level``; lazy if ``X`` is."""
        lower, upper = self._answer("predict_interval", X, level=level)
        return lower, upper


class Ridge(_Regressor, linear_model.Ridge):
    """``linear_model.Ridge``, with its parameters and attributes, for a table on Dask.

    Each block is reduced to one square matrix with a side of ``n_features``, and the results are
    those of one machine, up to rounding error. ``y`` and the weights may be in memory, or on Dask
    in any chunks. ``n_jobs`` is the number of threads for each block, by default one.

    Examples
    --------
    >>> import dask.array as da
    >>> Ridge(2).fit(da.from_array([[0], [1], [2]], chunks=2), [0, 3, 6]).coef_.round(3).tolist()
    [1.5]
    """

    def fit(self, X: Data, y: Data, sample_weight: Data = None) -> Self:
        """Fit to ``X``, (n_samples, n_features), and ``y``, (n_samples[, n_targets])."""
        self._fit_spread(X, y, sample_weight)
        return self


class LogisticRegression(_OnBlocks, linear_model.LogisticRegression):
    """``linear_model.LogisticRegression``, with its parameters and attributes, for a table on Dask.

    It finds the same optimum as on one machine, and each iteration is about one pass over the
    blocks. ``y`` and the weights may be in memory, or on Dask in any chunks. ``n_jobs`` is the
    number of threads for each block, by default one.

    Examples
    --------
    >>> import dask.array as da
    >>> X = da.from_array([[0], [1], [5], [6]], chunks=2)
    >>> LogisticRegression().fit(X, ["low", "low", "high", "high"]).predict(X).compute().tolist()
    ['low', 'low', 'high', 'high']
    """

    _has_labels = True

    def fit(self, X: Data, y: Data, sample_weight: Data = None) -> Self:
        """Fit to ``X``, of shape (n_samples, n_features), and one label for each row."""
        self._fit_spread(X, y, sample_weight)
        return self

    def predict(self, X: Data) -> Output:
        """The class with the highest score, or the first if tied; lazy if ``X`` is."""
        return self._answer("predict", X)

    def decision_function(self, X: Data) -> Output:
        """Each class's score or, of two, the second's; lazy if ``X`` is."""
        return self._answer("decision_function", X)

    def predict_proba(self, X: Data) -> Output:
        """The probability of each class, of shape (n_samples, n_classes); lazy if ``X`` is."""
        return self._answer("predict_proba", X)

    def predict_log_proba(self, X: Data) -> Output:
        """The logarithm of ``predict_proba``, finite where that rounds to 0; lazy if ``X`` is."""
        return self._answer("predict_log_proba", X)

    def score(self, X: Data, y: Data, sample_weight: Data = None) -> float:
        """The share of rows whose label is predicted correctly."""
        if not is_dask(X):
            return super().score(X, y, sample_weight)
        return float(self._scored(X, y, sample_weight)[0].mean[0])
