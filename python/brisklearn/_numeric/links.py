"""From scores to probabilities, without overflow.

The classes lie along the last axis; but from ``softmax_and_losses`` on, which serve Newton's
method, along the first.
"""

import numpy as np

from brisklearn._runtime.types import Array


def sigmoid(scores: Array) -> Array:
    with np.errstate(over="ignore"):
        probabilities: Array = 1 / (1 + np.exp(-scores))
    return probabilities


def log_sigmoid(scores: Array) -> Array:
    return np.minimum(scores, 0) - np.log1p(np.exp(-np.abs(scores)))


def softmax(scores: Array, out: Array | None = None) -> Array:
    # On short rows, this takes half as long as max.
    largest = np.maximum.reduceat(scores.ravel(), np.arange(0, scores.size, scores.shape[-1]))
    powers: Array = np.subtract(scores, largest.reshape(*scores.shape[:-1], 1), out=out)
    np.exp(powers, out=powers)
    powers /= np.add.reduce(powers, axis=-1, keepdims=True)
    return powers


def log_softmax_and_sum(scores: Array) -> tuple[Array, Array]:
    """The log-softmax, and the log-sum-exp with an axis of length one for the classes."""
    largest = scores.max(axis=-1, keepdims=True)
    shifted = scores - largest
    log_sums = np.log(np.exp(shifted).sum(axis=-1, keepdims=True))
    shifted -= log_sums
    return shifted, largest + log_sums


def class_probabilities(scores: Array, *, may_overwrite: bool = False) -> Array:
    """From a column of scores for each class or, with two classes, only that of the second."""
    if scores.shape[1] == 1:
        return sigmoid(np.concatenate([-scores, scores], axis=1))
    return softmax(scores, scores if may_overwrite else None)


def class_log_probabilities(scores: Array) -> Array:
    """The logarithms of ``class_probabilities``, which stay finite where those round to 0."""
    if scores.shape[1] == 1:
        return log_sigmoid(np.concatenate([-scores, scores], axis=1))
    return log_softmax_and_sum(scores)[0]


def softmax_and_losses(scores: Array, own: tuple[Array, Array]) -> tuple[Array, Array]:
    """The softmax, and minus its logarithms at ``own``.

    Those keep their digits even where a probability rounds to 1.
    """
    relative = scores - scores.max(axis=0)
    losses = -relative[own]
    powers = np.exp(relative, out=relative)
    is_top = powers == 1
    rest = (powers * ~is_top).sum(axis=0) + (is_top.sum(axis=0) - 1)
    powers /= 1 + rest
    return powers, losses + np.log1p(rest)


def complements(probabilities: Array) -> Array:
    """1 - p, with all its digits where p is near 1."""
    is_large = probabilities > 0.75
    return np.where(is_large, (probabilities * ~is_large).sum(axis=0), 1 - probabilities)


def log_changes(probabilities: Array, changes: Array) -> Array:
    """By how much small changes of the scores move the logarithms of the probabilities."""
    relative: Array = changes - np.take_along_axis(changes, probabilities.argmax(axis=0)[None], 0)
    relative -= np.einsum("ij,ij->j", probabilities, relative)
    return relative
