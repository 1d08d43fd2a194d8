"""Means over folds, with their error bars."""

from __future__ import annotations

import math
from dataclasses import dataclass, field

import numpy as np

from brisklearn._runtime.types import Array


@dataclass(frozen=True, eq=False)
class Estimate:
    """A cross-validated figure: ``mean`` ± ``margin``, from the value on each of the ``folds``.

    The error bar runs from ``lower`` to ``upper``. Where it is lopsided, as near the end of a
    metric's range, ``margin`` is its longer side. The mean leaves out folds that are NaN.

    Examples
    --------
    >>> import numpy as np
    >>> print(Estimate(0.712, 0.021, np.array([0.702, 0.722])))
    0.712 ± 0.021
    """

    mean: float
    margin: float
    folds: Array
    # None for an even bar, and in reports that were stored without it.
    _ends: tuple[float, float] | None = field(default=None, kw_only=True, repr=False)

    @property
    def lower(self) -> float:
        """The low end of the error bar."""
        return self.mean - self.margin if self._ends is None else self._ends[0]

    @property
    def upper(self) -> float:
        """The high end of the error bar."""
        return self.mean + self.margin if self._ends is None else self._ends[1]

    def _figure(self, value: float) -> str:
        """A value with enough digits to show this estimate's margin."""
        if math.isnan(value):
            return "n/a"
        scale = next((abs(x) for x in (self.margin, self.mean) if 0 < abs(x) < math.inf), 1.0)
        decimals = max(1 - math.floor(math.log10(scale)), 0 if abs(self.mean) >= 10 else 3)
        if decimals > 6 and abs(self.mean) > 1e-4:
            decimals = 6
        return f"{value:z.{decimals}f}" if decimals <= 6 and abs(value) < 1e9 else f"{value:.3g}"

    @property
    def _n_left_out(self) -> int:
        return int(np.isnan(self.folds).sum())

    def _with_bar(self) -> str:
        if math.isnan(self.mean):
            return "n/a"
        sides = (self.mean - self.lower, self.upper - self.mean)
        if self._ends is None or self._figure(sides[0]) == self._figure(sides[1]):
            return f"{self._figure(self.mean)} ± {self._figure(self.margin)}"
        return "{} ({} to {})".format(*map(self._figure, (self.mean, *self._ends)))

    def __str__(self) -> str:
        left_out = f", with {self._n_left_out} of {len(self.folds)} folds left out"
        return self._with_bar() + (left_out if self._n_left_out else "")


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
        Of the two-sided corrected t-test that the two are equal, times the number of pairs.
    """

    p_value: float


def defined_mean(values: Array) -> float:
    defined = values[~np.isnan(values)]
    return float(defined.mean()) if len(defined) else math.nan
