"""Feeding and questioning the members of an ensemble, which may be any estimators."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any, TypeAlias

import numpy as np

from brisklearn import _core
from brisklearn._input.frames import count_rows, take_rows
from brisklearn._input.labels import positions
from brisklearn._input.targets import labels_judged
from brisklearn._meta.routing import fit_weighted, uses_groups
from brisklearn._numeric.design import row_blocks
from brisklearn._runtime.errors import ParameterError, listing
from brisklearn._runtime.interop import traits_of
from brisklearn._runtime.types import Array, Data, Predictor
from brisklearn._trees.ensemble import SHRINK, require_room_for_shares
from brisklearn._trees.model import CodedTable
from brisklearn.base import BaseEstimator, is_classifier
from brisklearn.dummy import DummyClassifier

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


def best_by_blocks(
    scores_of: Callable[[MemberInput], Array], X: MemberInput, n_classes: int
) -> Array:
    """``scores_of(X).argmax(axis=1)``, without holding all the scores."""
    if n_classes <= _core.MOST_DENSE_CLASSES:
        best: Array = scores_of(X).argmax(axis=1)
        return best
    return np.concatenate([scores_of(part).argmax(axis=1) for part in in_parts(X, n_classes)])


def refuse_pairwise(member: Predictor) -> None:
    if traits_of(member).pairwise:
        raise ParameterError(
            "estimator takes precomputed distances, from which rows cannot be drawn. "
            "Give it a metric, and pass the features."
        )


def fit_member(
    member: Predictor, X: MemberInput, y: Array, weights: Array | None, groups: Array | None
) -> Predictor:
    with labels_judged():
        return fit_weighted(member, X, y, weights, groups=groups)


@dataclass(frozen=True)
class TrainingSet:
    """All the rows, from which each member gets a draw that may lack a class or repeat a row."""

    X: MemberInput
    y: Array
    groups: Array | None

    def fit_on_rows(self, member: Predictor, rows: Array, weights: Array | None) -> Predictor:
        """The member fitted on some rows, with a weight for each of those if any."""
        if is_classifier(member):
            member = self.suited(member, rows if weights is None else rows[weights > 0])
        groups = None if self.groups is None else self.groups[rows]
        try:
            return fit_member(member, rows_of(self.X, rows), self.y[rows], weights, groups)
        except ValueError as error:
            if "at row" in str(error):
                error.add_note("That row number counts within the rows drawn for one member.")
            raise

    def fit_on_copies(self, member: Predictor, counts: Array) -> Predictor:
        """The member fitted on so many copies of each row, which no split inside it may part."""
        rows = np.arange(len(counts))
        copies = np.flatnonzero(counts) if _splits_blindly(member) else np.repeat(rows, counts)
        is_repeated = len(copies) > np.count_nonzero(counts)
        groups = rows if self.groups is None and is_repeated else self.groups
        return replace(self, groups=groups).fit_on_rows(member, copies, None)

    def suited(self, member: Predictor, rows: Array) -> Predictor:
        """The classifier, or what takes its place, for rows that may lack some classes."""
        X, y, drawn = self.X, self.y, self.y[rows]
        # Many classifiers refuse a single class, and all the others would predict it.
        if not isinstance(X, CodedTable) and (drawn == drawn[0]).all() and (y != drawn[0]).any():
            return DummyClassifier()
        for key, by_label in member.get_params().items():
            if key.rpartition("__")[2] == "class_weight" and isinstance(by_label, Mapping):
                present = set(drawn.tolist())
                if absent := set(y.tolist()) - present:
                    kept = {label: by_label[label] for label in by_label if label not in absent}
                    has_weight = any(kept.get(label, 1) for label in present)
                    member.set_params(**{key: kept if has_weight else None})
        return member


def _splits_blindly(member: Predictor) -> bool:
    """Whether some ``cv`` in it takes no notice of groups."""
    parameters = member.get_params()
    for key, cv in parameters.items():
        owner, _, name = key.rpartition("__")
        if name == "cv" and not uses_groups(cv):
            is_ours = isinstance(parameters.get(owner, member), BaseEstimator)
            if not (is_ours and (cv is None or isinstance(cv, Integral))):
                return True
    return False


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
