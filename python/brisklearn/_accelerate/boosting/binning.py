"""The bins that scikit-learn would choose, found from one sort of each column."""

from types import SimpleNamespace
from typing import Any

import numpy as np
from sklearn.ensemble._hist_gradient_boosting import binning as theirs
from sklearn.ensemble._hist_gradient_boosting.gradient_boosting import BaseHistGradientBoosting

from brisklearn import _core
from brisklearn._accelerate.borrowing import original
from brisklearn._runtime.threads import thread_count
from brisklearn._runtime.types import Array

# Below this, means do not overflow and scikit-learn clips no threshold.
_LARGEST = 1e300


def binning_of(mapper: Any, for_bins: bool = True) -> _core.SklearnBinning:
    """Unless it is ``for_bins``, only the categories are read."""
    return _core.SklearnBinning(
        mapper.bin_thresholds_, mapper.is_categorical_, mapper.missing_values_bin_idx_, for_bins
    )


def _bin_data(self: Any, X: Array, sample_weight: Array | None, is_training_data: bool) -> Any:
    mapper = self._bin_mapper

    def transform(X: Array) -> Any:
        binning = binning_of(mapper)
        if not (binning.is_regular and X.flags.aligned):
            return mapper.transform(X)
        return binning.bins_of(X, thread_count(None))

    def fit_transform(X: Array, sample_weight: Array | None) -> Any:
        # joblib's threads take longer to start than most columns do to sort.
        one_by_one = {"Parallel": lambda **_: list, "delayed": lambda function: function}
        fit = original(theirs._BinMapper.fit, _find_binning_thresholds=_thresholds, **one_by_one)
        fit(mapper, X, sample_weight=sample_weight)
        return transform(X)

    quick = SimpleNamespace(transform=transform, fit_transform=fit_transform)
    model = SimpleNamespace(verbose=self.verbose, _bin_mapper=quick)
    return original(BaseHistGradientBoosting._bin_data)(model, X, sample_weight, is_training_data)


def _thresholds(column: Array, max_bins: int, sample_weight: Array | None) -> Any:
    if sample_weight is not None:
        counts = (sample_weight != 0) & ~np.isnan(column)
        column, sample_weight = column[counts], sample_weight[counts]
    values = np.sort(column)
    values = values[: np.searchsorted(values, np.nan)]
    is_plain = len(values) and -_LARGEST < values[0] < values[-1] < _LARGEST
    if not is_plain or (sample_weight is not None and sample_weight.min() < 0):
        return theirs._find_binning_thresholds(column, max_bins, sample_weight)
    rises = values[1:] != values[:-1]
    if np.count_nonzero(rises) < max_bins:
        return np.unique((values[:-1][rises] + values[1:][rises]) / 2)
    shares = np.linspace(0, 100, max_bins + 1)[1:-1] / 100
    if sample_weight is None:
        return np.unique(_quantiles(values, shares))
    # scikit-learn sorts twice, and the order of equal values shows in the rounding of the sums.
    weights = sample_weight[np.argsort(column)][np.argsort(values)]
    return np.unique(_weighted_quantiles(values, np.cumsum(weights), shares))


def _quantiles(values: Array, shares: Array) -> Any:
    """NumPy's "averaged_inverted_cdf" to the last bit, of values that are sorted already."""
    places = len(values) * shares - 1
    below = places.astype(np.intp)
    low, high = values[below], values[below + 1]
    return np.where(places == below, high - (high - low) / 2, high)


def _weighted_quantiles(values: Array, running_weights: Array, shares: Array) -> Any:
    wanted = shares * running_weights[-1]
    reached = np.searchsorted(running_weights, wanted)
    low, high = values.take([reached, reached + 1], mode="clip")
    is_passed = running_weights[reached] - wanted > np.finfo(float).eps
    return np.where(is_passed, low, (low + high) / 2)
