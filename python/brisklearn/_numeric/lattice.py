"""The products of a table whose values are small multiples of one step.

Pixels, counts, ratings and indicators are such values, also after a division as by 255. Their
products are summed exactly as integers, of which a vector holds twice as many as of float32.
"""

import numpy as np

from brisklearn import _core
from brisklearn._runtime.types import Array

# On a smaller table, checking and packing the values take what their products save.
_FEWEST_ROWS, _FEWEST_COLUMNS = 1000, 200
# In deviations. The multiples differ from the values by their rounding, which a far mean magnifies.
_FARTHEST_MEAN = 16
_SAMPLE_ROWS = 32


def _likely_step(sample: Array) -> float | None:
    sizes = np.abs(sample[sample != 0], dtype=np.float64)
    if len(sizes) == 0 or not 1e-20 < (step := float(sizes.min())) <= sizes.max() < 1e20:
        return None
    multiples = sizes / step
    return step if (np.abs(multiples - np.rint(multiples)) < 1e-3).all() else None


def lattice_covariance(X: Array, mean: Array, variances: Array, threads: int) -> Array | None:
    """The covariance to the precision of X's type; None for any other table."""
    if len(X) < _FEWEST_ROWS or X.shape[1] < _FEWEST_COLUMNS:
        return None
    varies = variances > 0
    if (np.abs(mean[varies]) > _FARTHEST_MEAN * np.sqrt(variances[varies])).any():
        return None
    if (step := _likely_step(X[:: len(X) // _SAMPLE_ROWS, varies])) is None:
        return None
    level = np.where(varies, mean, 0) / step
    centres = np.rint(level)
    if (products := _core.whole_gram(X, varies / step, centres, threads)) is None:
        return None
    rest = (level - centres) * np.sqrt(len(X))
    products -= np.outer(rest, rest)
    products *= step**2 / (len(X) - 1)
    return products
