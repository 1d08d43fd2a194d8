"""A series as a table of past values."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from brisklearn._input.series import check_series
from brisklearn._runtime.errors import ParameterError
from brisklearn._runtime.memory import require_memory
from brisklearn._runtime.types import Array, Data
from brisklearn._runtime.valid import check_integer


def lag_matrix(series: Data, lags: int | Iterable[int]) -> tuple[Array, Array]:
    """A series as a table for any regressor: each value beside those before it.

    Parameters
    ----------
    series : array-like of shape (n_steps,)
        Evenly spaced, oldest first, with no missing values.
    lags : int or list of int
        How many steps back each column looks. A number ``p`` stands for 1, 2, ..., ``p``.

    Returns
    -------
    X : ndarray of shape (n_steps - longest lag, n_lags)
    y : ndarray of shape (n_steps - longest lag,)

    Examples
    --------
    >>> X, y = lag_matrix([10, 11, 12, 13], 2)
    >>> X.tolist(), y.tolist()
    ([[11.0, 10.0], [12.0, 11.0]], [12.0, 13.0])
    """
    values = check_series(series).astype(np.float64, copy=False)
    listed = lags if isinstance(lags, Iterable) else [lags]
    steps = [check_integer("lags", lag, 1) for lag in listed]
    if not steps:
        raise ParameterError("lags is empty; give at least one.")
    longest = max(steps)
    if longest >= len(values):
        raise ValueError(
            f"A lag of {longest} needs more than {longest} values, but series has {len(values)}."
        )
    back = np.array(steps) if listed is lags else np.arange(1, longest + 1)
    require_memory(16 * len(back) * (len(values) - longest), "This table", "Use fewer lags.")
    windows = np.lib.stride_tricks.sliding_window_view(values, longest + 1)
    return np.ascontiguousarray(windows[:, longest - back]), values[longest:].copy()
