"""What `evaluate` and `compare` share: the checked data, and one pass over its splits."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from brisklearn._input.groups import group_codes
from brisklearn._input.row_order import warn_of_other_order
from brisklearn._input.targets import check_targets
from brisklearn._meta.folds import Splits
from brisklearn._meta.routing import uses_groups, weight_arguments
from brisklearn._meta.splitter import Split, check_same_rows
from brisklearn._meta.time_order import splits_in_time, with_groups_apart
from brisklearn._meta.workers import Workers
from brisklearn._runtime.errors import ParameterError, listing, warn
from brisklearn._runtime.interop import traits_of
from brisklearn._runtime.requests import WEIGHTS
from brisklearn._runtime.types import Array, Data, Estimator
from brisklearn._runtime.valid import Seed
from brisklearn._scoring.labelled import labelled_rows
from brisklearn._scoring.one_score import named_scoring
from brisklearn.exceptions import DataWarning
from brisklearn.model_selection._answers import Answers, Fold, Methods, Questions
from brisklearn.model_selection._duplicates import row_identities
from brisklearn.model_selection._predictions import Constant, class_totals, read_labels
from brisklearn.model_selection._replay import RESPONSE_METHODS
from brisklearn.model_selection._reports import GROUP_DUPLICATES, duplicates_message
from brisklearn.model_selection._trials import Task


class Study:
    """Supervised data and its splits, which are made one at a time and used once.

    ``y`` and ``codes`` are for scoring: a row without a label has the code -1, and is never scored.
    """

    def __init__(
        self, models: list[Estimator], task: Task, scoring: Any, pos_label: Any, seed: Seed
    ) -> None:
        self.kind, self._models, self._task = supervised_kind(models), models, task
        X, y, groups, cv = task.X, task.y, task.groups, task.cv
        self.X, self.n_rows = X, check_same_rows(X=X, y=y)
        self.weights: Array | None = task.metadata[WEIGHTS]
        if self.n_rows == 0:
            raise ValueError("X is empty; it needs rows to train and to test on.")
        warn_of_other_order(X, y=y, groups=groups)
        self.notes: list[str] = []
        for model in models:
            weight_arguments(model, self.weights)  # Refuses before any fit is spent.
        # A semi-supervised model's reading of y counts, if there is one.
        task.estimator = max(models, key=lambda model: labelled_rows(model, y) is not None)
        task.y = self._read_targets(task.estimator, y)
        self.pos_label = self._positive_class(pos_label, scoring)

        self._identities = row_identities(X)
        can_group = groups is None and (cv is None or isinstance(cv, int) or uses_groups(cv))
        if isinstance(groups, str):
            if groups != "duplicates":
                raise ParameterError(
                    f"groups must hold a value per row, such as X[{groups!r}], or be 'duplicates'."
                )
            task.groups = self._identities
        self.group_codes = group_codes(task.groups, self.n_rows)
        splits = self._splits_by_date(y) if cv is None else None
        self._splits = splits or task.splits(shuffle=True, random_state=seed)
        if self._splits.count == 1:
            raise ValueError("cv gives a single split, and an error bar needs at least two.")
        can_group &= bool(self._identities.max() + 1 >= (self._splits.count or 2))
        self.duplicates_mend = GROUP_DUPLICATES if can_group else "keep only one of each"

        self.n_splits = self.n_incomplete_splits = self._n_void = self._n_train = self._n_test = 0
        self._is_leaked = np.zeros(self.n_rows, bool)

    def _read_targets(self, lead: Estimator, y: Data) -> Data:
        """Sets what is scored, and returns what is fitted on."""
        self.classes: Array | None = None
        if self.kind == "regressor":
            targets = check_targets(y, self.n_rows, two_d=True)
            self.y = targets.ravel() if targets.size == self.n_rows else targets
            self.codes = np.zeros(self.n_rows, np.int32)
            return self.y
        y, self.classes, self.codes = read_labels(lead, y)
        if len(self.classes) < 2:
            raise ValueError(
                f"y has only one class, {listing(self.classes)}, so there is nothing to tell "
                "apart. A classifier needs rows of at least two."
            )
        self.y = self.classes[self.codes]
        if (n_labelled := np.count_nonzero(self.codes >= 0)) < self.n_rows:
            self.notes.append(f"Only the {n_labelled:,} rows with a label are scored.")
        return y

    def _positive_class(self, pos_label: Any, scoring: Any) -> Any:
        labels = [] if self.classes is None else self.classes.tolist()
        if len(labels) != 2:
            if pos_label is not None:
                raise ParameterError("pos_label applies only to a classifier of two classes.")
            return None
        if pos_label is None:
            # If the scorers were made for one class, the report speaks of that one.
            scorers = named_scoring(scoring).values()
            named = {getattr(each, "_kwargs", {}).get("pos_label") for each in scorers} - {None}
            if len(named) == 1 and named <= set(labels):
                return named.pop()
            if labels in ([0, 1], [-1, 1]):
                return labels[1]
            first, second = np.bincount(self.codes[self.codes >= 0])
            return labels[int(second <= first)]
        if pos_label not in labels:
            raise ValueError(f"pos_label={pos_label!r} is not a class of y: {listing(labels)}.")
        return pos_label

    def _splits_by_date(self, y: Data) -> Splits | None:
        if (found := splits_in_time(self.X, y)) is None:
            return None
        source, pairs = found[0], with_groups_apart(found[1], self.group_codes)
        if not pairs:
            self._point_out(
                f"The rows are sorted by the dates in {source}, but the groups span "
                "them, so these splits test on other groups and not on later rows. To test on "
                "later rows, as TimeSeriesSplit does, leave groups out."
            )
            return None
        self.notes.append(
            f"The rows are sorted by the dates in {source}, so each split trains on earlier "
            "rows and tests on later ones, as TimeSeriesSplit does. If time plays no part, cv=5 "
            "gives shuffled folds."
        )
        return Splits(pairs, len(pairs), self.n_rows)

    def _point_out(self, message: str) -> None:
        self.notes.append(message)
        warn(DataWarning, message)

    def run(
        self, workers: Workers, on_test: Methods, on_train: Methods, digest: Callable[[Fold], Any]
    ) -> list[list[Any]]:
        """``digest`` of each model's answers on each split, through the named methods."""
        n_unfitted = 0

        def count(fold: Fold) -> Any:
            nonlocal n_unfitted
            n_unfitted += not fold.was_fitted
            return digest(fold)

        job = Questions(on_test, on_train, self.classes, self.codes)
        splits = Splits(self._usable_splits(), self._splits.count, self.n_rows)
        results = self._task.run(job, self._models, splits, workers, count)
        self.test_ratio = self._n_test / self._n_train
        if self._n_void:
            self._point_out(
                f"Every figure leaves out {self._n_void} more split(s), whose training or test "
                "rows have no weight or no label."
            )
        if n_unfitted:
            self._point_out(
                f"{n_unfitted} fit(s) failed on training rows of a single class, and are scored "
                "as always predicting that class."
            )
        self.n_duplicates = int(self._is_leaked.sum())
        if self.n_duplicates:
            message = duplicates_message(self.n_duplicates, self.n_rows, self.duplicates_mend)
            warn(DataWarning, message)
        return results

    def _usable_splits(self) -> Iterator[Split]:
        """The splits that have something to learn from and to score, counted as they pass."""
        counts = self.codes >= 0
        if self.weights is not None:
            counts &= self.weights > 0
        for train, test in self._splits:
            if np.isin(test, train, kind="table").any():
                raise ValueError("cv tests rows that it also trains on; keep the two sides apart.")
            if not (counts[train].any() and counts[test].any()):
                self._n_void += 1
                continue
            self.n_splits += 1
            self._n_train += len(train)
            self._n_test += len(test)
            test = test[self.codes[test] >= 0]
            if self.classes is not None:
                self.n_incomplete_splits += len(self.classes_among(test)) < len(self.classes)
            self._is_leaked[test] |= np.isin(self._identities[test], self._identities[train])
            yield train, test
        if self.n_splits < 2:
            why = " whose rows have weight and labels" * bool(self._n_void)
            found = "a single split" if self.n_splits else "no split"
            raise ValueError(f"cv gives {found}{why}, and an error bar needs at least two.")

    def classes_among(self, rows: Array) -> Array:
        """The positions of the classes that have weight in these rows."""
        return np.flatnonzero(class_totals(self.codes, rows, self.weights))

    def baseline(self, train: Array, test: Array) -> Answers:
        """The answers of a model that predicts the training rows' mean, or commonest class."""
        if self.classes is not None:
            totals = class_totals(self.codes, train, self.weights, len(self.classes))
            constant = Constant(self.classes, totals)
            said = {method: getattr(constant, method)(test) for method in RESPONSE_METHODS}
            return Answers(test, self.classes, said)
        weights = None if self.weights is None else self.weights[train]
        mean = np.average(self.y[train], axis=0, weights=weights)
        return Answers(test, None, {"predict": np.repeat([mean], len(test), axis=0)})


def supervised_kind(models: list[Estimator]) -> str:
    kinds = {traits_of(model).kind for model in models}
    if kinds not in ({"classifier"}, {"regressor"}):
        wanted = "a classifier or a regressor"
        wanted = wanted if len(models) == 1 else "only classifiers or only regressors"
        raise ParameterError(f"Pass {wanted}; got {listing(type(m).__name__ for m in models)}.")
    return str(kinds.pop())
