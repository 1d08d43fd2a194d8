"""What the networks share: fitting from the estimator's parameters, and passing rows through."""

from __future__ import annotations

import copy
import math
import operator
from dataclasses import field
from typing import Any, Self, cast

import numpy as np

from brisklearn import _core
from brisklearn._input.features import check_column_count, fit_matrix, match_columns, predict_matrix
from brisklearn._input.groups import group_codes
from brisklearn._input.numbers import as_array, check_matrix
from brisklearn._input.targets import check_weights
from brisklearn._meta.early_stopping import given_rows
from brisklearn._runtime.errors import ParameterError, warn
from brisklearn._runtime.fitted import forget, frozen
from brisklearn._runtime.memory import require_memory
from brisklearn._runtime.progress import progress_bar
from brisklearn._runtime.seeds import draw_seed
from brisklearn._runtime.stored import State
from brisklearn._runtime.threads import thread_count
from brisklearn._runtime.types import Array, Data
from brisklearn._runtime.valid import check_integer
from brisklearn.exceptions import ConvergenceWarning
from brisklearn.neural_network._layers import Architecture, PretrainedLayers
from brisklearn.neural_network._plan import Plan, check_combination
from brisklearn.neural_network._problem import Examples, Problem
from brisklearn.neural_network._scales import Scales, first_biases
from brisklearn.neural_network._training import Course, History, Training
from brisklearn.neural_network._validation import Judge, Verdict, are_all_equal, split

# The output units that go with each of the core's losses.
_OUTPUT_UNITS = {
    "softmax_entropy": "softmax",
    "sigmoid_entropy": "logistic",
    "sigmoid_squares": "logistic",
    "squares": "identity",
    "poisson": "exp",
}


def has_steps(model: Plan) -> bool:
    return model.solver != "lbfgs"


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
    # Parameters of the perceptrons alone.
    pretrained = cast(PretrainedLayers | None, None)
    freeze = 0

    n_outputs_: int = field(init=False)
    coefs_: list[Array] = field(init=False)
    intercepts_: list[Array] = field(init=False)
    loss_curve_: list[float] = field(init=False)
    validation_loss_curve_: list[float] | None = field(init=False)
    validation_scores_: list[float] | None = field(init=False)
    best_epoch_: int = field(init=False)
    _architecture: Architecture = field(init=False)
    _course: Course = field(init=False)

    def _read_targets(
        self, X: Array, y: Data, weights: Array | None, name: str, is_new: bool
    ) -> Examples:
        """The examples as the core takes them. With ``is_new``, sets ``n_outputs_``."""
        raise NotImplementedError

    def _choose_loss(self) -> str:
        """The core's name for the loss."""
        return "squares"

    def _validation_score(self, scores: Array, examples: Examples) -> float:
        raise NotImplementedError

    def _constant_score(self, examples: Examples) -> float:
        """The best validation score of a prediction that is the same for every row."""
        return math.nan if are_all_equal(examples.y) else 0.0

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
        check_combination(self, is_partial)
        self._check_freeze()
        continues = (self.warm_start or is_partial) and hasattr(self, "coefs_")
        rows = self._read_rows(X, continues, np.float64 if self.solver == "lbfgs" else None)
        is_idle = is_partial and continues and _is_weightless(sample_weight, len(rows))
        weights = None if is_idle else check_weights(sample_weight, len(rows))
        training = self._read_targets(rows, y, weights, "y", not (continues or knows_targets))
        if is_idle:
            return self
        group_of_row = group_codes(groups, len(rows))
        seed = self._course.seed if continues else draw_seed(self.random_state)
        held_out = self._read_validation(*validation, rows.dtype)
        if held_out is None and self.early_stopping:
            training, held_out = split(training, self.validation_fraction, seed, group_of_row)

        architecture, loss = self._checked_design(continues), self._choose_loss()
        self.out_activation_ = _OUTPUT_UNITS[loss]
        if not continues:
            # A stream's first rows need not show the spread of those to come.
            self._scales = Scales() if is_partial else Scales.of(training, loss)
        self._scales, usual = self._scales.weighing(training, is_partial)
        # Parameters that a callback sets must not reach a fit that is under way.
        plan = self if self.callback is None else copy.copy(self)
        problem = Problem(plan, architecture, loss, training, self._scales, self.freeze, usual)
        judge = None
        if held_out is not None:
            judged = Problem(plan, architecture, loss, held_out, self._scales)
            judge = Judge(judged, self._validation_score, self._constant_score(held_out))
        self._train(problem, judge, seed, continues, is_partial)
        return self

    def _check_freeze(self) -> None:
        if self.pretrained is not None:
            check_integer("freeze", self.freeze, 0, len(self.pretrained.architecture.activations))
        elif self.freeze:
            raise ParameterError("freeze needs pretrained layers; see transfer_network.")

    def _read_rows(self, X: Data, continues: bool, dtype: Any) -> Array:
        if continues:
            is_single = np.asarray(self.coefs_[0]).dtype == np.float32
            return predict_matrix(self, X, dtype=dtype or (np.float32 if is_single else np.float64))
        labels = getattr(self.pretrained, "column_labels", None)
        if labels is None:
            return fit_matrix(self, X, dtype=dtype)
        # The columns are those of the pretrained layers, even if X does not name them.
        forget(self, "feature_names_in_", "_column_numbers")
        setattr(self, "feature_names_in_" if labels.dtype == object else "_column_numbers", labels)
        rows = check_matrix(match_columns(self, X), dtype=dtype, n_jobs=self.n_jobs)
        self.n_features_in_ = rows.shape[1]
        return rows

    def _read_validation(
        self, X: Data, y: Data, sample_weight: Data, dtype: Any
    ) -> Examples | None:
        def door(X: Data) -> Array:
            rows = check_matrix(match_columns(self, X), dtype=dtype, min_rows=2)
            check_column_count(self, rows.shape[1])
            return rows

        if (rows := given_rows(door, X, y, sample_weight, self.early_stopping)) is None:
            return None
        weights = check_weights(sample_weight, len(rows), "sample_weight_val")
        examples = self._read_targets(rows, y, weights, "y_val", False).gathered()
        if math.isnan(self._constant_score(examples)):
            raise ValueError(
                f"Early stopping watches R², which is undefined on the {len(examples.y)} row(s) of "
                "X_val, whose targets are all equal. Pass other rows, or turn early_stopping off."
            )
        return examples

    def _checked_design(self, continues: bool) -> Architecture:
        architecture = self._design()
        if continues and architecture != self._architecture:
            raise ValueError(
                f"Training cannot carry on with other layers than the fitted ones, of sizes "
                f"{self._architecture.sizes[1:-1]} and the same activation. Fit a clone instead."
            )
        require_memory(
            8.0 * 8 * architecture.n_parameters(),
            f"Training a network of sizes {architecture.sizes}",
            "Make hidden_layer_sizes smaller.",
        )
        if self.pretrained is not None:
            self.pretrained.check_start_of(architecture)
        return architecture

    def _train(
        self, problem: Problem, judge: Judge | None, seed: int, continues: bool, is_partial: bool
    ) -> None:
        n_starts = 1 if continues or is_partial else self.n_init
        most_epochs = 1 if is_partial else self.max_iter
        best, best_verdict = None, Verdict()
        with progress_bar(self.verbose, n_starts * most_epochs, "network", "epoch") as bar:

            def report(training: Training) -> bool:
                bar.set_postfix(loss=f"{training.history.losses[-1]:.4g}", refresh=False)
                bar.update()
                if self.callback is None:
                    return False
                self._adopt(training)
                answer = self.callback(self)
                return isinstance(answer, (bool, np.bool_)) and bool(answer)

            for start in range(n_starts):
                weights, course, history = (
                    self._resume(problem.rule)
                    if continues
                    else self._begin(problem, seed, start, is_partial)
                )
                weights = weights.astype(problem.examples.X.dtype, copy=False)
                training = Training(problem, weights, course, history, judge, report)
                if is_partial:
                    training.run_one_epoch()
                else:
                    training.run()
                verdict = training.verdict() if n_starts > 1 else best_verdict
                if best is None or verdict.gain_over(best_verdict) > 0:
                    best, best_verdict = training, verdict
                if training.was_called_off:
                    break
        assert best is not None
        self._adopt(best)
        if best.shortfall and not is_partial:
            warn(ConvergenceWarning, f"{type(self).__name__} has not converged: {best.shortfall}.")

    def _begin(
        self, problem: Problem, seed: int, start: int, is_partial: bool
    ) -> tuple[Array, Course, History]:
        if start > 0:
            seed = int(np.random.default_rng([seed, start]).integers(2**62))
        weights = problem.architecture.draw_weights(seed)
        if not is_partial:
            weights[-self.n_outputs_ :] += first_biases(problem.examples, problem.loss)
        if self.pretrained is not None:
            weights[: len(self.pretrained.weights)] = self.pretrained.weights
        return weights, Course(seed, problem.rule), History()

    def _resume(self, rule: str) -> tuple[Array, Course, History]:
        course = self._course
        if course.rule != rule:
            course = Course(course.seed, rule, rows_seen=course.rows_seen)
        history = History(
            list(self.loss_curve_),
            list(self.validation_loss_curve_ or ()),
            list(self.validation_scores_ or ()),
            self.best_epoch_,
        )
        weights = self._architecture.join(self.coefs_, self.intercepts_)
        return self._scales.convert(self._architecture, weights, to_users=False), course, history

    def _adopt(self, training: Training) -> None:
        weights, self._course = training.finite_state()
        history = training.history
        self._architecture = training.problem.architecture
        weights = self._scales.convert(self._architecture, weights, to_users=True)
        self.coefs_, self.intercepts_ = self._architecture.split(frozen(weights))
        self.n_layers_ = len(self._architecture.sizes)
        self.n_iter_, self.t_ = training.n_epochs, self._course.rows_seen
        self.loss_curve_, self.best_epoch_ = list(history.losses), history.kept_epoch
        self.loss_ = history.losses[history.kept_epoch - 1]
        self.validation_loss_curve_ = list(history.validation_losses) or None
        self.validation_scores_ = list(history.validation_scores) or None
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

    def _forward(self, rows: Array, first: int = 0, last: int | None = None) -> Array:
        last = len(self.coefs_) if last is None else last
        threads = thread_count(self.n_jobs) if len(rows) > 1 else 1
        require_memory(
            8.0 * len(rows) * self._architecture.sizes[last], "The result", "Pass fewer rows."
        )
        return self._compiled().forward(rows, first, last, threads)

    def hidden_activations(self, X: Data) -> list[Array]:
        """The outputs of each hidden layer, first to last, each of shape (n_samples, n_units)."""
        layers = [predict_matrix(self, X)]
        for layer in range(len(self.coefs_) - 1):
            layers.append(self._forward(layers[-1], layer, layer + 1))
        return layers[1:]


def _is_weightless(sample_weight: Data, n_rows: int) -> bool:
    if sample_weight is None:
        return False
    weights = as_array(sample_weight, "sample_weight")
    return weights.shape in ((), (n_rows,)) and bool((weights == 0).all())
