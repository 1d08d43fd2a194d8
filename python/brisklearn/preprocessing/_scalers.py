"""Scalers: a shift and a factor for each column."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, field, replace
from typing import Annotated, Any, Self

import numpy as np

from brisklearn._input.features import fit_matrix, input_names, predict_matrix
from brisklearn._input.frames import is_sparse
from brisklearn._input.sparse_output import in_container_of
from brisklearn._input.targets import check_weights, is_weightless
from brisklearn._numeric.columnwise import (
    Step,
    apply_steps,
    column_range,
    scale_entries,
    zero_within,
)
from brisklearn._numeric.moments import Moments
from brisklearn._numeric.rounding import divisor_for
from brisklearn._numeric.summary import rounding_of, summarize
from brisklearn._runtime.fitted import frozen, is_fitted
from brisklearn._runtime.stored import State
from brisklearn._runtime.traits import Traits, with_traits
from brisklearn._runtime.types import Array, Data, Output, Rows
from brisklearn._runtime.valid import Values, ascending_pair
from brisklearn.base import BaseEstimator, TransformerMixin

_INVERSES: dict[object, np.ufunc] = {
    np.subtract: np.add,
    np.add: np.subtract,
    np.divide: np.multiply,
    np.multiply: np.divide,
}


def _keep_rounding(state: State) -> None:
    if "n_features_in_" in state:
        state["_rounding"] = np.zeros(state["n_features_in_"])


def _add_unknown_range(state: State) -> None:
    _keep_rounding(state)
    if "_moments" in state:
        moments = state["_moments"]
        reach = np.where(moments.deviation > 0, np.inf, 0)
        state["_range"] = (moments.mean - reach, moments.mean + reach)


def _scaled(X: Data, rows: Rows, steps: Sequence[Step]) -> Output:
    if isinstance(rows, np.ndarray):
        return apply_steps(rows, steps)
    return in_container_of(X, scale_entries(rows, steps), "csr")


class _Scaler(TransformerMixin, BaseEstimator):
    """A shift and a factor for each column.

    Parameters
    ----------
    copy
        Accepted for compatibility, with no effect. ``X`` is never changed.

    Attributes
    ----------
    n_features_in_, feature_names_in_
    """

    _: KW_ONLY
    copy: bool = True

    # For each column that is constant but for its last bits, how far those reach; else 0.
    _rounding: Array = field(init=False)

    def _steps(self) -> list[Step]:
        raise NotImplementedError

    def _shift(self, levels: Array) -> list[Step]:
        # Once centred, rounding would look like a column in tiny units to the next model.
        if np.count_nonzero(self._rounding):
            return [(np.subtract, levels), (zero_within, self._rounding)]
        return [(np.subtract, levels)]

    def _divisor(self, spread: Array, level: Array) -> Array:
        divisors = divisor_for(spread, level)
        divisors[self._rounding > 0] = 1
        return divisors

    def _check_zeros_stay(self) -> None:
        """Called for sparse input, to refuse it if it would become dense."""
        raise NotImplementedError

    def _read(self, X: Data, *, reset: bool, expects_names: bool = True) -> Rows:
        if is_sparse(X):
            self._check_zeros_stay()
        # Integers are converted a tile at a time: whole, pixels would grow eightfold.
        if reset:
            return fit_matrix(self, X, allow_nan=True, keep_integers=True, sparse=True)
        return predict_matrix(
            self, X, expects_names, allow_nan=True, keep_integers=True, sparse=True
        )

    def inverse_transform(self, X: Data, copy: bool | None = None) -> Output:
        """Bring scaled rows back to the original units."""
        rows = self._read(X, reset=False, expects_names=False)
        steps = [(_INVERSES[step], by) for step, by in self._steps() if step in _INVERSES]
        return _scaled(X, rows, steps[::-1])

    def get_feature_names_out(self, input_features: Data = None) -> Array:
        """The names of the output columns, which are those of the input."""
        return input_names(self, input_features)

    _traits = with_traits(allow_nan=True, preserves_dtypes=("float64", "float32"))


class StandardScaler(_Scaler):
    """Give each column mean 0 and variance 1.

    A column that is constant, up to floating-point error, becomes exactly 0. Missing values are
    ignored by ``fit`` and stay NaN.

    Parameters
    ----------
    with_mean
        Subtract the mean. Set it to False for sparse input, which then stays sparse.
    with_std
        Divide by the standard deviation.

    Attributes
    ----------
    mean_ : ndarray of shape (n_features,) or None
        The mean of each column; None if neither ``with_mean`` nor ``with_std`` is set.
    var_ : ndarray of shape (n_features,) or None
        The variance of each column; None without ``with_std``.
    scale_ : ndarray of shape (n_features,) or None
        The standard deviation of each column, or 1 for a constant one; None without ``with_std``.
    n_samples_seen_ : number or ndarray of shape (n_features,)
        The number of rows seen, or their weight; for each column if missing values make it differ.

    Examples
    --------
    >>> StandardScaler().fit_transform([[1, 14.62], [3, 14.62]]).tolist()
    [[-1.0, 0.0], [1.0, 0.0]]
    """

    _upgrades = (_add_unknown_range,)

    _: KW_ONLY
    with_mean: bool = True
    with_std: bool = True

    def fit(self, X: Data, y: Data = None, sample_weight: Data = None) -> Self:
        """Learn the mean and deviation of each column of ``X``, (n_samples, n_features)."""
        return self._learn(X, sample_weight, reset=True)

    def partial_fit(self, X: Data, y: Data = None, sample_weight: Data = None) -> Self:
        """Add more rows to what has been learned."""
        return self._learn(X, sample_weight, reset=not is_fitted(self), is_batch=True)

    def transform(self, X: Data, copy: bool | None = None) -> Output:
        """The standardised rows: float32 if ``X`` is, else float64; CSR if ``X`` is sparse."""
        return _scaled(X, self._read(X, reset=False), self._steps())

    def _learn(self, X: Data, sample_weight: Data, *, reset: bool, is_batch: bool = False) -> Self:
        matrix = self._read(X, reset=reset)
        n_rows = matrix.shape[0]
        is_idle = is_batch and is_weightless(sample_weight, n_rows)
        weights = np.zeros(n_rows) if is_idle else check_weights(sample_weight, n_rows)
        weight, mean, deviation, low, high = summarize(matrix, weights)
        moments = Moments(weight, mean, deviation)
        if not reset:
            moments = self._moments.merged(moments)
            low, high = np.fmin(low, self._range[0]), np.fmax(high, self._range[1])
        self._moments: Moments = moments
        self._range: tuple[Array, Array] = (low, high)
        self._rounding = rounding_of(low, high, matrix.dtype == np.float32)

        weight, mean, deviation = moments.weight, moments.mean, moments.deviation
        is_shared = (weight == weight[0]).all()
        seen = weight[:1] if is_shared else weight
        seen = seen.astype(np.int64) if (seen == np.rint(np.minimum(seen, 2**53))).all() else seen
        self.n_samples_seen_ = seen.item() if is_shared else seen
        self.mean_: Any = mean.copy() if self.with_mean or self.with_std else None
        with np.errstate(over="ignore"):
            self.var_: Any = deviation**2 if self.with_std else None
        self.scale_: Any = self._divisor(deviation, mean) if self.with_std else None
        return self

    def _steps(self) -> list[Step]:
        steps = self._shift(self.mean_) if self.with_mean else []
        return [*steps, (np.divide, self.scale_)] if self.with_std else steps

    def _check_zeros_stay(self) -> None:
        if self.with_mean:
            raise ValueError(
                "Cannot center sparse matrices: subtracting the means would make X dense. Set "
                "with_mean=False, or pass X.toarray() if that fits in memory."
            )

    def _traits(self) -> Traits:
        return replace(super()._traits(), sparse=not self.with_mean)


class MinMaxScaler(_Scaler):
    """Map the range of each column onto ``feature_range``.

    A column that is constant, up to floating-point error, goes to the lower end. Missing values are
    ignored by ``fit`` and stay NaN.

    Parameters
    ----------
    feature_range : (low, high)
        The range of the output.
    clip
        Clip the output to ``feature_range``, for values outside the range that ``fit`` saw.

    Attributes
    ----------
    data_min_, data_max_, data_range_ : ndarray of shape (n_features,)
        The least and the greatest value of each column, and their difference.
    scale_, min_ : ndarray of shape (n_features,)
        The transform equals ``X * scale_ + min_``, but is computed in a more accurate way.
    n_samples_seen_ : int
        The number of rows seen.

    Examples
    --------
    >>> MinMaxScaler().fit_transform([[10], [15], [30]]).tolist()
    [[0.0], [0.25], [1.0]]
    """

    _upgrades = (_keep_rounding,)

    feature_range: Annotated[Values, ascending_pair(float, strict=True)] = (0, 1)
    _: KW_ONLY
    clip: bool = False

    def fit(self, X: Data, y: Data = None) -> Self:
        """Learn the range of each column of ``X``, (n_samples, n_features)."""
        return self._learn(X, reset=True)

    def partial_fit(self, X: Data, y: Data = None) -> Self:
        """Add more rows to what has been learned."""
        return self._learn(X, reset=not is_fitted(self))

    def transform(self, X: Data) -> Output:
        """The scaled rows: float32 if ``X`` is, else float64."""
        scaled = apply_steps(self._read(X, reset=False), self._steps())
        return scaled.clip(*self._ends, out=scaled) if self.clip else scaled

    def _check_zeros_stay(self) -> None:
        raise TypeError(
            "MinMaxScaler does not support sparse input, since shifting a column would make it "
            "dense. Use StandardScaler(with_mean=False) or scikit-learn's MaxAbsScaler, or pass "
            "X.toarray() if that fits in memory."
        )

    def _learn(self, X: Data, *, reset: bool) -> Self:
        bottom, top = map(float, self.feature_range)
        matrix = self._read(X, reset=reset)
        low, high = column_range(matrix)
        if not reset:
            low, high = np.fmin(low, self.data_min_), np.fmax(high, self.data_max_)
        self._rounding = rounding_of(low, high, matrix.dtype == np.float32)
        self.data_min_: Array = low
        self.data_max_: Array = high
        with np.errstate(over="ignore"):
            self.data_range_: Array = high - low
            halving, spread = self._spread()
            self.scale_: Array = (top - bottom) / halving / self._divisor(spread, low)
            self.min_: Array = bottom - low * self.scale_
        self.n_samples_seen_: int = len(matrix) + (0 if reset else self.n_samples_seen_)
        self._ends = (bottom, top)
        return self

    def _spread(self) -> tuple[Array, Array]:
        """2 where ``data_range_`` overflows and else 1, and the range divided by that."""
        halving = 1.0 + np.isinf(self.data_range_)
        return halving, self.data_max_ / halving - self.data_min_ / halving

    def _steps(self) -> list[Step]:
        return self._native(self._make_steps)

    def _make_steps(self) -> list[Step]:
        low, _, spread = map(frozen, (self.data_min_, self.data_max_, self.data_range_))
        steps: list[Step] = []
        if not np.isfinite(spread).all():
            halving, spread = self._spread()
            # A column that was all gaps passes later values on, as it does in StandardScaler.
            low, spread = np.nan_to_num(low / halving), np.nan_to_num(spread)
            steps.append((np.divide, halving))
        steps += [*self._shift(low), (np.divide, self._divisor(spread, low))]
        bottom, top = self._ends
        if (bottom, top) != (0, 1):
            steps.append((np.multiply, np.full_like(low, top - bottom)))
            steps.append((np.add, np.full_like(low, bottom)))
        return steps
