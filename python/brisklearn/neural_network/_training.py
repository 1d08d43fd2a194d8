"""What happens between epochs: learning rates, validation, and the decision to stop."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from brisklearn._runtime.stored import stored_as
from brisklearn._runtime.threads import single_threaded_blas
from brisklearn._runtime.types import Array
from brisklearn.neural_network._problem import Problem, Verdict

Judge = Callable[[Array], Verdict]
Report = Callable[["Training"], bool]
_BOLD_RISE, _BOLD_FALL = 1.05, 0.5
_ADAPTIVE_FALL, _LEAST_ADAPTIVE_RATE = 0.2, 1e-6
# For more weights, early stopping has no room for the optimiser's state at the best epoch. It
# keeps the last epoch's, as scikit-learn does. Only training that carries on can tell.
_MOST_WEIGHTS_IN_FULL_RECORD = 1 << 24
_MEND = "Raise max_iter, or scale the features"


@stored_as("neural_network.Course")
@dataclass(frozen=True)
class Course:
    """All that training needs, beside the weights and the curves, to carry on where it stopped."""

    seed: int
    rule: str  # the problem's, which gives the two arrays their meaning
    steps: int = 0
    rows_seen: int = 0
    rate_factor: float = 1.0  # set by the adaptive and bold-driver schedules
    stalled_epochs: int = 0
    best_loss: float = math.inf
    problem_checksum: int | None = None  # of what the three fields above were measured on
    velocity: Array | None = None  # flat, in the order of Architecture.join
    second_moment: Array | None = None


@dataclass
class Training:
    """One call's work on one network.

    ``report(training)`` follows each epoch, and ends training by returning True. The curves are in
    the user's units, and all else in the problem's.
    """

    problem: Problem
    validate: Judge | None
    report: Report
    weights: Array  # During epochs the core alone has these and the course's arrays; see ``state``.
    course: Course
    kept_epoch: int = 0
    # An entry for each epoch. The validation curves are NaN for epochs that had no such rows.
    losses: list[float] = field(default_factory=list)
    validation_losses: list[float] = field(default_factory=list)
    validation_scores: list[float] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.plan, self.best_verdict = self.problem.plan, Verdict()
        self.n_epochs, self.was_called_off = 0, False
        self.shortfall: str | None = None
        self.weights = self.weights.astype(self.problem.examples.X.dtype, copy=False)
        self._schedule_start, self._tolerance_unit, self._is_read = 0, 1.0, True
        if self.validate is not None and self.losses:
            self.best_verdict = self.validate(self.weights)

    def state(self, is_final: bool = False) -> tuple[Array, Course]:
        """The weights and the optimiser's state, fetched from the core only when needed.

        If they are final, the core frees each array in turn, so that they are never all held twice.
        """

        def read(slot: str) -> Array:
            values = self.problem.trainer.read(slot)
            if is_final:
                self.problem.trainer.clear(slot)
            return values

        if not self._is_read:
            squares = read("second_moment") if self.plan.solver == "adam" else None
            self.course = replace(self.course, velocity=read("velocity"), second_moment=squares)
            self.weights = read("weights")
            self._is_read = True
        return self.weights, self.course

    def _load(self, weights: Array, course: Course) -> None:
        self.weights, self.course, self._is_read = weights, course, True
        slots = {"weights": weights, "velocity": course.velocity}
        if self.plan.solver == "adam":
            slots["second_moment"] = course.second_moment
        for slot, values in slots.items():
            if values is None:
                self.problem.trainer.clear(slot)
            else:
                self.problem.trainer.write(slot, values.astype(weights.dtype, copy=False))

    def finite_state(self) -> tuple[Array, Course]:
        weights, course = self.state()
        for values in (weights, course.velocity, course.second_moment):
            if values is not None and not np.isfinite(values).all():
                raise self.problem.divergence()
        return weights, course

    def run_one_epoch(self) -> None:
        self.course = replace(self.course, problem_checksum=None)
        if self.problem.schedule == "adaptive":
            self._tolerance_unit = self.problem.tolerance_unit
        self._run_epochs(1)
        self.state(is_final=True)

    def run(self) -> None:
        # A record set on other rows or under other settings would end training too soon.
        if (checksum := self.problem.checksum()) != self.course.problem_checksum:
            fresh = replace(self.course, rate_factor=1.0, stalled_epochs=0, best_loss=math.inf)
            self.course = replace(fresh, problem_checksum=checksum)
        if self.validate is not None:
            self._best = (self.weights, self.course, self.kept_epoch)
        self._schedule_start = len(self.losses)
        self._tolerance_unit = self.problem.tolerance_unit
        if self.plan.solver == "lbfgs":
            self._run_lbfgs()
        else:
            self._run_epochs(self.plan.max_iter)
        if not (self.shortfall or self.was_called_off):
            self.shortfall = self._false_convergence()
        if self.validate is not None:
            self._return_to_best()
        self.state(is_final=True)
        self.finite_state()

    @property
    def _records_optimiser(self) -> bool:
        return self.problem.architecture.n_parameters() <= _MOST_WEIGHTS_IN_FULL_RECORD

    def _return_to_best(self) -> None:
        weights, course, self.kept_epoch = self._best
        if not self._records_optimiser:
            last = self.state(is_final=True)[1]
            course = replace(
                course, steps=last.steps, velocity=last.velocity, second_moment=last.second_moment
            )
        self.weights, self.course, self._is_read = weights, course, True

    def _false_convergence(self) -> str | None:
        constant, losses = self.problem.constant_loss, self.losses
        has_learned = losses[-1] < 0.9 * losses[0] or self._last_loss < constant / 2
        if self.problem.schedule == "invscaling" and not has_learned:
            return (
                f"learning_rate='invscaling' lowered the rate to {self._rate():.1e} before much "
                "was learned. Raise learning_rate_init, lower power_t, or choose another schedule"
            )
        if self._last_loss > 2 * constant > 0:
            return (
                "it stalled at a higher loss than a constant prediction has. Scale the inputs, "
                "lower tol, or change the learning rate"
            )
        return None

    @cached_property
    def verdict(self) -> Verdict:
        """What restarts are compared by."""
        if self.validate is not None:
            return self.best_verdict
        return Verdict(self.problem.objective(self.state()[0]))

    def _run_epochs(self, most_epochs: int) -> None:
        self._load(self.weights, self.course)
        is_bold = self.problem.schedule == "bold_driver"
        loss = self.problem.objective(self.weights) if is_bold else 0.0
        for _ in range(most_epochs):
            loss, counts = self._bold_epoch(loss) if is_bold else (self._epoch(), True)
            self.problem.check_loss(loss)
            self._record(loss, counts)
            if self.was_called_off or self._has_converged():
                return
        self.shortfall = f"it reached max_iter={most_epochs}. {_MEND}"

    def _rate(self) -> float:
        plan, first = self.plan, self.plan.learning_rate_init
        if plan.learning_rate == "invscaling":
            return first * math.exp(-plan.power_t * math.log1p(self.course.rows_seen))
        if plan.learning_rate == "cosine":
            epoch = len(self.losses) - self._schedule_start
            return first * (1 + math.cos(math.pi * (epoch % plan.max_iter / plan.max_iter))) / 2
        return first if plan.learning_rate == "constant" else first * self.course.rate_factor

    def _epoch(self) -> float:
        problem, n_rows = self.problem, len(self.problem.examples.rows)
        before = self.state() if problem.share < 1 else None
        # The arrays that this epoch outdates may be most of the memory in use.
        course = self.course = replace(self.course, velocity=None, second_moment=None)
        self.weights, self._is_read, epoch = np.empty(0), False, len(self.losses)
        losses, steps = [], course.steps
        for turn in range(problem.passes):
            losses.append(problem.run_epoch(self._rate(), course.seed ^ turn, epoch, steps))
            steps += math.ceil(n_rows / problem.batch_size)
        self.course = replace(course, steps=steps, rows_seen=course.rows_seen + n_rows)
        if before is not None:
            self._keep_share(*before)
        return losses[0]

    def _keep_share(self, old_weights: Array, old: Course) -> None:
        """Move the weights and the optimiser's state only part of the way that the epoch went."""

        def between(start: Array | None, end: Array | None) -> Any:
            origin = 0 if start is None else start
            return None if end is None else origin + self.problem.share * (end - origin)

        weights, new = self.finite_state()
        velocity = between(old.velocity, new.velocity)
        second_moment = between(old.second_moment, new.second_moment)
        course = replace(new, velocity=velocity, second_moment=second_moment)
        self._load(between(old_weights, weights), course)

    def _bold_epoch(self, loss_before: float) -> tuple[float, bool]:
        """The loss that stands after the epoch, and whether the epoch was kept."""
        weights, course = self.state()
        self._epoch()
        loss = self.problem.objective(self.state()[0])
        if loss <= loss_before:
            self.course = replace(self.course, rate_factor=course.rate_factor * _BOLD_RISE)
            return loss, True
        # The old velocity may be what went uphill, and a lower rate would not tame it.
        slower = replace(course, velocity=None, rate_factor=course.rate_factor * _BOLD_FALL)
        self._load(weights, slower)
        return loss_before, False

    def _record(self, loss: float, counts: bool) -> None:
        """Note an epoch. Unless it ``counts``, it does not use up ``n_iter_no_change``."""
        course, unit = self.course, self.problem.loss_unit
        self.n_epochs += 1
        self._last_loss = loss
        self.losses.append(loss * unit)
        self.kept_epoch = len(self.losses)
        least_fall = self.plan.tol * self._tolerance_unit
        if self.validate is None:
            verdict, gain = Verdict(math.nan, math.nan), 0.0
            has_improved = loss <= course.best_loss - least_fall
        else:
            weights = self.weights if self._is_read else self.problem.trainer.read("weights")
            verdict = self.validate(weights)
            gain = verdict.gain_over(self.best_verdict)
            is_by_score = verdict.beats_constant or self.best_verdict.beats_constant
            has_improved = gain >= (self.plan.tol if is_by_score else least_fall)
        if self.validate or self.validation_scores:
            gap = [math.nan] * (len(self.losses) - 1 - len(self.validation_scores))
            self.validation_losses += [*gap, verdict.loss * unit]
            self.validation_scores += [*gap, verdict.score]
        stalled = 0 if has_improved else course.stalled_epochs + counts
        self.course = replace(course, stalled_epochs=stalled, best_loss=min(loss, course.best_loss))
        if gain > 0:
            del self._best  # It makes room for the next.
            if self._records_optimiser:
                del weights
                weights, course = self.finite_state()
            else:
                course = replace(self.course, velocity=None, second_moment=None)
            self.best_verdict, self._best = verdict, (weights, course, self.kept_epoch)
        self.was_called_off = self.report(self)

    def _has_converged(self) -> bool:
        course = self.course
        if course.stalled_epochs <= self.plan.n_iter_no_change:
            return False
        goes_on = self.problem.schedule == "adaptive" and self._rate() > _LEAST_ADAPTIVE_RATE
        factor = course.rate_factor * (_ADAPTIVE_FALL if goes_on else 1)
        self.course = replace(course, stalled_epochs=0, rate_factor=factor)
        return not goes_on

    def _run_lbfgs(self) -> None:
        from scipy.optimize import minimize

        problem, plan = self.problem, self.plan
        first = problem.architecture.n_parameters(problem.n_frozen)
        fixed, start = self.weights[:first], self.weights[first:]
        was_stopped = False
        # SciPy's tests of the gradient and of the loss's fall are absolute.
        unit = self._tolerance_unit

        def objective(free: Array) -> tuple[float, Array]:
            gradient = np.empty_like(self.weights)
            loss = problem.objective(np.concatenate([fixed, free]), gradient)
            if not math.isfinite(loss):
                return math.inf, np.zeros_like(free)
            return loss / unit, gradient[first:] / unit

        def note(intermediate_result: Any) -> None:
            nonlocal was_stopped
            self.weights = np.concatenate([fixed, intermediate_result.x])
            self._record(float(intermediate_result.fun) * unit, True)
            if was_stopped := self.was_called_off or bool(self.validate and self._has_converged()):
                raise StopIteration

        limits = {"maxiter": plan.max_iter, "maxfun": plan.max_fun, "gtol": plan.tol}
        with single_threaded_blas():
            result = minimize(
                objective, start, method="L-BFGS-B", jac=True, callback=note, options=limits
            )
        problem.check_loss(result.fun * unit)
        if self.n_epochs == 0:
            self._record(problem.objective(self.weights), True)
        if result.status != 0 and not was_stopped:
            self.shortfall = (
                f"L-BFGS ended with {result.message!r} (max_iter={plan.max_iter}). {_MEND}"
            )
