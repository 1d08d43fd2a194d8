"""Guessing from a few rows whether coordinate descent will take long.

It is done in a few sweeps if the columns that enter the model are few or uncorrelated, and those
sweeps cost less than the columns' products.
"""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils import _safe_indexing

# Chance alone leaves the least eigenvalue of so many columns' correlations, over so many rows, near
# 0.55. Below the limit, a descent takes dozens of sweeps.
_ROWS, _COLUMNS, _LEAST_EIGENVALUE = 500, 32, 0.3
# With fewer of the columns in play, scikit-learn screens the others out, and sweeps cost little.
_LEAST_SHARE_IN_PLAY = 0.05


def will_take_long(X: Any, y: Any, l1_penalty: float) -> bool:
    """X and y are not yet checked."""
    # Even steps would meet the same few rows again and again in a table with a period.
    some = np.sort(np.random.default_rng(0).integers(X.shape[0], size=_ROWS))
    try:
        chosen = X.tocsr()[some].toarray() if sparse.issparse(X) else _safe_indexing(X, some)
        rows = np.array(chosen, float)
        target = np.array(_safe_indexing(y, some), float).reshape(len(rows), -1)[:, 0]
    except (TypeError, ValueError, LookupError):
        return False
    with np.errstate(all="ignore"):
        rows -= rows.mean(axis=0)
        pulls = np.abs(np.einsum("i,ij->j", target, rows)) / len(rows)
        in_play = np.flatnonzero(pulls > l1_penalty)
        if len(in_play) <= _LEAST_SHARE_IN_PLAY * len(pulls):
            return False
        lengths = np.sqrt(np.einsum("ij,ij->j", rows, rows))
        strongest = in_play[np.argsort(-pulls[in_play] / lengths[in_play])[:_COLUMNS]]
        units = rows[:, strongest] / lengths[strongest]
    if not np.isfinite(units).all():
        return False
    return bool(np.linalg.eigvalsh(units.T @ units)[0] < _LEAST_EIGENVALUE)
