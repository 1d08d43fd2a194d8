"""Means over folds, with error bars that allow for the folds' overlap.

Folds share most of their training rows, so their scores are correlated and the plain standard
error s/√k is too small. Nadeau and Bengio's correction uses s·√(1/k + n_test/n_train) instead,
with Student's t on k − 1 degrees of freedom.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from brisklearn._typing import Array


@dataclass(frozen=True, eq=False)
class Estimate:
    """A cross-validated figure: ``mean`` ± ``margin``, from the value on each of the ``folds``.

    Examples
    --------
    >>> import numpy as np
    >>> print(Estimate(0.712, 0.021, np.array([0.702, 0.722])))
    0.712 ± 0.021
    """

    mean: float
    margin: float
    folds: Array

    @property
    def lower(self) -> float:
        """The low end of the error bar, ``mean - margin``."""
        return self.mean - self.margin

    @property
    def upper(self) -> float:
        """The high end of the error bar, ``mean + margin``."""
        return self.mean + self.margin

    def _figure(self, value: float) -> str:
        """A value with enough digits to show this estimate's margin."""
        if math.isnan(value):
            return "n/a"
        scale = next((abs(x) for x in (self.margin, self.mean) if 0 < abs(x) < math.inf), 1.0)
        decimals = max(1 - math.floor(math.log10(scale)), 0 if abs(self.mean) >= 10 else 3)
        if decimals > 6 and abs(self.mean) > 1e-4:
            decimals = 6
        return f"{value:z.{decimals}f}" if decimals <= 6 and abs(value) < 1e9 else f"{value:.3g}"

    def __str__(self) -> str:
        if math.isnan(self.mean):
            return "n/a"
        return f"{self._figure(self.mean)} ± {self._figure(self.margin)}"


@dataclass(frozen=True, eq=False)
class MetricSummary(Estimate):
    """One metric of an `Evaluation`: an `Estimate` on held-out rows, and what to judge it by.

    Attributes
    ----------
    pooled : float
        The metric of all out-of-fold predictions taken together.
    train : float
        Its mean on the training rows.
    baseline : float
        Its held-out mean when predicting the training rows' commonest class, or their mean.
    """

    pooled: float
    train: float
    baseline: float


@dataclass(frozen=True, eq=False)
class Difference(Estimate):
    """An `Estimate` of one model's score less another's on the same folds.

    Attributes
    ----------
    p_value : float
        Of the two-sided corrected t-test that the two are equal.
    """

    p_value: float


def defined_mean(values: Array) -> float:
    defined = values[~np.isnan(values)]
    return float(defined.mean()) if len(defined) else math.nan


def _corrected_error(values: Array, test_ratio: float) -> tuple[float, int]:
    """The standard error of the mean of the values that are not NaN, and its degrees of freedom."""
    defined = values[~np.isnan(values)]
    if len(defined) < 2 or not np.isfinite(defined).all():
        return math.nan, 1
    spread = math.hypot(*(defined - defined.mean())) / math.sqrt(len(defined) - 1)
    return spread * math.sqrt(1 / len(defined) + test_ratio), len(defined) - 1


def estimate(values: Array, test_ratio: float, level: float) -> Estimate:
    from scipy.special import stdtrit

    error, freedom = _corrected_error(values, test_ratio)
    return Estimate(defined_mean(values), float(stdtrit(freedom, (1 + level) / 2)) * error, values)


def difference(values: Array, test_ratio: float, level: float) -> Difference:
    from scipy.special import stdtr

    found = estimate(values, test_ratio, level)
    error, freedom = _corrected_error(values, test_ratio)
    if error == 0:
        p_value = float(found.mean == 0)
    else:
        p_value = float(2 * stdtr(freedom, -abs(found.mean) / error))
    return Difference(found.mean, found.margin, values, p_value)
