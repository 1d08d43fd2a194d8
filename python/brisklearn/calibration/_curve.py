"""The points of a reliability diagram."""

from typing import Any

from brisklearn._numeric.reliability import Strategy, in_bins, read_forecasts
from brisklearn._runtime.types import Array, Data
from brisklearn._runtime.valid import Count, checked


@checked
def calibration_curve(
    y_true: Data,
    y_prob: Data,
    *,
    pos_label: Any = None,
    n_bins: Count = 5,
    strategy: Strategy = "uniform",
    sample_weight: Data = None,
) -> tuple[Array, Array]:
    """Bin samples by predicted probability, and give each bin's positive rate and mean prediction.

    The two are about equal for a calibrated model. ``plot.calibration_curve`` draws them.

    Parameters
    ----------
    y_true : array of shape (n_samples,)
        The labels.
    y_prob : array of shape (n_samples,)
        The predicted probability of the positive class.
    pos_label : label, optional
        The positive class; all others are negative. It may be left out for 0 and 1, or -1 and 1.
    n_bins : int
        The number of bins. Those without samples are left out of the result.
    strategy : "uniform" or "quantile"
        Bins of equal width, or with equally many samples (equal weight).
    sample_weight : array of shape (n_samples,), optional
        The weight of each sample.

    Returns
    -------
    prob_true, prob_pred : ndarrays of shape (n_bins,) or shorter

    Examples
    --------
    >>> calibration_curve([0, 0, 1, 1], [0.1, 0.7, 0.8, 0.9], n_bins=2)
    (array([0.        , 0.66666667]), array([0.1, 0.8]))
    """
    bins = in_bins(read_forecasts(y_true, y_prob, pos_label, sample_weight), n_bins, strategy)
    return bins.observed, bins.predicted
