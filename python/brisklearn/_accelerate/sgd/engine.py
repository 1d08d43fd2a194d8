"""Our loop in the place of scikit-learn's, with its random draws and its bookkeeping."""

from types import SimpleNamespace
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.linear_model import _base as their_base
from sklearn.utils import check_random_state

from brisklearn import _core
from brisklearn._accelerate.borrowing import original
from brisklearn._accelerate.fallback import Final
from brisklearn._numeric.stochastic import INTERCEPT, INTERCEPT_TOTAL, N_BOOKS, plan_of
from brisklearn._runtime.threads import thread_count
from brisklearn._runtime.types import Array

_SEEDS = np.iinfo(np.int32).max


def _descend(
    model: Any,
    X: Any,
    y: Array,
    sample_weight: Array,
    held_out: Array,
    max_iter: int,
    factors: Any,
    seeds: list[int],
) -> tuple[Array, Array, Array]:
    """Trains the model's arrays of weights in place. Returns them, the books and the epochs."""
    count = len(seeds)
    plan = plan_of(
        model,
        model.loss,
        model.learning_rate,
        max_iter,
        epsilon=model.epsilon,
        power_t=model.power_t,
        first_step=model.t_,
        average_from=float(model.average),
        mimics=True,
    )
    if sparse.issparse(X):
        damping = their_base.SPARSE_INTERCEPT_DECAY
        plan = plan._replace(intercept_share=plan.intercept_share * damping)
    else:
        X = np.require(X, requirements=["C", "A"])
    books, means = np.zeros((count, N_BOOKS)), None
    if model.average:
        weights, books[:, INTERCEPT] = model._standard_coef, model._standard_intercept
        means = model._average_coef.reshape(count, -1)
        books[:, INTERCEPT_TOTAL] = model._average_intercept
    else:
        weights, books[:, INTERCEPT] = model.coef_, model.intercept_
    weights = weights.ravel() if count == 1 else weights
    epochs = _core.descend_by_rows(
        X,
        y,
        None if (sample_weight == 1).all() else sample_weight.astype(np.float64, copy=False),
        held_out.view(np.uint8) if model.early_stopping else None,
        plan,
        np.asarray(factors, np.float64),
        np.array(seeds, np.uint64),
        None,
        weights.reshape(count, -1),
        means,
        books,
        thread_count(getattr(model, "n_jobs", None)),
        None,
    )
    if (epochs < 0).any():
        # The weights are spoilt, so scikit-learn cannot start afresh. Programs match its words.
        message = (
            f"Floating-point under-/overflow occurred at epoch #{-epochs[epochs < 0][0]}. "
            "Scaling input data with StandardScaler or MinMaxScaler might help."
        )
        raise Final(ValueError(message))
    return weights, books, epochs


def _codes(model: Any, y: Array) -> Array:
    """scikit-learn has made sure that each label is among the classes."""
    classes = model.classes_
    if len(classes) == 2:
        return np.asarray(y == classes[1], np.int32)
    return np.searchsorted(classes, y).astype(np.int32)


def fit_binary(
    model: Any,
    X: Any,
    y: Array,
    alpha: float,
    sample_weight: Array,
    learning_rate: str,
    max_iter: int,
) -> None:
    def train(*_: Any, random_state: Any) -> tuple[Array, float, int]:
        codes, stream = _codes(model, y), check_random_state(random_state)
        stream.randint(1, _SEEDS)  # scikit-learn draws this for its data set, and never uses it.
        held_out = model._make_validation_split(codes, sample_mask=sample_weight > 0)
        factors, seeds = model._expanded_class_weight, [stream.randint(_SEEDS)]
        weights, books, epochs = _descend(
            model, X, codes, sample_weight, held_out, max_iter, factors, seeds
        )
        if model.average:
            model._average_intercept[0] = books[0, INTERCEPT_TOTAL]
        return weights, float(books[0, INTERCEPT]), int(epochs[0])

    body = original(type(model)._fit_binary, fit_binary=train)
    body(model, X, y, alpha, sample_weight, learning_rate, max_iter)


def fit_multiclass(
    model: Any,
    X: Any,
    y: Array,
    alpha: float,
    learning_rate: str,
    sample_weight: Array,
    max_iter: int,
) -> None:
    def train(calls: Any) -> list[tuple[None, float, int]]:
        calls, stream, seeds = list(calls), np.random.RandomState(0), []
        for call in calls:
            stream.seed(call.random_state)
            stream.randint(1, _SEEDS)
            seeds.append(stream.randint(_SEEDS))
        factors = np.column_stack([np.ones(len(calls)), model._expanded_class_weight])
        held_out = calls[0].validation_mask
        _, books, epochs = _descend(
            model, X, _codes(model, y), sample_weight, held_out, max_iter, factors, seeds
        )
        if model.average:
            model._average_intercept[:] = books[:, INTERCEPT_TOTAL]
        return [(None, *each) for each in zip(books[:, INTERCEPT], epochs.tolist(), strict=True)]

    body = original(
        type(model)._fit_multiclass,
        Parallel=lambda **_: train,
        delayed=lambda _: lambda *_, **keywords: SimpleNamespace(**keywords),
    )
    body(model, X, y, alpha, learning_rate, sample_weight, max_iter)


def fit_regressor(
    model: Any,
    X: Any,
    y: Array,
    alpha: float,
    loss: str,
    learning_rate: str,
    sample_weight: Array,
    max_iter: int,
) -> None:
    def skip_data_set(*_: Any, random_state: Any) -> tuple[None, None]:
        random_state.randint(1, _SEEDS)
        return None, None

    def train(*arguments: Any) -> tuple[Array, float, Array | None, float, int]:
        means, held_out, seed = arguments[2], arguments[9], arguments[18]
        targets = np.require(y, np.float64, ["C", "A"])
        weights, books, epochs = _descend(
            model, X, targets, sample_weight, held_out, max_iter, [1, 1], [seed]
        )
        return weights, books[0, INTERCEPT], means, books[0, INTERCEPT_TOTAL], int(epochs[0])

    body = original(
        type(model)._fit_regressor,
        make_dataset=skip_data_set,
        _get_plain_sgd_function=lambda input_dtype: train,
    )
    body(model, X, y, alpha, loss, learning_rate, sample_weight, max_iter)
