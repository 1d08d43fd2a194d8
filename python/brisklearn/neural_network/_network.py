"""What the networks share: fitting from the estimator's parameters, and passing rows through."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable
from typing import Any, Self

import numpy as np

from brisklearn import _core
from brisklearn._early_stopping import blaming_validation_rows, has_validation_rows, hold_out
from brisklearn._errors import warn
from brisklearn._estimator import forget, frozen
from brisklearn._input.features import check_column_count, fit_matrix, match_columns, predict_matrix
from brisklearn._input.numbers import check_matrix
from brisklearn._input.targets import check_weights
from brisklearn._memory import require_memory
from brisklearn._parameters import ParameterError, check_flag, check_integer, draw_seed
from brisklearn._progress import progress_bar
from brisklearn._threads import thread_count
from brisklearn._typing import Array, Data, Seed
from brisklearn.base import BaseEstimator
from brisklearn.exceptions import ConvergenceWarning
from brisklearn.neural_network._layers import (
    Architecture,
    PretrainedLayers,
    check_activation,
    check_hidden_sizes,
)
from brisklearn.neural_network._plan import Plan
from brisklearn.neural_network._problem import Examples, Problem
from brisklearn.neural_network._training import Course, History, Training


def has_steps(model: Any) -> bool:
    return bool(model.solver != "lbfgs")


class Network(BaseEstimator):
    hidden_layer_sizes: Any
    activation: str
    callback: Callable[[Any], object] | None
    random_state: Seed
    verbose: bool | int
    warm_start: bool
    n_jobs: int | None
    pretrained: PretrainedLayers | None = None
    freeze: int = 0

    n_features_in_: int
    n_outputs_: int
    coefs_: list[Array]
    intercepts_: list[Array]
    loss_curve_: list[float]
    validation_loss_curve_: list[float] | None
    validation_scores_: list[float] | None
    best_epoch_: int
    _architecture: Architecture
    _course: Course

    def _read_targets(
        self, X: Array, y: Data, weights: Array | None, name: str, is_new: bool
    ) -> Examples:
        """The examples as the core takes them. With ``is_new``, sets ``n_outputs_``."""
        raise NotImplementedError

    def _choose_loss(self) -> str:
        """The core's name for the loss; sets ``out_activation_``."""
        raise NotImplementedError

    def _validation_score(self, scores: Array, examples: Examples) -> float:
        raise NotImplementedError

    def _check_held_out(self, examples: Examples) -> None:
        """R² of equal targets would rank no epoch above the first."""
        if not np.ptp(examples.y, axis=0).any():
            raise ValueError(
                f"Early stopping watches R², which is undefined on the {len(examples.y)} held-out "
                "row(s), as their targets are all equal. Raise validation_fraction, pass other "
                "rows as X_val, or turn early_stopping off."
            )

    def _design(self) -> Architecture:
        hidden = check_hidden_sizes(self.hidden_layer_sizes)
        activations = [check_activation(self.activation)] * len(hidden)
        sizes = (self.n_features_in_, *hidden, self.n_outputs_)
        return Architecture(sizes, (*activations, "identity"))

    def _fit(
        self,
        X: Data,
        y: Data,
        sample_weight: Data,
        validation: tuple[Data, Data, Data] = (None, None, None),
        *,
        is_partial: bool = False,
        knows_targets: bool = False,
    ) -> Self:
        plan = Plan.of(self)
        if is_partial and plan.stops_early:
            raise ValueError("partial_fit does not support early_stopping=True; turn it off.")
        is_given = has_validation_rows(*validation, plan.stops_early)
        continues = (check_flag("warm_start", self.warm_start) or is_partial) and hasattr(
            self, "coefs_"
        )
        rows = self._read_rows(X, continues, np.float64 if plan.rule == "lbfgs" else None)
        weights = check_weights(sample_weight, len(rows))
        training = self._read_targets(rows, y, weights, "y", not (continues or knows_targets))
        seed = self._course.seed if continues else draw_seed(self.random_state)
        held_out = None
        if is_given:
            held_out = self._read_validation(*validation, rows.dtype)
        elif plan.stops_early:
            codes = training.y if training.y.ndim == 1 else None
            kept, left = hold_out(training.rows, codes, plan.validation_fraction, seed)
            training, held_out = training.only(kept), training.only(left)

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
        loss, threads = self._choose_loss(), thread_count(self.n_jobs)
        problem = Problem(
            architecture, loss, training, plan, self._count_frozen(architecture), threads
        )
        validate = None
        if held_out is not None:
            judge = Problem(architecture, loss, held_out.gathered(), plan, 0, threads)
            self._check_held_out(judge.examples)
            validate = functools.partial(self._validate, judge)
        self._train(problem, validate, seed, continues, is_partial)
        return self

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

    def _read_validation(self, X: Data, y: Data, sample_weight: Data, dtype: Any) -> Examples:
        with blaming_validation_rows():
            rows = check_matrix(match_columns(self, X), dtype=dtype, min_rows=2)
            check_column_count(self, rows.shape[1])
        weights = check_weights(sample_weight, len(rows), "sample_weight_val")
        return self._read_targets(rows, y, weights, "y_val", False)

    def _count_frozen(self, architecture: Architecture) -> int:
        if self.pretrained is None:
            if check_integer("freeze", self.freeze, 0):
                raise ParameterError("freeze needs pretrained layers; see transfer_network.")
            return 0
        if not isinstance(self.pretrained, PretrainedLayers):
            raise ParameterError("pretrained is set by transfer_network; otherwise leave it None.")
        self.pretrained.check_start_of(architecture)
        return check_integer("freeze", self.freeze, 0, len(self.pretrained.architecture.sizes) - 1)

    def _validate(self, judge: Problem, weights: Array) -> tuple[float, float]:
        judge.trainer.write("weights", weights)
        loss = judge.trainer.evaluate(False)
        if not np.isfinite(loss):
            raise judge.divergence()
        n_layers = len(judge.architecture.activations)
        network = judge.architecture.compile(weights)
        scores = network.forward(judge.examples.X, 0, n_layers, judge.threads)
        return loss, self._validation_score(scores, judge.examples)

    def _train(
        self, problem: Problem, validate: Any, seed: int, continues: bool, is_partial: bool
    ) -> None:
        plan = problem.plan
        n_starts = 1 if continues or is_partial else plan.n_starts
        most_epochs = 1 if is_partial else plan.most_epochs
        best, best_merit = None, -np.inf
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
                    self._resume(plan) if continues else self._begin(problem, seed, start)
                )
                weights = weights.astype(problem.examples.X.dtype, copy=False)
                training = Training(problem, weights, course, history, validate, report)
                if is_partial:
                    training.run_one_epoch()
                else:
                    training.run()
                merit = training.merit() if n_starts > 1 else 0.0
                if best is None or merit > best_merit:
                    best, best_merit = training, merit
                if training.was_called_off:
                    break
        assert best is not None
        self._adopt(best)
        if best.shortfall and not is_partial:
            warn(
                ConvergenceWarning,
                f"{type(self).__name__} has not converged: {best.shortfall}. Raise max_iter, or "
                "scale the data.",
            )

    def _begin(self, problem: Problem, seed: int, start: int) -> tuple[Array, Course, History]:
        if start > 0:
            seed = int(np.random.default_rng([seed, start]).integers(2**62))
        weights = problem.architecture.draw_weights(seed)
        if self.pretrained is not None:
            weights[: len(self.pretrained.weights)] = self.pretrained.weights
        return weights, Course(seed, problem.plan.rule), History([], [], [])

    def _resume(self, plan: Plan) -> tuple[Array, Course, History]:
        course = self._course
        if course.rule != plan.rule:
            course = Course(course.seed, plan.rule, rows_seen=course.rows_seen)
        history = History(
            list(self.loss_curve_),
            list(self.validation_loss_curve_ or ()),
            list(self.validation_scores_ or ()),
            self.best_epoch_,
        )
        return self._architecture.join(self.coefs_, self.intercepts_), course, history

    def _adopt(self, training: Training) -> None:
        weights, self._course = training.finite_state()
        history = training.history
        self._architecture = training.problem.architecture
        self.coefs_, self.intercepts_ = self._architecture.split(frozen(weights))
        self.n_layers_ = len(self._architecture.sizes)
        self.n_iter_, self.t_ = training.n_epochs, self._course.rows_seen
        self.loss_curve_, self.best_epoch_ = list(history.losses), history.kept_epoch
        self.loss_ = history.losses[history.kept_epoch - 1]
        self.validation_loss_curve_ = list(history.validation_losses) or None
        self.validation_scores_ = list(history.validation_scores) or None
        stops_early = training.plan.stops_early
        self.best_loss_ = None if stops_early else self._course.best_loss
        self.best_validation_score_ = training.best_score if stops_early else None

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
