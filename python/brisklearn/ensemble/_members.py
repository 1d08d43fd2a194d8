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
    return count_rows(X.matrix if isinstance(X, CodedTable) else X)


def rows_of(X: MemberInput, rows: Array) -> MemberInput:
    return replace(X, matrix=X.matrix[rows]) if isinstance(X, CodedTable) else take_rows(X, rows)


class Plurality(ClassifierMixin):
    """A classifier whose ``_scores`` of the rows from ``_predict_input`` have a column per class.

    Attributes
    ----------
    classes_
    """

    classes_: Array

    def predict(self: Any, X: Data) -> Array:
        """The class with the most votes or the highest probability; of equals, the first."""
        X = self._predict_input(X)
        parts = [X] if len(self.classes_) <= _core.MOST_DENSE_CLASSES else self._in_parts(X)
        best = np.concatenate([self._scores(part).argmax(axis=1) for part in parts])
        labels: Array = self.classes_[best]
        return labels

    def _in_parts(self, X: MemberInput) -> Iterable[MemberInput]:
        """``X`` in parts that are short enough to hold a score for every class."""
        rows = np.arange(row_count(X))
        # Each part costs a call of every member, so parts are longer than for plain arithmetic.
        blocks = row_blocks(len(rows), math.ceil(len(self.classes_) / 4))
        return [X] if len(blocks) == 1 else (rows_of(X, rows[block]) for block in blocks)

    def _positions(self, labels: Data) -> Array:
        """Where each of a member's labels stands among the ensemble's classes."""
        labels, classes = np.asarray(labels).reshape(-1), self.classes_
        has_objects = object in (classes.dtype, labels.dtype)
        found = positions(labels, classes) if has_objects else np.searchsorted(classes, labels)
        strangers = classes.take(found, mode="clip") != labels
        if strangers.any():
            raise ValueError(
                f"An estimator gave the label {listing(labels[strangers][:1])}, which is not among "
                f"the classes of y: {listing(classes)}."
            )
        return found

    def _votes_of(self, member: Predictor, X: MemberInput) -> Array:
        """A row for each of ``X``, with 1 at the class that the member predicts and 0 elsewhere."""
        chosen = self._positions(member.predict(X))
        require_room_for_shares(len(chosen), len(self.classes_), _COPIES_IN_A_MEAN)
        votes = np.zeros((len(chosen), len(self.classes_)))
        votes[np.arange(len(chosen)), chosen] = 1
        return votes

    def _shares_of(self, member: Any, X: MemberInput) -> Array:
        """Its probabilities, with 0 for classes that it never saw; if it has none, its votes."""
        if not hasattr(member, "predict_proba"):
            return self._votes_of(member, X)
        require_room_for_shares(row_count(X), len(self.classes_), _COPIES_IN_A_MEAN)
        known = np.asarray(member.predict_proba(X), np.float64)
        if np.array_equal(member.classes_, self.classes_):
            return known
        shares = np.zeros((len(known), len(self.classes_)))
        shares[:, self._positions(member.classes_)] = known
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
