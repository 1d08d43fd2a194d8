"""Questioning the members of an ensemble, which may be any estimators."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np

from brisklearn import _core
from brisklearn._input.frames import count_rows, take_rows
from brisklearn._input.labels import positions
from brisklearn._numeric.design import row_blocks
from brisklearn._runtime.errors import listing
from brisklearn._runtime.types import Array, Data, Predictor
from brisklearn._trees.ensemble import SHRINK, require_room_for_shares
from brisklearn._trees.model import CodedTable
from brisklearn.base import ClassifierMixin

# ``X`` in any container that gives up rows and columns, or for our own trees a CodedTable.
MemberInput: TypeAlias = Any
_COPIES_IN_A_MEAN = 3


def row_count(X: MemberInput) -> int:
    return len(X.matrix) if isinstance(X, CodedTable) else count_rows(X)


def rows_of(X: MemberInput, rows: Array) -> MemberInput:
    return replace(X, matrix=X.matrix[rows]) if isinstance(X, CodedTable) else take_rows(X, rows)


def in_parts(X: MemberInput, n_classes: int) -> Iterable[MemberInput]:
    """``X`` in parts that are short enough to hold a score for every class."""
    rows = np.arange(row_count(X))
    # Each part costs a call of every member, so parts are longer than those for plain arithmetic.
    blocks = row_blocks(len(rows), math.ceil(n_classes / 4))
    return [X] if len(blocks) == 1 else (rows_of(X, rows[block]) for block in blocks)


class Plurality(ClassifierMixin):
    """A classifier whose ``_scores`` of the rows from ``_predict_input`` have a column per class.

    Attributes
    ----------
    classes_
    """

    def predict(self: Any, X: Data) -> Array:
        """The class with the most votes or the highest probability; of equals, the first."""
        X, n_classes = self._predict_input(X), len(self.classes_)
        parts = [X] if n_classes <= _core.MOST_DENSE_CLASSES else in_parts(X, n_classes)
        best = np.concatenate([self._scores(part).argmax(axis=1) for part in parts])
        labels: Array = self.classes_[best]
        return labels


def class_positions(labels: Data, classes: Array) -> Array:
    """Where each of a member's labels stands among the ensemble's classes."""
    labels = np.asarray(labels).reshape(-1)
    has_objects = object in (classes.dtype, labels.dtype)
    found = positions(labels, classes) if has_objects else np.searchsorted(classes, labels)
    strangers = classes.take(found, mode="clip") != labels
    if strangers.any():
        raise ValueError(
            f"A member gave the label {listing(labels[strangers][:1])}, which is not among the "
            f"classes of y: {listing(classes)}."
        )
    return found


def votes_of(member: Predictor, X: MemberInput, classes: Array) -> Array:
    """A row for each of ``X``, with 1 at the class that the member predicts and 0 elsewhere."""
    chosen = class_positions(member.predict(X), classes)
    require_room_for_shares(len(chosen), len(classes), _COPIES_IN_A_MEAN)
    votes = np.zeros((len(chosen), len(classes)))
    votes[np.arange(len(chosen)), chosen] = 1
    return votes


def shares_of(member: Any, X: MemberInput, classes: Array) -> Array:
    """The member's probabilities, with 0 for classes it never saw; if it has none, its votes."""
    if not hasattr(member, "predict_proba"):
        return votes_of(member, X, classes)
    require_room_for_shares(row_count(X), len(classes), _COPIES_IN_A_MEAN)
    known = np.asarray(member.predict_proba(X), np.float64)
    if np.array_equal(member.classes_, classes):
        return known
    shares = np.zeros((len(known), len(classes)))
    shares[:, class_positions(member.classes_, classes)] = known
    return shares


def weighted_mean(outputs: Iterable[Array], weights: Sequence[float] | Array) -> Array:
    """Summed in order and one at a time, so that memory does not grow with the members."""
    # Powers of two change no digit, and keep products and sums within range.
    factors = np.ldexp(weights, 1 - math.frexp(np.max(weights))[1])
    total: Any = 0.0
    for position, output in enumerate(outputs):
        values = np.asarray(output, np.float64)
        try:
            with np.errstate(over="raise"):
                total = total + factors[position] * values
        except FloatingPointError:
            factors = factors * SHRINK
            total = total * SHRINK + factors[position] * values
    mean: Array = total / np.sum(factors)
    return mean
