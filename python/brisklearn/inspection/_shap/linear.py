"""Exact values of linear models: each coefficient times the way from the background's mean."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from brisklearn._base.linear import LinearModel
from brisklearn._input.features import predict_matrix
from brisklearn._input.frames import is_sparse
from brisklearn._numeric.design import row_blocks
from brisklearn._runtime.types import Array, Data, Rows
from brisklearn.inspection._shap import outputs
from brisklearn.inspection._shap.result import Credits, require_room
from brisklearn.inspection._shap.steps import kind_of

# A kernel machine has coef_ only if its kernel is linear.
_MACHINES = {family + task for family in ("Linear", "Nu", "") for task in ("SVC", "SVR")}


class Line(NamedTuple):
    coef: Array  # by output and column
    intercept: Array
    read: Callable[[Data], Rows]
    units: str


def line_of(model: Any) -> Line | None:
    """None unless the model's scores are ``X @ coef_.T + intercept_``."""
    kind = kind_of(model)
    is_theirs = type(model).__module__.startswith("sklearn.linear_model.")
    is_linear = isinstance(model, LinearModel) or is_theirs or kind in _MACHINES
    if not (kind and is_linear and hasattr(model, "coef_") and hasattr(model, "intercept_")):
        return None
    coef = model.coef_.toarray() if is_sparse(model.coef_) else model.coef_
    coef = np.array(coef, np.float64, ndmin=2)
    if kind in ("SVC", "NuSVC") and len(coef) > 1:
        return None  # Pairs of classes vote.
    intercept = np.zeros(len(coef)) + np.ravel(model.intercept_)
    return Line(
        coef, intercept, lambda X: predict_matrix(model, X, sparse=True), _units(model, len(coef))
    )


def _units(model: Any, count: int) -> str:
    if outputs.classes_of(model) is None:
        link = getattr(vars(model).get("_base_loss"), "link", None)
        return outputs.LOG_TARGET if type(link).__name__ == "LogLink" else outputs.TARGET
    if kind_of(model).startswith("LogisticRegression"):
        return outputs.logit_units(count)
    return outputs.LOG_ODDS if getattr(model, "loss", None) == "log_loss" else outputs.DECISION


def is_centring(step: Any) -> bool:
    """Whether the training rows left this step with a mean of 0."""
    return kind_of(step) == "StandardScaler" and bool(step.with_mean)


def mean_of(rows: Any) -> Array:
    if is_sparse(rows):
        return np.ravel(rows.astype(np.float64).mean(axis=0))
    # From the first row, so that a large offset costs no digits.
    first = rows[0].astype(np.float64)
    sums = [(rows[block] - first).sum(axis=0) for block in row_blocks(*rows.shape)]
    return np.asarray(first + np.sum(sums, axis=0) / len(rows))


def linear_credits(
    coef: Array, intercept: Array, rows: Any, mean: Array, players: Array, n_players: int
) -> Credits:
    shape = (rows.shape[0], n_players, len(coef))
    require_room(*shape)
    base = (coef * mean).sum(axis=1) + intercept
    if not is_sparse(rows) and np.array_equal(players, np.arange(n_players)):
        values = np.subtract(rows[:, :, np.newaxis], mean[:, np.newaxis], out=np.empty(shape))
        values *= coef.T
        return Credits(values, base)
    from scipy.sparse import csr_array

    # A row for each column, with its coefficients in the places of its player's outputs.
    places = players[:, np.newaxis] * len(coef) + np.arange(len(coef))
    starts = np.arange(len(players) + 1) * len(coef)
    slopes = csr_array(
        (coef.T.ravel(), places.ravel(), starts), (len(players), shape[1] * shape[2])
    )
    if is_sparse(rows):
        values = (rows @ slopes).toarray()
        values -= mean @ slopes
    else:
        values = (rows - mean) @ slopes
    return Credits(values.reshape(shape), base)
