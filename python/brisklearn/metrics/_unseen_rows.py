"""Rows that a test set might have held, and that would move a metric the most."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np

from brisklearn._input.labels import encode, is_text, read_labels
from brisklearn._input.numbers import as_floats
from brisklearn._runtime.types import Array
from brisklearn._scoring.ranges import is_of_quantities, metric_name

# Whole numbers of more values than this are taken for quantities, if the metric is the user's own.
_MOST_NUMBERED_CLASSES = 20


def unseen_rows(metric: Any, true: Array, predicted: Array) -> Iterator[tuple[Array, Array]]:
    """Pairs of a true value and a prediction, each as an array of one row."""
    labels = None if is_of_quantities(metric) else _as_labels(true)
    if labels is not None and labels.ndim == 2:
        # Of a multi-label indicator: the fullest row, with every label right or every one wrong.
        row = labels[[labels.sum(axis=1).argmax()]]
        low, high = predicted.min(), predicted.max()
        yield from ((row.astype(true.dtype), np.where(row, *e)) for e in ((low, high), (high, low)))
        return
    if labels is not None:
        codes = encode(labels)[1]
        if is_text(labels) or codes.max() < _MOST_NUMBERED_CLASSES or metric_name(metric):
            yield from _of_classes(true, predicted, codes)
            return
    with contextlib.suppress(ValueError, TypeError):
        yield from _of_numbers(as_floats(true, "y_true"), as_floats(predicted, "y_pred"))


def _as_labels(values: Array) -> Array | None:
    try:
        return read_labels(values, "y_true")
    except (ValueError, TypeError):
        return None


def _of_classes(true: Array, predicted: Array, codes: Array) -> Iterator[tuple[Array, Array]]:
    """The rarest and commonest classes, each with answers beyond those that it got."""
    _, firsts, sizes = np.unique(codes, return_index=True, return_counts=True)
    by_size = np.argsort(sizes, kind="stable")
    chosen = np.unique(np.r_[by_size[:2], by_size[-1]])
    truths = [true[[row]] for row in firsts[chosen]]
    table = predicted.reshape(len(predicted), -1)
    if table.shape[1] == 1 and _as_labels(predicted) is not None:
        answers = [predicted[[row]] for row in (predicted.argmin(), predicted.argmax())]
        if is_text(true) == is_text(predicted):  # It may not have predicted some class at all.
            answers += [truth.reshape(1, *predicted.shape[1:]) for truth in truths]
        yield from itertools.product(truths, answers)
        return
    for code, truth in zip(chosen, truths, strict=True):
        order = np.argsort(table[:, code if table.shape[1] == len(sizes) else 0], kind="stable")
        ranks = np.flatnonzero(codes[order] == code)
        # A score that ranks midway between the class's own and the end, on each side.
        for rank in (ranks[0] // 2, (ranks[-1] + len(order)) // 2):
            yield truth, predicted[order[[rank]]]


def _of_numbers(true: Array, predicted: Array) -> Iterator[tuple[Array, Array]]:
    """A row without error, and the worst on each side with its error one step further out."""
    errors = predicted - true.reshape(predicted.shape)
    yield true[:1], true[:1].reshape(errors[:1].shape)
    table = errors.reshape(len(errors), -1)
    sizes = np.sort(np.abs(table).sum(axis=1))
    tail = sizes[sizes > 0][-1 - round(len(sizes) ** 0.5) :]
    # Hill's estimate of the factor by which the next record would beat the last, up to 2.
    growth = min(2, np.exp(np.log(tail[1:] / tail[0]).mean())) if len(tail) > 1 else 2
    for row in (table.sum(axis=1).argmin(), table.sum(axis=1).argmax()):
        yield true[[row]], predicted[[row]] + (growth - 1) * errors[[row]]
