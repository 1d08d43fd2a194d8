"""What ensembles of arbitrary estimators share: checking, feeding and questioning their members."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np

from brisklearn import _core
from brisklearn._input.features import check_column_count, match_columns, record_any_columns
from brisklearn._input.frames import as_frame, count_rows, is_sparse, read_frame, take_rows
from brisklearn._input.numbers import as_cells
from brisklearn._input.table import fit_table
from brisklearn._input.targets import labels_judged
from brisklearn._meta.routing import fit_weighted, uses_groups
from brisklearn._runtime.checks import ParameterError
from brisklearn._runtime.errors import listing
from brisklearn._runtime.fitted import check_fitted
from brisklearn._runtime.interop import traits_of
from brisklearn._runtime.stored import State
from brisklearn._runtime.traits import Traits
from brisklearn._runtime.types import Array, Data, Estimator
from brisklearn._trees.model import CodedTable
from brisklearn._trees.shares import require_room_for_shares
from brisklearn.base import BaseEstimator, clone, is_classifier
from brisklearn.dummy import DummyClassifier
from brisklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

_CELLS_AT_ONCE = 1 << 20
_COPIES_IN_A_MEAN = 3


def _name_the_reader(state: State) -> None:
    if state.pop("_shares_coding", False):
        state["_reader"] = state["estimators_"][0]


class Committee(BaseEstimator):
    """An ensemble that leaves the cells of ``X`` for its members to judge."""

    estimators_: list[Estimator]
    # If the members are our own trees: the one that codes a table once for all of them.
    _reader: Estimator = None

    _upgrades = (_name_the_reader,)

    def _templates(self) -> list[Estimator]:
        raise NotImplementedError

    def _traits(self) -> Traits:
        members = [traits_of(member) for member in self._templates()]
        shared: dict[str, Any] = {
            name: all(getattr(member, name) for member in members)
            for name in ("allow_nan", "sparse", "text", "multi_class")
        }
        pairwise = any(member.pairwise for member in members)
        return replace(super()._traits(), pairwise=pairwise, **shared)

    def _check_member(self, member: Estimator, name: str = "estimator") -> Estimator:
        from brisklearn.model_selection._trials import check_estimator_argument

        check_estimator_argument(member, name)
        kind = self._traits().kind
        if traits_of(member).kind not in (kind, None) or not hasattr(member, "predict"):
            raise ParameterError(f"{name} must be a {kind}, got {member!r:.60}.")
        return member

    def _fit_input(self, X: Data, only_member: Estimator = None) -> Data:
        """Record the columns, and return what the members are fitted on."""
        is_tree = type(only_member) in (DecisionTreeClassifier, DecisionTreeRegressor)
        X = _sliceable(X, reads_dicts=is_tree)
        record_any_columns(self, X)
        self._reader = None
        if not is_tree:
            return X
        reader = self._reader = clone(only_member)
        return CodedTable(reader._learn_columns(fit_table(reader, X)), reader._column_state())

    def _predict_input(self, X: Data) -> Data:
        check_fitted(self)
        X = _sliceable(X, reads_dicts="feature_names_in_" in vars(self))
        X = match_columns(self, X, expects_names=self._reader is None)
        if hasattr(self, "n_features_in_") and len(getattr(X, "shape", ())) == 2:
            check_column_count(self, X.shape[1])
        if self._reader is None:
            return X
        return CodedTable(self._reader._coded(X), self._reader._column_state())


def _sliceable(X: Data, *, reads_dicts: bool) -> Data:
    """``X`` in a container that gives up rows and columns, and keeps any names.

    A list of texts stays as it is, and so may one of dicts, which a member may want to vectorise.
    """
    is_flat_list = isinstance(X, (list, tuple)) and len(X) > 0 and isinstance(X[0], (str, dict))
    is_read = (reads_dicts or not is_flat_list) and not hasattr(type(X), "columns")
    if is_read and (frame := read_frame(X)) is not None:
        X = frame.to_native()
    if count_rows(X) == 0:
        raise ValueError("X is empty; it needs at least one row.")
    if is_sparse(X):
        return X.tocsr()
    is_series = len(getattr(X, "shape", ())) == 1
    return X if is_flat_list or is_series or as_frame(X) is not None else as_cells(X, "X")


def row_count(X: Data) -> int:
    return len(X.matrix) if isinstance(X, CodedTable) else count_rows(X)


def rows_of(X: Data, rows: Array) -> Data:
    return replace(X, matrix=X.matrix[rows]) if isinstance(X, CodedTable) else take_rows(X, rows)


def row_blocks(X: Data, n_classes: int) -> Iterator[Data]:
    """``X`` in parts that are short enough to hold a score for every class."""
    n_rows, step = row_count(X), max(1, _CELLS_AT_ONCE // n_classes)
    if n_rows <= step:
        yield X
        return
    for start in range(0, n_rows, step):
        yield rows_of(X, np.arange(start, min(start + step, n_rows)))


def best_by_blocks(scores_of: Callable[[Data], Array], X: Data, n_classes: int) -> Array:
    """``scores_of(X).argmax(axis=1)``, without holding all the scores."""
    if n_classes <= _core.MOST_DENSE_CLASSES:
        best: Array = scores_of(X).argmax(axis=1)
        return best
    return np.concatenate([scores_of(part).argmax(axis=1) for part in row_blocks(X, n_classes)])


def refuse_pairwise(member: Estimator) -> None:
    if traits_of(member).pairwise:
        raise ParameterError(
            "estimator takes precomputed distances, from which rows cannot be drawn. "
            "Give it a metric, and pass the features."
        )


def fit_member(
    member: Estimator, X: Data, y: Array, weights: Array | None, groups: Array | None
) -> Estimator:
    with labels_judged():
        return fit_weighted(member, X, y, weights, groups=groups)


def fit_on_rows(
    member: Estimator, X: Data, y: Array, rows: Array, weights: Array | None, groups: Array | None
) -> Estimator:
    """The member fitted on some rows, with a weight for each of those if any."""
    if is_classifier(member):
        member = suited_to_draw(member, X, y, y[rows if weights is None else rows[weights > 0]])
    try:
        drawn_groups = None if groups is None else groups[rows]
        return fit_member(member, rows_of(X, rows), y[rows], weights, drawn_groups)
    except ValueError as error:
        if "at row" in str(error):
            error.add_note("That row number counts within the rows drawn for one member.")
        raise


def fit_on_copies(
    member: Estimator, X: Data, y: Array, counts: Array, groups: Array | None
) -> Estimator:
    """The member fitted on so many copies of each row, which no split inside it may part."""
    rows = np.arange(len(counts))
    copies = np.flatnonzero(counts) if _splits_blindly(member) else np.repeat(rows, counts)
    is_repeated = len(copies) > np.count_nonzero(counts)
    return fit_on_rows(
        member, X, y, copies, None, rows if groups is None and is_repeated else groups
    )


def _splits_blindly(member: Estimator) -> bool:
    """Whether some ``cv`` in it takes no notice of groups."""
    parameters = member.get_params()
    for key, cv in parameters.items():
        owner, _, name = key.rpartition("__")
        if name == "cv" and not uses_groups(cv):
            is_ours = isinstance(parameters.get(owner, member), BaseEstimator)
            if not (is_ours and (cv is None or isinstance(cv, Integral))):
                return True
    return False


def suited_to_draw(member: Estimator, X: Data, y: Array, drawn: Array) -> Estimator:
    """The classifier, or what takes its place, for ``drawn`` labels that may lack some classes."""
    # Many classifiers refuse a single class, and all the others would predict it.
    if not isinstance(X, CodedTable) and (drawn == drawn[0]).all() and (y != drawn[0]).any():
        return DummyClassifier()
    for key, by_label in member.get_params().items():
        if key.rpartition("__")[2] == "class_weight" and isinstance(by_label, Mapping):
            present = set(drawn.tolist())
            if absent := set(y.tolist()) - present:
                kept = {label: weight for label, weight in by_label.items() if label not in absent}
                has_weight = any(kept.get(label, 1) for label in present)
                member.set_params(**{key: kept if has_weight else None})
    return member


def class_positions(labels: Data, classes: Array) -> Array:
    """Where each of a member's labels stands among the ensemble's classes."""
    labels = np.asarray(labels).reshape(-1)
    found: Any
    if classes.dtype == object or labels.dtype == object:
        from brisklearn._input.labels import positions

        found = positions(labels, classes)
    else:
        found = np.searchsorted(classes, labels)
    strangers = classes.take(found, mode="clip") != labels
    if strangers.any():
        raise ValueError(
            f"A member gave the label {listing(labels[strangers][:1])}, which is not among the "
            f"classes of y: {listing(classes)}."
        )
    return np.asarray(found)


def votes_of(member: Estimator, X: Data, classes: Array) -> Array:
    """A row for each of ``X``, with 1 at the class that the member predicts and 0 elsewhere."""
    chosen = class_positions(member.predict(X), classes)
    require_room_for_shares(len(chosen), len(classes), _COPIES_IN_A_MEAN)
    votes = np.zeros((len(chosen), len(classes)))
    votes[np.arange(len(chosen)), chosen] = 1
    return votes


def shares_of(member: Estimator, X: Data, classes: Array) -> Array:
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


def weighted_mean(outputs: Iterable[Data], weights: Sequence[float] | Array) -> Array:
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
            factors = factors * 2.0**-40
            total = total * 2.0**-40 + factors[position] * values
    mean: Array = total / np.sum(factors)
    return mean
