"""The training parameters that all networks share."""

from __future__ import annotations

import math
from dataclasses import KW_ONLY
from numbers import Real
from typing import Annotated, Any, Literal

from brisklearn._runtime.errors import ParameterError, warn
from brisklearn._runtime.valid import (
    Count,
    Function,
    Jobs,
    Kind,
    NonNegative,
    Positive,
    Probability,
    Range,
    Seed,
    Verbose,
)
from brisklearn.base import BaseEstimator

_Schedule = Literal["constant", "invscaling", "adaptive", "cosine", "bold_driver"]
_BelowOne = Annotated[float, Range(0, 1)]
_Infinity = Annotated[float, Kind("inf", lambda n: isinstance(n, Real) and n == math.inf)]
_STEP_SIZES = ("batch_size", "learning_rate", "learning_rate_init")
# The parameters that only some solvers or schedules read.
_READ_BY = {
    "sgd": (*_STEP_SIZES, "momentum", "nesterovs_momentum"),
    "adam": (*_STEP_SIZES, "beta_1", "beta_2", "epsilon"),
    "lbfgs": ("max_fun",),
    "invscaling": ("power_t",),
}


class Plan(BaseEstimator):
    """How a network is trained.

    Parameters
    ----------
    solver
        Adam and stochastic gradient descent learn from mini-batches. L-BFGS uses all rows at once,
        and suits small tables.
    alpha
        The L2 penalty: ``alpha / 2 * sum(w**2)`` is added to each batch's summed loss.
    l1_alpha
        The L1 penalty: ``l1_alpha * sum(abs(w))`` is added to each batch's summed loss.
    dropout
        The probability that a hidden unit's output is set to 0 for a training sample.
    batch_size
        The rows in a mini-batch. "auto" means 200, and 1 updates the weights after every row.
    learning_rate
        The schedule of SGD and Adam. "invscaling" lowers the rate with the rows seen, "adaptive"
        divides it by 5 whenever training stalls, and "cosine" falls to zero over ``max_iter``
        epochs. "bold_driver" raises it by 5% after an epoch that lowered the loss; any other epoch
        is undone, and the rate halved.
    learning_rate_init
        The learning rate at the start.
    power_t
        The exponent of "invscaling".
    max_iter
        The maximum number of epochs, or iterations of L-BFGS.
    max_fun
        The maximum number of evaluations of the loss by L-BFGS.
    shuffle
        Take the rows in a new random order in each epoch.
    tol
        The least improvement of the loss, or of the validation score, that counts. For L-BFGS it
        bounds the gradient. If a constant prediction already has a loss under 0.5, as with a rare
        class, ``tol`` is scaled down in proportion.
    n_iter_no_change
        Training ends after more than this many epochs in a row that improved by less than ``tol``.
    warm_start
        Let ``fit`` carry on from the last fit, with its weights and the optimiser's state.
    momentum
        The μ of SGD: v ← μv − η∇E, and w ← w + v.
    nesterovs_momentum
        Use Nesterov's form of SGD's momentum.
    beta_1, beta_2
        The decay rates of Adam's running means of the gradient and of its square.
    epsilon
        Keeps Adam's divisor away from zero.
    early_stopping
        Watch the score on validation rows, and keep the weights of the best epoch. Until the score
        beats that of a constant prediction, the loss on those rows decides.
    validation_fraction
        The share of the rows that early stopping holds out, unless ``fit`` is given ``X_val``.
    n_init
        The number of random starts. The best is kept: by validation score with early stopping,
        and otherwise by training loss.
    callback
        Called with the model after each epoch; returning True ends training, restarts included.
    """

    _: KW_ONLY
    solver: Literal["adam", "sgd", "lbfgs"] = "adam"
    alpha: NonNegative = 1e-4
    l1_alpha: NonNegative = 0.0
    dropout: _BelowOne = 0.0
    batch_size: Literal["auto"] | Count = "auto"
    learning_rate: _Schedule = "constant"
    learning_rate_init: Positive = 1e-3
    power_t: NonNegative = 0.5
    max_iter: Count = 200
    shuffle: bool = True
    random_state: Seed = None
    tol: NonNegative = 1e-4
    verbose: Verbose = False
    warm_start: bool = False
    momentum: Probability = 0.9
    nesterovs_momentum: bool = True
    early_stopping: bool = False
    validation_fraction: _BelowOne = 0.1
    beta_1: _BelowOne = 0.9
    beta_2: _BelowOne = 0.999
    epsilon: Positive = 1e-8
    n_iter_no_change: Count | _Infinity = 10
    max_fun: Count = 15000
    n_init: Count = 1
    callback: Function | None = None
    n_jobs: Jobs = None

    def _schedule(self) -> str:
        return "constant" if self.solver == "lbfgs" else self.learning_rate

    def _unused_parameters(self) -> dict[str, Any]:
        """The defaults of the parameters that were changed to no effect."""
        read = _READ_BY.get(self.solver, ()) + _READ_BY.get(self._schedule(), ())
        unread = [name for names in _READ_BY.values() for name in names if name not in read]
        defaults = {name: getattr(Plan, name) for name in unread}
        return {name: value for name, value in defaults.items() if getattr(self, name) != value}

    def _check_combination(self, is_partial: bool) -> None:
        if self.dropout and self.solver == "lbfgs":
            raise ParameterError("dropout needs solver='sgd' or 'adam'; L-BFGS needs a fixed loss.")
        if unused := self._unused_parameters():
            warn(
                UserWarning,
                f"With solver={self.solver!r} and learning_rate={self.learning_rate!r} there is no "
                f"use for {', '.join(unused)}. Leave {'it' if len(unused) == 1 else 'them'} at the "
                "default, or choose another solver or schedule.",
            )
        if is_partial and self.early_stopping:
            raise ValueError("partial_fit does not support early_stopping=True; turn it off.")
