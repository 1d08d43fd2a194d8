"""What the networks share: fitting from the estimator's parameters, and passing rows through."""

from __future__ import annotations

import copy
import math
import operator
from collections.abc import Callable
from dataclasses import field, replace
from functools import partial
from typing import Any, ClassVar, Literal, Self, TypeVar

import numpy as np

from brisklearn import _core
from brisklearn._base.fitting import fitting
from brisklearn._input.features import check_column_count, fit_matrix, match_columns, predict_matrix
from brisklearn._input.frames import is_sparse
from brisklearn._input.groups import group_codes
from brisklearn._input.numbers import check_matrix
from brisklearn._input.sparse import dense_if_fuller
from brisklearn._input.targets import check_weights, is_weightless
from brisklearn._meta.early_stopping import given_rows
from brisklearn._runtime.errors import warn
from brisklearn._runtime.fitted import frozen
from brisklearn._runtime.memory import require_memory
from brisklearn._runtime.progress import progress_bar
from brisklearn._runtime.seeds import draw_seed
from brisklearn._runtime.stored import State
from brisklearn._runtime.threads import thread_count
from brisklearn._runtime.traits import available_if, with_traits
from brisklearn._runtime.types import Array, Data, Rows
from brisklearn.exceptions import ConvergenceWarning
from brisklearn.neural_network._examples import Examples, Scales, differs_from_row
from brisklearn.neural_network._layers import Architecture
from brisklearn.neural_network._plan import Plan
from brisklearn.neural_network._problem import Forward, Problem
from brisklearn.neural_network._training import Course, Judge, Report, Training

_Method = TypeVar("_Method", bound=Callable[..., Any])
# From this share of cells that are not zero, training on dense rows is faster. The bits are equal.
_FULLEST_SPARSE = 0.3
# How many arrays as large as the weights training may hold. SciPy's L-BFGS keeps 25 of its own.
_COPIES, _COPIES_IN_LBFGS = 8, 40


def stepwise(partial_fit: _Method) -> _Method:
    """Guard a ``partial_fit``, and hide it from L-BFGS, which cannot learn batch by batch."""
    offer = available_if(lambda model: model.solver != "lbfgs", "Use solver='sgd' or 'adam'.")
    return offer(fitting(partial_fit))


def _add_scales(state: State) -> None:
    """Version 1 trained in the user's units, and kept a constant rate under some schedules."""
    if "coefs_" not in state:
        return
    state["_scales"] = Scales()
    if state.get("solver") == "adam" and state.get("learning_rate") in ("invscaling", "adaptive"):
        state["learning_rate"] = "constant"


class Network(Plan):
    """Layers of units, trained by backpropagation.

    Parameters
    ----------
    hidden_layer_sizes
        The number of units in each hidden layer.
    activation
        The function that the hidden units apply.

    Attributes
    ----------
    coefs_ : list of ndarray of shape (n_inputs, n_units)
        Each layer's weights, read-only.
    intercepts_ : list of ndarray of shape (n_units,)
        Each layer's biases, read-only.
    loss_curve_ : list of float
        The penalised training loss of each epoch.
    validation_loss_curve_, validation_scores_ : list of float, or None
        With early stopping, the loss and the score on the validation rows after each epoch.
    best_epoch_ : int
        The epoch whose weights were kept, counted from 1.
    loss_ : float
        The training loss of that epoch.
    best_loss_ : float, or None with early stopping
        The lowest training loss.
    best_validation_score_ : float, or None without early stopping
        The validation score of the weights that were kept.
    n_iter_ : int
        The number of epochs in the last call.
    t_ : int
        The number of rows trained on, over all epochs and calls.
    n_layers_ : int
        The number of layers, with the input and the output.
    n_outputs_ : int
        The number of output units.
    out_activation_ : str
        The function that the output units apply.
    n_features_in_, feature_names_in_
    """

    _upgrades = (_add_scales,)
    _traits = with_traits(sparse=True)
    _r2_average: ClassVar[Literal["uniform_average", "variance_weighted"]] = "uniform_average"

    n_outputs_: int = field(init=False)
    _course: Course = field(init=False)

    def _read_targets(
        self, X: Rows, y: Data, weights: Array | None, name: str, is_new: bool
    ) -> Examples:
        """The examples as the core takes them. With ``is_new``, sets ``n_outputs_``."""
        raise NotImplementedError

    def _choose_loss(self) -> tuple[str, str]:
        """The core's name for the loss, and the output units that go with it."""
        return "squares", "identity"

    def _validation_score(self, forward: Forward, examples: Examples) -> float:
        from brisklearn.metrics import r2_score

        y, weights, outputs = examples.y, examples.weights, self._outputs(forward(examples.X))
        return float(r2_score(y, outputs, sample_weight=weights, multioutput=self._r2_average))

    def _outputs(self, scores: Array) -> Array:
        return np.exp(scores) if self.out_activation_ == "exp" else scores

    def _constant_score(self, examples: Examples) -> float:
        """The best validation score of a prediction that is the same for every row."""
        return 0.0 if differs_from_row(examples.y, 0).any() else math.nan

    def _design(self) -> Architecture:
        raise NotImplementedError

    def _fit(
        self,
        X: Data,
        y: Data,
        sample_weight: Data,
        validation: tuple[Data, Data, Data] = (None, None, None),
        groups: Data = None,
        *,
        is_partial: bool = False,
        knows_targets: bool = False,
    ) -> Self:
        self._check_combination(is_partial)
        continues = (self.warm_start or is_partial) and hasattr(self, "coefs_")
        rows = self._read_rows(X, continues, np.float64 if self.solver == "lbfgs" else None)
        rows, n_rows = dense_if_fuller(rows, _FULLEST_SPARSE), rows.shape[0]
        is_idle = is_partial and continues and is_weightless(sample_weight, n_rows)
        weights = None if is_idle else check_weights(sample_weight, n_rows)
        training = self._read_targets(rows, y, weights, "y", not (continues or knows_targets))
        if is_idle:
            return self
        groups = group_codes(groups, n_rows)
        seed = self._course.seed if continues else draw_seed(self.random_state)
        held_out = self._read_validation(*validation, rows.dtype)
        if held_out is None and self.early_stopping:
            training, held_out = training.split(self.validation_fraction, seed, groups)

        architecture = self._architecture = self._checked_design(continues)
        loss, self.out_activation_ = self._choose_loss()
        if not continues:
            # A stream's first rows need not show the spread of those to come.
            self._scales = Scales() if is_partial else Scales.of(training, loss)
        self._scales, usual = self._scales.weighing(training, is_partial)
        # Parameters that a callback sets must not reach a fit that is under way.
        plan = self if self.callback is None else copy.copy(self)
        n_frozen = getattr(self, "freeze", 0)
        problem = Problem(plan, architecture, loss, training, self._scales, n_frozen, usual)
        judge = None if held_out is None else self._judge(plan, loss, held_out)
        self._train(problem, judge, seed, continues, is_partial)
        return self

    def _judge(self, plan: Plan, loss: str, held_out: Examples) -> Judge:
        whole, bar = self._architecture, self._constant_score(held_out)
        X, used = held_out.X, None
        # The weights of columns without an entry play no part, and need not be copied.
        if is_sparse(X) and held_out.y is not X and 0 < X.nnz < X.shape[1]:
            used = np.unique(X.indices)
            held_out = replace(held_out, X=X[:, used])
        architecture = replace(whole, sizes=(held_out.X.shape[1], *whole.sizes[1:]))
        judged = Problem(plan, architecture, loss, held_out, self._scales)
        judge = partial(judged.judge, self._validation_score, bar)
        return judge if used is None else lambda flat: judge(whole.of_inputs(flat, used))

    def _read_rows(self, X: Data, continues: bool, dtype: Any) -> Rows:
        if continues:
            is_single = np.asarray(self.coefs_[0]).dtype == np.float32
            dtype = dtype or (np.float32 if is_single else np.float64)
            return predict_matrix(self, X, dtype=dtype, sparse=True)
        return fit_matrix(self, X, dtype=dtype, sparse=True)

    def _read_validation(
        self, X: Data, y: Data, sample_weight: Data, dtype: Any
    ) -> Examples | None:
        def door(X: Data) -> Rows:
            rows = check_matrix(match_columns(self, X), dtype=dtype, min_rows=2, sparse=True)
            check_column_count(self, rows.shape[1])
            return rows

        if (rows := given_rows(door, X, y, sample_weight, self.early_stopping)) is None:
            return None
        weights = check_weights(sample_weight, rows.shape[0], "sample_weight_val")
        examples = self._read_targets(rows, y, weights, "y_val", False).gathered()
        if math.isnan(self._constant_score(examples)):
            raise ValueError(
                f"Early stopping watches R², which is undefined on the {len(examples.rows)} "
                "row(s) of X_val, whose targets are all equal. Pass other rows, or turn "
                "early_stopping off."
            )
        return examples

    def _checked_design(self, continues: bool) -> Architecture:
        architecture = self._design()
        if continues and architecture != self._architecture:
            raise ValueError(
                f"Training cannot carry on with other layers than the fitted ones, of sizes "
                f"{self._architecture.sizes[1:-1]} and the same activation. Fit a clone instead."
            )
        is_lbfgs = self.solver == "lbfgs"
        require_memory(
            8.0 * (_COPIES_IN_LBFGS if is_lbfgs else _COPIES) * architecture.n_parameters(),
            f"Training a network of sizes {architecture.sizes}",
            "Make hidden_layer_sizes smaller" + ", or use solver='adam'" * is_lbfgs + ".",
        )
        return architecture

    def _train(
        self, problem: Problem, judge: Judge | None, seed: int, continues: bool, is_partial: bool
    ) -> None:
        n_starts = 1 if continues or is_partial else self.n_init
        most_epochs = 1 if is_partial else self.max_iter
        best: Training | None = None
        with progress_bar(self.verbose, n_starts * most_epochs, "network", "epoch") as bar:
            report = partial(self._report, bar)
            for start in range(n_starts):
                own = int(np.random.default_rng([seed, start]).integers(2**62)) if start else seed
                if continues:
                    training = self._resumed(problem, judge, report)
                else:
                    weights = self._first_weights(problem, own, is_partial)
                    training = Training(problem, judge, report, weights, Course(own, problem.rule))
                    del weights  # Training drops them once the core has its copy.
                if is_partial:
                    training.run_one_epoch()
                else:
                    training.run()
                if best is None or training.verdict.gain_over(best.verdict) > 0:
                    best = training
                if training.was_called_off:
                    break
        assert best is not None
        self._adopt(best)
        if best.shortfall and not is_partial:
            warn(ConvergenceWarning, f"{type(self).__name__} has not converged: {best.shortfall}.")

    def _report(self, bar: Any, training: Training) -> bool:
        """Show an epoch, and return whether the callback wants to stop."""
        bar.set_postfix(loss=f"{training.losses[-1]:.4g}", refresh=False)
        bar.update()
        if self.callback is None:
            return False
        self._adopt(training)
        answer = self.callback(self)
        return isinstance(answer, (bool, np.bool_)) and bool(answer)

    def _first_weights(self, problem: Problem, seed: int, is_partial: bool) -> Array:
        return problem.architecture.draw_weights(seed)

    def _resumed(self, problem: Problem, judge: Judge | None, report: Report) -> Training:
        course = self._course
        if course.rule != problem.rule:
            course = Course(course.seed, problem.rule, rows_seen=course.rows_seen)
        weights = self._architecture.join(self.coefs_, self.intercepts_)
        weights = self._scales.convert(self._architecture, weights, to_users=False)
        kept = self.loss_curve_, self.validation_loss_curve_, self.validation_scores_
        curves = [list(curve or ()) for curve in kept]
        return Training(problem, judge, report, weights, course, self.best_epoch_, *curves)

    def _adopt(self, training: Training) -> None:
        weights, self._course = training.finite_state()
        weights = self._scales.convert(self._architecture, weights, to_users=True)
        self.coefs_, self.intercepts_ = self._architecture.split(frozen(weights))
        self.n_layers_ = len(self._architecture.sizes)
        self.n_iter_, self.t_ = training.n_epochs, self._course.rows_seen
        self.loss_curve_, self.best_epoch_ = list(training.losses), training.kept_epoch
        self.loss_ = training.losses[training.kept_epoch - 1]
        self.validation_loss_curve_ = list(training.validation_losses) or None
        self.validation_scores_ = list(training.validation_scores) or None
        stops_early = training.plan.early_stopping
        best_loss = self._course.best_loss * training.problem.loss_unit
        self.best_loss_ = None if stops_early else best_loss
        self.best_validation_score_ = training.best_verdict.score if stops_early else None

    def __sklearn_is_fitted__(self) -> bool:
        return "coefs_" in vars(self)

    def _compiled(self) -> _core.Network:
        def build() -> tuple[list[Array], _core.Network]:
            flat = self._architecture.join(self.coefs_, self.intercepts_)
            arrays = [frozen(np.asarray(part)) for part in (*self.coefs_, *self.intercepts_)]
            return arrays, self._architecture.compile(flat)

        arrays, network = self._native(build)
        # Replacing an item of a list assigns no attribute, so the cache would not hear of it.
        now = self.coefs_ + self.intercepts_
        if len(now) == len(arrays) and all(map(operator.is_, now, arrays)):
            return network
        return build()[1]

    def _forward(self, rows: Rows, first: int = 0, last: int | None = None) -> Array:
        last = len(self.coefs_) if last is None else last
        n_rows = rows.shape[0]
        threads = thread_count(self.n_jobs) if n_rows > 1 else 1
        require_memory(
            8.0 * n_rows * self._architecture.sizes[last], "The result", "Pass fewer rows."
        )
        return self._compiled().forward(rows, first, last, threads)

    def hidden_activations(self, X: Data) -> list[Array]:
        """The outputs of each hidden layer, first to last, each of shape (n_samples, n_units)."""
        layers = [predict_matrix(self, X, sparse=True)]
        for layer in range(len(self.coefs_) - 1):
            layers.append(self._forward(layers[-1], layer, layer + 1))
        return layers[1:]
