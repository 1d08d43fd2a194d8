"""Cheap classifiers that spare a costly one most of its work."""

from __future__ import annotations

import math
from dataclasses import KW_ONLY
from typing import Any, Self

import numpy as np

from brisklearn._input.features import match_columns, record_any_columns
from brisklearn._input.frames import count_rows, take_rows
from brisklearn._input.groups import group_codes
from brisklearn._input.numbers import check_finite
from brisklearn._input.targets import check_labels, labels_judged, learn_classes
from brisklearn._meta.early_stopping import NothingToHoldOut, hold_out
from brisklearn._meta.routing import fit_weighted
from brisklearn._meta.seeding import seeded_clone
from brisklearn._runtime.errors import ParameterError, listing, warn
from brisklearn._runtime.fitted import check_fitted
from brisklearn._runtime.progress import progress_bar
from brisklearn._runtime.seeds import draw_seed
from brisklearn._runtime.traits import available_if, with_traits
from brisklearn._runtime.types import Array, Data
from brisklearn._runtime.valid import ProperShare, Seed
from brisklearn._scoring.calls import positive_scores
from brisklearn.base import ClassifierMixin
from brisklearn.ensemble._committee import NamedMembers
from brisklearn.exceptions import DataWarning

_SCORES = ("decision_function", "predict_proba")


def _held_out(codes: Array, groups: Array | None, share: float, rng: np.random.Generator) -> Array:
    """A mask of that share of each class or of the groups, which leaves each class a row."""
    rows = np.arange(len(codes))
    if groups is None:
        shuffled = [rng.permutation(rows[codes == code]) for code in (0, 1)]
        drawn = [own[: min(round(share * len(own)), len(own) - 1)] for own in shuffled]
        return np.isin(rows, np.concatenate(drawn))
    try:
        return np.isin(rows, hold_out(rows, codes, share, int(rng.integers(2**32)), groups)[1])
    except NothingToHoldOut:
        raise ValueError(
            f"The {groups.max() + 1} group(s) leave none to set the thresholds on, since each "
            "class must keep a group to train on. Pass more groups, or none."
        ) from None


class CascadeClassifier(ClassifierMixin, NamedMembers):
    """A chain of binary classifiers: each rejects clear negatives, and the last decides the rest.

    The early stages are fitted on part of the rows. Their thresholds are set on the held-out
    positives, so that together they pass ``target_recall`` of new positives on average. The last
    stage is fitted on all rows and keeps its own ``predict``. Stages get ``X`` as it was given.

    Parameters
    ----------
    estimators : list of (name, classifier)
        At least two, the cheapest first. All but the last need ``decision_function`` or
        ``predict_proba``.
    target_recall
        The share of the positives that should reach the last stage. The early stages share the
        allowed loss equally.
    validation_fraction
        The share of each class that is held out.
    pos_label : a label, or None
        The class to be found; by default the last of ``classes_``.
    random_state
        Seeds the split, and each stage that has no seed.

    Attributes
    ----------
    estimators_ : list of estimators
        The fitted stages.
    thresholds_ : ndarray of shape (n_stages - 1,)
        A stage rejects a row whose score for the positive class is below its threshold.
    classes_ : ndarray of shape (2,)

    Examples
    --------
    >>> import numpy as np
    >>> from brisklearn.neighbors import KNeighborsClassifier
    >>> X, y = np.arange(1000).reshape(-1, 1), np.arange(1000) >= 900
    >>> stages = [("rough", KNeighborsClassifier(1)), ("fine", KNeighborsClassifier(9))]
    >>> cascade = CascadeClassifier(stages, random_state=0).fit(X, y)
    >>> cascade.predict([[10], [950]]), cascade.deciding_stage([[10], [950]])
    (array([False,  True]), array([0, 1]))
    """

    _: KW_ONLY
    target_recall: ProperShare = 0.95
    validation_fraction: ProperShare = 0.3
    pos_label: Any = None
    random_state: Seed = None

    _traits = with_traits(multi_class=False, text=False, pairwise=False)

    def fit(self, X: Data, y: Data, *, groups: Data = None) -> Self:
        """Fit the stages and set their thresholds, from ``X`` and two-class labels ``y``.

        With ``groups``, whole groups are held out, and stages that take groups get them.
        """
        stages = self._named_members()
        self._check_pairs(len(stages) >= 2, "two or more")
        for position, (name, stage) in enumerate(stages.items(), 1):
            methods = _SCORES if position < len(stages) else ("predict",)
            self._check_member(stage, f"Stage {name!r}", *methods)
        rng = np.random.default_rng(draw_seed(self.random_state))
        if count_rows(X) == 0:
            raise ValueError("X is empty; it needs rows of both classes.")
        labels = check_labels(y, count_rows(X))
        self.classes_, codes = learn_classes(labels)
        self._positive = self._positive_code()
        groups = group_codes(groups, len(labels))
        held_out = _held_out(codes, groups, self.validation_fraction, rng)
        train = np.flatnonzero(~held_out)
        train_groups = None if groups is None else groups[train]
        self.estimators_ = [seeded_clone(stage, rng) for stage in stages.values()]
        *early, last = self.estimators_
        with progress_bar(self.verbose, len(stages), "Cascade", "stage") as bar, labels_judged():
            # The last goes first: it sees every row, so its complaints name the right ones.
            fit_weighted(last, X, labels, groups=groups)
            bar.update()
            for stage in early:
                fit_weighted(stage, take_rows(X, train), labels[train], groups=train_groups)
                bar.update()
        positives = np.flatnonzero(held_out & (codes == self._positive))
        self.thresholds_ = self._thresholds(X, positives)
        self._warn_of_idle_stages(X, np.flatnonzero(held_out & (codes != self._positive)))
        record_any_columns(self, X)
        return self

    def _positive_code(self) -> int:
        classes = self.classes_.tolist()
        if len(classes) != 2:
            raise ValueError(
                f"Only binary classification is supported, and y has {len(classes)} class(es): "
                f"{listing(classes)}."
            )
        if self.pos_label is not None and self.pos_label not in classes:
            raise ParameterError(f"pos_label={self.pos_label!r} is not among {listing(classes)}.")
        return 1 if self.pos_label is None else int(classes.index(self.pos_label))

    def _scores(self, stage: Any, X: Data) -> Array:
        method = next(method for method in _SCORES if hasattr(stage, method))
        positive = self.classes_[self._positive]
        scores = positive_scores(getattr(stage, method)(X), np.asarray(stage.classes_), positive)
        return check_finite(scores, f"The result of {method}")

    def _thresholds(self, X: Data, positives: Array) -> Array:
        recall = self.target_recall
        # A new positive scores below the j-th lowest of n others with chance j / (n + 1) at most.
        allowance = min(math.floor((1 - recall) * (len(positives) + 1) + 1e-9), len(positives))
        thresholds = np.full(len(self.estimators_) - 1, -np.inf)
        if allowance < len(thresholds):
            warn(
                DataWarning,
                f"{len(positives)} held-out positive(s) are too few for target_recall={recall}, so "
                "some stage rejects nothing. Lower it, or raise validation_fraction.",
            )
        for index, part in enumerate(np.array_split(np.arange(allowance), len(thresholds))):
            if len(part):
                scores = self._scores(self.estimators_[index], take_rows(X, positives))
                order = np.argsort(scores, kind="stable")
                thresholds[index] = scores[order[len(part) - 1]]
                positives = positives[order[len(part) :]]
        return thresholds

    def _warn_of_idle_stages(self, X: Data, negatives: Array) -> None:
        if len(negatives) == 0:
            return
        rows = take_rows(X, negatives)
        stages = zip(self._named_members(), self.estimators_, self.thresholds_, strict=False)
        for name, stage, threshold in stages:
            if threshold > -np.inf and self._scores(stage, rows).min() >= threshold:
                warn(
                    DataWarning,
                    f"Stage {name!r} rejects no held-out negative, since too many positives get "
                    "its lowest score. Lower target_recall, or use a model with finer scores.",
                )

    def _sift(self, X: Data) -> tuple[Array, Array, Data]:
        """Each row's deciding stage, and the positions and data of those that reach the last."""
        check_fitted(self)
        X = match_columns(self, X)
        stages = np.zeros(count_rows(X), np.intp)
        rows = np.arange(len(stages))
        for stage, threshold in zip(self.estimators_, self.thresholds_, strict=False):
            passed = np.flatnonzero(self._scores(stage, X) >= threshold)
            rows, X = rows[passed], take_rows(X, passed)
            stages[rows] += 1
            if len(rows) == 0:
                break
        return stages, rows, X

    def deciding_stage(self, X: Data) -> Array:
        """The position of the last stage that sees each row, of shape (n_samples,)."""
        return self._sift(X)[0]

    def predict(self, X: Data) -> Array:
        """The negative label for rejected rows, and the last stage's for the others."""
        stages, rows, survivors = self._sift(X)
        labels: Array = self.classes_[np.full(len(stages), 1 - self._positive)]
        if len(rows):
            labels[rows] = self.estimators_[-1].predict(survivors)
        return labels

    @available_if(lambda self: any(hasattr(s, "predict_proba") for s in self._templates()[-1:]))
    def predict_proba(self, X: Data) -> Array:
        """The last stage's probabilities, (n_samples, 2). A rejected row is negative for sure."""
        stages, rows, survivors = self._sift(X)
        probabilities = np.zeros((len(stages), 2))
        probabilities[:, 1 - self._positive] = 1
        if len(rows):
            probabilities[rows] = self.estimators_[-1].predict_proba(survivors)
        return probabilities
