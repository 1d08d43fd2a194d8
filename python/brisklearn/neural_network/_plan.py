"""A network's training parameters, checked."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

from brisklearn._runtime.checks import (
    ParameterError,
    check_choice,
    check_flag,
    check_integer,
    check_real,
)
from brisklearn._runtime.errors import warn

_SCHEDULES = ("constant", "invscaling", "adaptive", "cosine", "bold_driver")
_USUAL_BATCH = 200
# Each parameter's default, and the solvers or schedule that read it.
_READERS = {
    "batch_size": ("auto", ("sgd", "adam")),
    "learning_rate": ("constant", ("sgd", "adam")),
    "learning_rate_init": (1e-3, ("sgd", "adam")),
    "momentum": (0.9, ("sgd",)),
    "nesterovs_momentum": (True, ("sgd",)),
    "beta_1": (0.9, ("adam",)),
    "beta_2": (0.999, ("adam",)),
    "epsilon": (1e-8, ("adam",)),
    "max_fun": (15000, ("lbfgs",)),
    "power_t": (0.5, ("invscaling",)),
}


def unused_parameters(model: Any) -> dict[str, Any]:
    """The defaults of the parameters that were changed to no effect."""
    schedule = None if model.solver == "lbfgs" else model.learning_rate
    return {
        name: default
        for name, (default, readers) in _READERS.items()
        if getattr(model, name) != default
        and model.solver not in readers
        and schedule not in readers
    }


@dataclass(frozen=True)
class Plan:
    """The core reads the fields up to ``shuffles`` by name, but for the penalties."""

    rule: str  # "momentum", "nesterov", "adam" or "lbfgs"
    momentum: float  # Adam's first decay
    second_decay: float
    epsilon: float
    l2: float
    l1: float
    dropout: float
    batch_size: int
    shuffles: bool
    schedule: str
    rate: float
    power: float
    most_epochs: int
    most_evaluations: int
    tolerance: float
    patience: float
    stops_early: bool
    validation_fraction: float
    n_starts: int

    @classmethod
    def of(cls, model: Any) -> Plan:
        solver = check_choice("solver", model.solver, ("adam", "sgd", "lbfgs"))
        schedule = check_choice("learning_rate", model.learning_rate, _SCHEDULES)
        is_nesterov = check_flag("nesterovs_momentum", model.nesterovs_momentum)
        momentum = check_real("momentum", model.momentum, 0, 1, "[]")
        first_decay = check_real("beta_1", model.beta_1, 0, 1)
        dropout = check_real("dropout", model.dropout, 0, 1)
        if dropout and solver == "lbfgs":
            raise ParameterError("dropout needs solver='sgd' or 'adam'; L-BFGS needs a fixed loss.")
        if not (model.callback is None or callable(model.callback)):
            raise ParameterError(f"callback must be a function or None, got {model.callback!r}.")
        if isinstance(model.batch_size, str):
            check_choice("batch_size", model.batch_size, ("auto",))
            batch_size = _USUAL_BATCH
        else:
            batch_size = check_integer("batch_size", model.batch_size, 1)
        plan = cls(
            rule=solver if solver != "sgd" else "nesterov" if is_nesterov else "momentum",
            momentum=first_decay if solver == "adam" else momentum,
            second_decay=check_real("beta_2", model.beta_2, 0, 1),
            epsilon=check_real("epsilon", model.epsilon, 0, ends="()"),
            l2=check_real("alpha", model.alpha, 0),
            l1=check_real("l1_alpha", model.l1_alpha, 0),
            dropout=dropout,
            batch_size=batch_size,
            shuffles=check_flag("shuffle", model.shuffle),
            schedule="constant" if solver == "lbfgs" else schedule,
            rate=check_real("learning_rate_init", model.learning_rate_init, 0, ends="()"),
            power=check_real("power_t", model.power_t, 0),
            most_epochs=check_integer("max_iter", model.max_iter, 1),
            most_evaluations=check_integer("max_fun", model.max_fun, 1),
            tolerance=check_real("tol", model.tol, 0),
            patience=math.inf
            if model.n_iter_no_change == math.inf
            else check_integer("n_iter_no_change", model.n_iter_no_change, 1),
            stops_early=check_flag("early_stopping", model.early_stopping),
            validation_fraction=check_real("validation_fraction", model.validation_fraction, 0, 1),
            n_starts=check_integer("n_init", model.n_init, 1),
        )
        if unused := unused_parameters(model):
            warn(
                UserWarning,
                f"With solver={solver!r} and learning_rate={schedule!r} there is no use for "
                f"{', '.join(unused)}. Leave {'it' if len(unused) == 1 else 'them'} at the "
                "default, or choose another solver or schedule.",
            )
        return plan

    def rate_at(self, epoch: int, rows_seen: int) -> float:
        """The learning rate of a schedule that does not depend on how training has gone."""
        if self.schedule == "invscaling":
            return self.rate * math.exp(-self.power * math.log1p(rows_seen))
        if self.schedule == "cosine":
            phase = epoch % self.most_epochs / self.most_epochs
            return self.rate * (1 + math.cos(math.pi * phase)) / 2
        return self.rate
