"""The rows of a logistic regression, made ready once for any number of penalties."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from brisklearn._input.frames import is_sparse
from brisklearn._runtime.memory import require_memory
from brisklearn._runtime.prepared import prepared
from brisklearn._runtime.threads import thread_count
from brisklearn._runtime.types import Array, Data, Progress
from brisklearn.linear_model._columns import with_columns
from brisklearn.linear_model._fewer_columns import FewerColumns
from brisklearn.linear_model._logistic_newton import Fit
from brisklearn.linear_model._logistic_search import CLASS_TOTALS
from brisklearn.linear_model._logistic_solver import LogisticProblem
from brisklearn.linear_model._weighted_table import LARGEST_PENALTY


def require_room_for_search(n_classes: int, n_used: int, n_columns: int, has_l1: bool) -> None:
    require_memory(
        n_classes * ((700 if has_l1 else 350) * n_used + 8 * n_columns),
        f"Fitting {n_classes:,} classes to {n_columns:,} columns",
        "Use fewer columns or classes.",
    )


class LogisticRows:
    _problem_type = LogisticProblem

    def __init__(
        self,
        model: Any,
        matrix: Any,
        codes: Array,
        weights: Array | None,
        n_classes: int,
        ever_has_l1: bool,
        always_has_l2: bool,
        given: Data = None,
    ) -> None:
        """``given`` is the ``X`` that ``fit`` got, on which a search's candidates share work."""
        n_rows, n_columns = matrix.shape
        self._total = n_rows if weights is None else float(weights.sum())
        if weights is not None:
            weights = weights / self._total * n_rows  # Within float32's range.
            if not weights.all():
                rows = np.flatnonzero(weights)
                matrix, codes, weights = matrix[rows], codes[rows], weights[rows]
        n_scores, may_merge = 1 if n_classes == 2 else n_classes, always_has_l2 and not ever_has_l1
        self._fewer = None
        if is_sparse(matrix) and (fewer := FewerColumns.if_worthwhile(matrix, n_scores, may_merge)):
            matrix, self._fewer = fewer.X, fewer
        require_room_for_search(n_classes, matrix.shape[1], n_columns, ever_has_l1)
        self._constant, self._has_intercept = 0.0, model.fit_intercept
        if model.solver == "liblinear" and model.fit_intercept:
            self._constant, self._has_intercept = model.intercept_scaling, False
            column = np.full((matrix.shape[0], 1), self._constant, matrix.dtype)
            matrix = with_columns(matrix, column)
        self._model, self._data = model, (matrix, codes, weights, n_classes)
        self._given = given if weights is None else None
        self._key = "logistic", self._has_intercept, self._constant, n_scores, may_merge
        self._done: dict[str, Any] = {}

    def solve(
        self, l1: float, l2: float, start: tuple[Array, Array] | None, progress: Progress = None
    ) -> Fit:
        """With these factors of |w|₁ and |w|² / 2 beside the sum of the losses."""
        model, constant, fewer = self._model, self._constant, self._fewer
        if start and fewer:
            start = fewer.narrowed(start[0]), start[1]
        if start and constant:
            start = np.column_stack([start[0], start[1] / constant]), np.zeros(1)
        penalties = min(l1 / self._total, LARGEST_PENALTY), min(l2 / self._total, LARGEST_PENALTY)
        problem = self._problem_type(
            *self._data, penalties, self._has_intercept, thread_count(model.n_jobs), self._shared
        )
        fit = problem.solve(start, model.max_iter, model.tol, progress)
        if constant:
            fit = fit._replace(coef=fit.coef[:, :-1].copy(), intercept=fit.coef[:, -1] * constant)
        return fit._replace(coef=fewer.widened(fit.coef)) if fewer else fit

    def path(self, l1_ratio: float, Cs: Array) -> Iterator[tuple[int, Fit]]:
        """The position and fit of each C, from the strongest penalty to the weakest."""
        fits: list[Fit] = []
        order = np.argsort(Cs, kind="stable")
        with np.errstate(invalid="ignore"):
            is_even = np.allclose(np.diff(np.log(Cs[order]), 2), 0, atol=0.3)
        for step in order:
            start = (fits[-1].coef, fits[-1].intercept) if fits else None
            if len(fits) == 3 and is_even and l1_ratio == 0:
                start = _next_on_path(*fits)
            fits = [*fits[-2:], self.solve(l1_ratio / Cs[step], (1 - l1_ratio) / Cs[step], start)]
            yield step, fits[-1]

    def _shared(self, name: str, make: Callable[[], Any]) -> Any:
        if name not in self._done:
            is_own = self._given is None or name == CLASS_TOTALS
            self._done[name] = make() if is_own else prepared(self._given, (*self._key, name), make)
        return self._done[name]


def _next_on_path(first: Fit, second: Fit, last: Fit) -> tuple[Array, Array]:
    """Coefficients grow evenly with log C while classes separate, and then settle geometrically."""
    before, latest = second.coef - first.coef, last.coef - second.coef
    size = np.abs(before).sum()
    share = min(np.abs(latest).sum(), size) / size if size else 0
    return last.coef + share * latest, last.intercept + share * (last.intercept - second.intercept)
