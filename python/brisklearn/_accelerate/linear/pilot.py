"""Guessing from a few rows whether coordinate descent will take long.

It is done in a few sweeps if the columns that enter the model are few or uncorrelated, and those
sweeps cost less than the columns' products.
"""

from typing import Any

import numpy as np
from scipy import sparse

from brisklearn._runtime.types import Array

# Chance alone leaves the least eigenvalue of so many columns' correlations, over so many rows, near
# 0.55. Below the limit, a descent takes dozens of sweeps.
_ROWS, _COLUMNS, _LEAST_EIGENVALUE = 500, 32, 0.3
# With fewer of the columns in play, scikit-learn screens the others out, and sweeps cost little.
_LEAST_SHARE_IN_PLAY = 0.15
# Even steps would meet the same few rows again and again in a table with a period.
_PLACES = np.sort(np.random.default_rng(0).random(_ROWS))


def will_take_long(X: Any, y: Any, l1_penalty: float) -> bool:
    """X and y are not yet checked."""
    some = (_PLACES * X.shape[0]).astype(np.intp)
    try:
        rows, target = _rows_of(X, some), _rows_of(y, some)[:, 0]
    except (TypeError, ValueError, LookupError):
        return False
    with np.errstate(all="ignore"):
        pulls = np.abs(np.einsum("i,ij->j", target - target.mean(), rows)) / _ROWS
        in_play = np.flatnonzero(pulls > l1_penalty)
        if len(in_play) <= _LEAST_SHARE_IN_PLAY * len(pulls):
            return False
        units = rows[:, in_play[np.argsort(-pulls[in_play])[:_COLUMNS]]]
        units -= units.mean(axis=0)
        units /= np.sqrt(np.einsum("ij,ij->j", units, units))
    if not np.isfinite(units).all():
        return False
    return bool(np.linalg.eigvalsh(units.T @ units)[0] < _LEAST_EIGENVALUE)


def _rows_of(table: Any, some: Array) -> Array:
    if sparse.issparse(table):
        rows = (table if table.format in ("csr", "csc") else table.tocsr())[some].toarray()
    elif isinstance(table, (list, tuple)):
        rows = [table[i] for i in some]
    else:
        rows = getattr(table, "iloc", table)[some]
    return np.asarray(rows, float).reshape(len(some), -1)
