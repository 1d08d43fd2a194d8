"""Where the bulk of a column ends."""

import numpy as np

from brisklearn._runtime.types import Array


def outlier_bounds(sample: Array) -> tuple[Array, Array]:
    """For each column, where to clip so that one wild value does not set its scale."""
    ordered = np.sort(sample, axis=0).astype(np.float64)
    counts = np.count_nonzero(~np.isnan(ordered), axis=0)
    margins, columns = np.minimum(counts // 100 + 1, counts // 4), np.arange(len(counts))
    low, high = ordered[margins, columns], ordered[counts - 1 - margins, columns]
    with np.errstate(over="ignore"):
        reach = np.where(high > low, 3 * (high - low), np.inf)
        return np.fmax(low - reach, -np.inf), np.fmin(high + reach, np.inf)
