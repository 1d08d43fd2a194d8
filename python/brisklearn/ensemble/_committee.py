"""The bases of ensembles of arbitrary estimators: checking the members, and reading ``X``."""

from __future__ import annotations

from dataclasses import KW_ONLY, field, replace
from typing import Any, ClassVar

from brisklearn._input.features import (
    check_column_count,
    match_columns,
    matched,
    record_any_columns,
)
from brisklearn._input.frames import Frame, as_frame, count_rows, is_sparse, read_frame
from brisklearn._input.numbers import as_cells
from brisklearn._input.records import as_records
from brisklearn._input.sparse import with_checked_indices
from brisklearn._meta.named_parts import check_names, is_named_list
from brisklearn._meta.routing import accepts_weights
from brisklearn._runtime.errors import ParameterError
from brisklearn._runtime.fitted import check_fitted
from brisklearn._runtime.interop import traits_of
from brisklearn._runtime.stored import State
from brisklearn._runtime.traits import Traits
from brisklearn._runtime.types import Data, Estimator, Predictor
from brisklearn._runtime.valid import Seed, Values, Verbose, check_value
from brisklearn._trees.model import CodedTable, TreeModel
from brisklearn.base import BaseEstimator, ClassifierMixin, clone
from brisklearn.ensemble._members import MemberInput
from brisklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor


def _name_the_reader(state: State) -> None:
    if state.pop("_shares_coding", False):
        state["_reader"] = state["estimators_"][0]


class Committee(BaseEstimator):
    """An ensemble that leaves the cells of ``X`` for its members to judge.

    Attributes
    ----------
    estimators_ : list of estimators
        The fitted members.
    n_features_in_, feature_names_in_
    """

    _: KW_ONLY
    verbose: Verbose = False

    estimators_: list[Any] = field(init=False)
    # If the members are our own trees: the one that codes a table once for all of them.
    _reader: TreeModel | None = field(init=False, default=None)

    _upgrades = (_name_the_reader,)

    def _templates(self) -> list[Predictor]:
        return list(self._named_members().values())

    def _check_member(self, member: Any, name: str, *methods: str) -> None:
        """That it is of the ensemble's kind, if it tells its kind, and has one of the methods."""
        check_value(name, member, Estimator)
        kind = "classifier" if isinstance(self, ClassifierMixin) else "regressor"
        has_method = any(hasattr(member, method) for method in methods)
        if traits_of(member).kind not in (kind, None) or not has_method:
            raise ParameterError(
                f"{name} must be a {kind}, with {' or '.join(methods)}; got {member!r:.60}."
            )

    def _traits(self) -> Traits:
        members = [traits_of(member) for member in self._templates()]
        shared: dict[str, Any] = {
            name: all(getattr(member, name) for member in members)
            for name in ("allow_nan", "sparse", "text", "multi_class")
        }
        for name in ("pairwise", "positive_only"):
            shared[name] = any(getattr(member, name) for member in members)
        return replace(super()._traits(), **shared)

    def _fit_input(self, X: Data, only_member: Any = None) -> MemberInput:
        """Record the columns, and return what the members are fitted on."""
        is_tree = type(only_member) in (DecisionTreeClassifier, DecisionTreeRegressor)
        X = _sliceable(X, reads_dicts=is_tree)
        record_any_columns(self, X)
        self._reader = None
        if not is_tree:
            return X
        reader = self._reader = clone(only_member)
        return CodedTable(reader._learn_rows(X), reader._column_state())

    def _predict_input(self, X: Data) -> MemberInput:
        check_fitted(self)
        if as_records(X) is not None:
            if self._reader is not None:
                rows = self._reader._coded(matched(self, X))
                return CodedTable(rows, self._reader._column_state())
            X = match_columns(self, X)
            return X.to_native() if isinstance(X, Frame) else X
        X = _sliceable(X, reads_dicts="feature_names_in_" in vars(self))
        X = match_columns(self, X, expects_names=self._reader is None)
        if hasattr(self, "n_features_in_") and len(getattr(X, "shape", ())) == 2:
            check_column_count(self, X.shape[1])
        if self._reader is None:
            return X
        return CodedTable(self._reader._coded(X), self._reader._column_state())


class Copies(Committee):
    """An ensemble of copies of one estimator.

    Attributes
    ----------
    estimator_ : estimator
        An unfitted copy of ``estimator``, or of its default.
    """

    estimator: Predictor | None = None
    _: KW_ONLY
    random_state: Seed = None

    estimator_: Predictor = field(init=False)
    _default_depth: ClassVar[int | None] = None

    def _template(self) -> Predictor:
        if self.estimator is not None:
            return self.estimator
        if isinstance(self, ClassifierMixin):
            return DecisionTreeClassifier(max_depth=self._default_depth)
        return DecisionTreeRegressor()

    def _checked_template(self, *, may_weigh: bool = False) -> Predictor:
        """With ``may_weigh``, rows are drawn only for a member that takes no weights."""
        template = self._template()
        self._check_member(template, "estimator", "predict")
        if traits_of(template).pairwise and not (may_weigh and accepts_weights(template)):
            raise ParameterError(
                "estimator takes precomputed distances, from which rows cannot be drawn. "
                "Give it a metric, and pass the features."
            )
        return template

    def _templates(self) -> list[Predictor]:
        return [self._template()]


class NamedMembers(Committee):
    """An ensemble of the estimators in a list of (name, estimator) pairs."""

    estimators: Values

    _members_parameter = "estimators"

    def _check_pairs(self, has_enough: bool, enough: str) -> None:
        """That there are enough, with names that ``set_params`` can tell apart."""
        if not (has_enough and is_named_list(list(self.estimators), 2)):
            raise ParameterError(
                f"estimators must list (name, estimator) pairs with distinct names, {enough}; "
                f"got {self.estimators!r:.80}."
            )
        check_names(self, self.estimators, "base estimator")


def _sliceable(X: Any, *, reads_dicts: bool) -> MemberInput:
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
        return with_checked_indices(X).tocsr()
    is_series = len(getattr(X, "shape", ())) == 1
    return X if is_flat_list or is_series or as_frame(X) is not None else as_cells(X, "X")
