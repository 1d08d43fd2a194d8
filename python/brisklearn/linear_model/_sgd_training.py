"""What the models that learn one row at a time share: their state between calls, and one call."""

from __future__ import annotations

import math
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Literal, NamedTuple, NoReturn

import numpy as np

from brisklearn import _core
from brisklearn._base.linear import LinearModel
from brisklearn._input.frames import is_sparse
from brisklearn._input.groups import group_codes
from brisklearn._input.numbers import check_finite, check_matrix
from brisklearn._input.sparse import with_checked_indices
from brisklearn._meta.early_stopping import hold_out
from brisklearn._numeric import stochastic
from brisklearn._numeric.stochastic import INTERCEPT, INTERCEPT_TOTAL, N_AVERAGED, STEADY_INTERCEPT
from brisklearn._runtime.errors import ParameterError, warn
from brisklearn._runtime.memory import require_memory
from brisklearn._runtime.progress import progress_bar
from brisklearn._runtime.seeds import draw_seed
from brisklearn._runtime.stored import stored_as
from brisklearn._runtime.threads import thread_count
from brisklearn._runtime.traits import with_traits
from brisklearn._runtime.types import Array, Data, Rows
from brisklearn._runtime.valid import (
    Count,
    NonNegative,
    Positive,
    Probability,
    ProperShare,
    Seed,
    Verbose,
)
from brisklearn.exceptions import ConvergenceWarning


@stored_as("linear_model.RunningAverage")
@dataclass(frozen=True, eq=False)
class RunningAverage:
    """For each boundary, a row of coefficients that ends in the intercept."""

    latest: Array
    totals: Array  # over the steps that count
    n_steps: Array

    def mean(self) -> tuple[Array, Array]:
        """The coefficients and the intercepts; the latest ones, where no step counts yet."""
        has_begun = self.n_steps > 0
        sums = self.totals if has_begun.all() else np.where(has_begun, self.totals, self.latest)
        counts = np.maximum(self.n_steps, 1.0)
        return sums[:, :-1] / counts, sums[:, -1] / counts[:, 0]


class Lesson(NamedTuple):
    """The checked input of one call."""

    rows: Rows
    y: Array  # int32 codes or float64 targets
    weights: Array | None
    factors: Array  # for each boundary: of the other classes' rows, and of its own


class RowByRow(LinearModel):
    """A linear model that takes a step for each row.

    Parameters
    ----------
    penalty
        The type of regularization, or None for none.
    alpha
        The strength of that penalty.
    l1_ratio
        The share of "elasticnet" that is L1.
    shuffle
        Take the rows in a new order in each epoch.
    max_iter
        The maximum number of epochs in ``fit``.
    early_stopping, validation_fraction
        Hold out this share of the rows, and apply ``tol`` to their accuracy or R².
    warm_start
        Start from the last fit's coefficients.

    Attributes
    ----------
    n_iter_ : int
        The number of epochs in the last call; with several classes, the largest over the classes.
    """

    _: KW_ONLY
    penalty: Literal["l2", "l1", "elasticnet"] | None = "l2"
    alpha: NonNegative = 1e-4
    l1_ratio: Probability | None = 0.15
    average: bool | Count = False
    eta0: Positive = 0.01
    shuffle: bool = True
    max_iter: Count = 1000
    tol: NonNegative | None = 1e-3
    n_iter_no_change: Count = 5
    early_stopping: bool = False
    validation_fraction: ProperShare = 0.1
    warm_start: bool = False
    random_state: Seed = None
    verbose: Verbose = 0
    _average: RunningAverage | None = field(default=None, init=False)

    _traits = with_traits(sparse=True)

    def _plan(self, lesson: Lesson, most_epochs: int) -> stochastic.Plan:
        raise NotImplementedError

    def _refuse_overflow(self, lesson: Lesson, epoch: int) -> NoReturn:
        raise NotImplementedError

    def _check_together(self, *, is_partial: bool) -> None:
        if self.penalty == "elasticnet" and self.l1_ratio is None:
            raise ParameterError("l1_ratio must be set when penalty is 'elasticnet'.")
        if is_partial and self.early_stopping:
            raise ParameterError("early_stopping should be False with partial_fit.")

    def _shape(self) -> tuple[int, ...]:
        """That of ``coef_``."""
        return (self.n_features_in_,)

    def _start_at_zero(self) -> None:
        shape = self._shape()
        n_boundaries = math.prod(shape[:-1])
        require_memory(
            8.0 * (6 if self.average else 3) * math.prod(shape),
            f"Training {n_boundaries:,} boundaries on {self.n_features_in_:,} features",
            "Use fewer features or classes.",
        )
        self.coef_, self.intercept_ = np.zeros(shape), np.zeros(n_boundaries)
        self._begin_anew()

    def _begin_anew(self) -> None:
        """Forget all but ``coef_`` and ``intercept_``."""
        self._average, self.n_iter_ = None, 0

    def _fit(self, lesson: Lesson, coef_init: Data, intercept_init: Data, groups: Data) -> None:
        self._begin_anew()
        if coef_init is not None:
            self.coef_ = _shaped(coef_init, "coef_init", self._shape())
        if intercept_init is not None:
            self.intercept_ = _shaped(intercept_init, "intercept_init", (len(lesson.factors),))
        self._learn(lesson, self.max_iter, group_codes(groups, len(lesson.y)))
        if self.n_iter_ == self.max_iter and self.tol is not None:
            warn(
                ConvergenceWarning,
                f"Maximum number of iteration reached: {type(self).__name__} was still improving "
                f"at max_iter={self.n_iter_}. Raise it, or scale the features.",
            )

    def _learn(self, lesson: Lesson, most_epochs: int, groups: Array | None = None) -> None:
        """Go on from ``coef_`` and ``intercept_``, which the user may have assigned."""
        count, seed = len(lesson.factors), draw_seed(self.random_state)
        coef = _kept(self.coef_, "coef_", self._shape()).reshape(count, -1)
        intercept = _kept(self.intercept_, "intercept_", (count,))
        roles, plan = self._roles(lesson, seed, groups), self._plan(lesson, most_epochs)
        books = np.zeros((count, stochastic.N_BOOKS))
        books[:, STEADY_INTERCEPT] = intercept
        if self.average:
            start = self._average_behind(coef, intercept)
            latest, totals = start.latest.copy(), start.totals.copy()
            weights, weight_totals = latest[:, :-1], totals[:, :-1]
            books[:, INTERCEPT], books[:, INTERCEPT_TOTAL] = latest[:, -1], totals[:, -1]
            books[:, N_AVERAGED] = start.n_steps[:, 0]
        else:
            weights, weight_totals = np.empty(coef.shape), None
            books[:, INTERCEPT] = self._latest_intercept(intercept)

        title, threads = type(self).__name__, thread_count(self.n_jobs)
        with progress_bar(self.verbose, count * most_epochs, title, "epoch") as bar:
            epochs = _core.descend_by_rows(
                lesson.rows,
                lesson.y,
                lesson.weights,
                roles,
                plan,
                lesson.factors,
                np.array([seed], np.uint64),
                None if self.average else coef,
                weights,
                weight_totals,
                books,
                threads,
                bar.update,
            ).tolist()
        if min(epochs) < 0:
            check_finite(coef, "coef_")
            check_finite(intercept, "intercept_")
            self._refuse_overflow(lesson, -max(epoch for epoch in epochs if epoch < 0))

        self._average, intercept = None, books[:, STEADY_INTERCEPT].copy()
        if self.average:
            latest[:, -1], totals[:, -1] = books[:, INTERCEPT], books[:, INTERCEPT_TOTAL]
            self._average = RunningAverage(latest, totals, books[:, [N_AVERAGED]].astype(np.int64))
            if not math.isfinite(_core.largest_magnitude(totals, 1)):
                self._refuse_overflow(lesson, max(epochs))
            weights, intercept = self._average.mean()
        self.coef_, self.intercept_ = weights.reshape(self._shape()), intercept
        self.n_iter_ = max(epochs)
        self._after_steps(lesson, books[:, INTERCEPT])

    def _latest_intercept(self, shown: Array) -> Array:
        return shown

    def _after_steps(self, lesson: Lesson, latest_intercept: Array) -> None:
        pass

    def _average_behind(self, coef: Array, intercept: Array) -> RunningAverage:
        """Weights that the user has assigned since the last call take the place of the mean."""
        kept = self._average
        if kept is not None and all(map(np.array_equal, kept.mean(), (coef, intercept))):
            return kept
        latest = np.column_stack([coef, intercept]).astype(np.float64, copy=False)
        return RunningAverage(latest, np.zeros(latest.shape), np.zeros((len(latest), 1), np.int64))

    def _roles(self, lesson: Lesson, seed: int, groups: Array | None) -> Array | None:
        weights = lesson.weights
        if not self.early_stopping and (weights is None or weights.all()):
            return None
        roles = np.full(len(lesson.y), stochastic.TRAINS, np.uint8)
        if weights is not None:
            roles[weights == 0] = stochastic.IS_IGNORED
        if self.early_stopping:
            rows = np.flatnonzero(roles == stochastic.TRAINS)
            codes = lesson.y if lesson.y.dtype.kind == "i" else None
            share, mend = self.validation_fraction, "or turn early_stopping off"
            _, held_out = hold_out(rows, codes, share, seed, groups, weights, mend)
            roles[held_out] = stochastic.VALIDATES
        return roles


def _kept(values: Any, name: str, shape: tuple[int, ...]) -> Array:
    """``_shaped`` without a pass over the values, which the core makes anyway."""
    is_plain = type(values) is np.ndarray and values.dtype == np.float64 and values.flags.aligned
    return (
        np.asarray(values)
        if is_plain and np.shape(values) == shape
        else _shaped(values, name, shape)
    )


def _shaped(values: Any, name: str, shape: tuple[int, ...]) -> Array:
    """Finite numbers of this shape, which may be the very array that was given."""
    given = np.atleast_2d(
        with_checked_indices(values).toarray() if is_sparse(values) else np.asarray(values)
    )
    given = check_matrix(given, name)
    is_flat = math.prod(shape) == max(shape) == given.size
    if given.shape != shape and not is_flat:
        raise ValueError(f"{name} must have shape {shape}, got {np.shape(values)}.")
    return given.reshape(shape)
