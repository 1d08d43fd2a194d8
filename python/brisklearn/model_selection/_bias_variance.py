"""How much of a model's error is systematic, and how much comes from the luck of its sample."""

from __future__ import annotations

import functools
from dataclasses import dataclass
from typing import Literal

import numpy as np

from brisklearn._input.frames import count_rows
from brisklearn._input.row_order import warn_of_other_order
from brisklearn._input.targets import check_labels, check_targets, encode_labels
from brisklearn._meta.folds import Splits
from brisklearn._meta.inner_splits import part_that_drops_groups, splitters_inside
from brisklearn._meta.routing import uses_groups
from brisklearn._meta.splitter import check_same_rows, loaded
from brisklearn._meta.workers import ParallelFits, Workers
from brisklearn._runtime.errors import ParameterError
from brisklearn._runtime.interop import traits_of
from brisklearn._runtime.seeds import draw_seed
from brisklearn._runtime.types import Array, Data, Estimator
from brisklearn._runtime.valid import Seed, TwoOrMore, Verbose, checked
from brisklearn._scoring.labelled import labelled_rows, only_labelled
from brisklearn.metrics import accuracy_score
from brisklearn.model_selection._predictions import read_labels
from brisklearn.model_selection._study import supervised_kind
from brisklearn.model_selection._trials import Task, Trial, take_block


@dataclass(frozen=True)
class BiasVariance:
    """The parts of the expected loss on the test rows: ``loss = bias + net_variance``.

    The main prediction for a row is the mean of the models' predictions, or their commonest label.

    Attributes
    ----------
    loss : float
        The mean over models and rows.
    bias : float
        The loss of the main prediction: squared bias, or its error rate. It includes the noise in
        the targets, which data alone cannot separate.
    variance : float
        The mean loss of the predictions against the main one.
    net_variance : float
        What the variance adds to the loss. For squared loss, all of it. For 0-1 loss it may be
        less, or negative, since straying from a wrong main prediction can only help.
    """

    loss: float
    bias: float
    variance: float
    net_variance: float


@checked
def bias_variance_decomposition(
    model: Estimator,
    X_train: Data,
    y_train: Data,
    X_test: Data,
    y_test: Data,
    *,
    loss: Literal["auto", "squared_error", "zero_one"] = "auto",
    n_rounds: TwoOrMore = 100,
    random_state: Seed = 0,
    n_jobs: ParallelFits = None,
    verbose: Verbose = 0,
) -> BiasVariance:
    """Fit copies of a model on bootstrap samples, and split their test loss into its parts.

    The copies of a row count as a group, for the splits inside the model that take groups.

    Parameters
    ----------
    model : classifier or regressor
        Copies of it are fitted.
    X_train, y_train : table, and array of shape (n_train,)
        The rows from which the samples are drawn.
    X_test, y_test : table, and array of shape (n_test,)
        The rows on which every copy is tested.
    loss : "auto", "squared_error" or "zero_one"
        By default the latter for a classifier and the former for a regressor.
    n_rounds : int
        How many samples are drawn.
    random_state : int, RandomState, Generator or None
        Seeds the samples.
    n_jobs, verbose
        As in `cross_validate`.

    Examples
    --------
    >>> from brisklearn.dummy import DummyRegressor
    >>> bias_variance_decomposition(DummyRegressor(), [[0], [1]], [1, 1], [[2]], [4])
    BiasVariance(loss=9.0, bias=9.0, variance=0.0, net_variance=0.0)
    """
    is_classifier = supervised_kind([model]) == "classifier"
    if loss == "zero_one" and not is_classifier:
        raise ParameterError("loss='zero_one' is for a classifier; use 'squared_error'.")
    is_zero_one = is_classifier and loss != "squared_error"
    X_train, y_train, X_test, y_test = loaded(X_train, y_train, X_test, y_test)
    n_rows = check_same_rows(X_train=X_train, y_train=y_train)
    if min(n_rows, check_same_rows(X_test=X_test, y_test=y_test)) == 0:
        raise ValueError("X_train and X_test each need at least one row.")
    warn_of_other_order(X_train, y_train=y_train)
    warn_of_other_order(X_test, y_test=y_test)
    X_test, y_test = only_labelled(labelled_rows(model, y_test), X_test, y_test)
    truth = (check_labels if is_zero_one else check_targets)(y_test, name="y_test")
    if is_classifier:
        y_train, _, codes = read_labels(model, y_train, "y_train")
    else:
        y_train, codes = check_targets(y_train, name="y_train"), None

    stream = np.random.default_rng(draw_seed(random_state))
    samples = (_draw(n_rows, codes, stream) for _ in range(n_rounds))
    splits = Splits(((rows, rows) for rows in samples), n_rounds, n_rows)
    job = functools.partial(_predict, X_test)
    workers = Workers("Bias and variance", n_jobs, verbose)
    # As a group, the copies of a row stay on one side of any split inside the model.
    copies = np.arange(n_rows) if _honours_groups(model) else None
    (rounds,) = Task(model, X_train, y_train, copies).run(job, [model], splits, workers)
    predictions = np.reshape(rounds, (n_rounds, len(truth)))
    return _zero_one(predictions, truth) if is_zero_one else _squared(predictions, truth)


def _honours_groups(model: Estimator) -> bool:
    """If not, its warnings would speak of groups that the user never gave."""
    return all(map(uses_groups, splitters_inside(model))) and part_that_drops_groups(model) is None


def _draw(n_rows: int, codes: Array | None, stream: np.random.Generator) -> Array:
    """A bootstrap sample; for a classifier, one with two classes to tell apart."""
    while True:
        rows = stream.integers(n_rows, size=n_rows)
        if codes is None or codes.max() < 1:
            return rows
        if np.count_nonzero(np.bincount(codes[rows] + 1)[1:]) > 1:
            return rows


def _predict(X_test: Data, trial: Trial) -> Array:
    if traits_of(trial.estimator).pairwise:
        X_test = take_block(X_test, np.arange(count_rows(X_test)), trial.train)
    return np.asarray(trial.fit().predict(X_test))


def _squared(predictions: Array, truth: Array) -> BiasVariance:
    errors = predictions - truth
    bias, variance = float(np.mean(errors.mean(axis=0) ** 2)), float(errors.var(axis=0).mean())
    return BiasVariance(float(np.mean(errors**2)), bias, variance, variance)


def _zero_one(predictions: Array, truth: Array) -> BiasVariance:
    classes, codes = encode_labels(predictions.ravel())
    main = classes[[np.bincount(votes).argmax() for votes in codes.reshape(predictions.shape).T]]
    # The metric also warns of test labels that never match the training ones.
    bias = 1 - float(accuracy_score(truth, main))
    loss = float(np.mean(predictions != truth))
    return BiasVariance(loss, bias, float(np.mean(predictions != main)), loss - bias)
