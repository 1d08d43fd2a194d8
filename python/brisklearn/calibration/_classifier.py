"""Turning a classifier's scores into probabilities that match the observed rates."""

import copy
from dataclasses import KW_ONLY, replace
from typing import Any, Literal, Self

import numpy as np

from brisklearn._input.frames import is_sparse, take_rows
from brisklearn._input.targets import check_labels, check_weights, labels_judged, learn_classes
from brisklearn._meta import routing
from brisklearn._meta.folds import splits_for
from brisklearn._meta.handing_on import for_member, note_table
from brisklearn._meta.inner_splits import part_that_drops_groups
from brisklearn._meta.likeness import fingerprint
from brisklearn._meta.routing import Arguments
from brisklearn._meta.splitter import check_same_rows, loaded
from brisklearn._meta.workers import ParallelFits, Workers
from brisklearn._runtime.errors import ParameterError, listing, warn
from brisklearn._runtime.fitted import check_fitted, forget
from brisklearn._runtime.interop import traits_of
from brisklearn._runtime.requests import WEIGHTS, Part, Requests, requests_of
from brisklearn._runtime.stored import State
from brisklearn._runtime.traits import Traits
from brisklearn._runtime.types import Array, Data, Estimator
from brisklearn._runtime.valid import Folds
from brisklearn._scoring.labelled import labelled_rows, only_labelled
from brisklearn.base import BaseEstimator, ClassifierMixin, clone
from brisklearn.calibration._calibrated import (
    Calibrated,
    places_among,
    refuse_pairs_of_classes,
    response_of,
)
from brisklearn.calibration._held_out import HeldOut, Labels, SplitScorer
from brisklearn.exceptions import DataWarning
from brisklearn.svm import LinearSVC

_COLUMN_RECORD = ("n_features_in_", "feature_names_in_")


def _is_frozen(estimator: Any) -> bool:
    return any(base.__name__ == "FrozenEstimator" for base in type(estimator).__mro__)


class CalibratedClassifierCV(ClassifierMixin, BaseEstimator):
    """A classifier whose probabilities are corrected to match the rates in held-out samples.

    It calibrates the estimator's ``decision_function``, or else its ``predict_proba``.

    Parameters
    ----------
    estimator
        A classifier, pipeline or search; None is a ``LinearSVC``. One that is already fitted goes
        with ``cv="prefit"``, or inside scikit-learn's ``FrozenEstimator``.
    method
        "sigmoid" fits a logistic curve to each class's score. "isotonic" fits any rising curve,
        which takes a thousand samples or more. "temperature" divides all logits by one number.
    cv
        As in `cross_validate`. "prefit" calibrates a copy of a fitted estimator on all the
        samples given to ``fit``, which it should not have seen.
    n_jobs
        How many fits run at once, as in `cross_validate`.
    ensemble
        True keeps each split's model and calibrators, and averages their probabilities. False
        calibrates once, on the held-out scores of all splits, and fits one model on all samples.
        "auto" is True, except for a fitted estimator or one that takes a precomputed matrix.

    Attributes
    ----------
    calibrated_classifiers_ : list
        One entry for each model that is kept, with its ``estimator``, its ``calibrators`` and
        their ``predict_proba``.
    classes_, n_features_in_, feature_names_in_

    Examples
    --------
    >>> import numpy as np
    >>> from brisklearn.naive_bayes import GaussianNB
    >>> X, y = np.repeat([[0.0], [1.0]], 20, axis=0), [0, 0, 0, 1] * 5 + [0, 1, 1, 1] * 5
    >>> model = CalibratedClassifierCV(GaussianNB().fit(X, y), method="isotonic", cv="prefit")
    >>> model.fit(X, y).predict_proba([[1.0]])
    array([[0.25, 0.75]])
    """

    estimator: Estimator | None = None
    _: KW_ONLY
    method: Literal["sigmoid", "isotonic", "temperature"] = "sigmoid"
    cv: Folds | Literal["prefit"] = None
    n_jobs: ParallelFits = None
    ensemble: bool | Literal["auto"] = "auto"

    def fit(
        self, X: Data, y: Data, sample_weight: Data = None, *, groups: Data = None, **params: Any
    ) -> Self:
        """Fit the estimator and its calibrators on different samples.

        ``sample_weight`` weights both. ``groups`` stay together in these splits and in any that
        the estimator makes. Other arguments go to its ``fit``.
        """
        model = self._model()
        response_of(model)
        X, y, groups = loaded(X, y, groups)
        if is_fitted := self._is_given_fitted():
            if params := {name: each for name, each in params.items() if each is not None}:
                raise ValueError(
                    f"The estimator is not fitted again, so takes no {listing(params)}."
                )
            check_fitted(model)
            # A later fit of the original would not suit the calibrators.
            model = copy.deepcopy(model)
        y, labels = _read_labels(model, y, sample_weight, is_fitted)
        check_same_rows(X=X, y=y, groups=groups)
        refuse_pairs_of_classes(model, len(labels.classes))
        X = X.tocsr() if is_sparse(X) else X
        if is_fitted and (self._is_prefit() or self.ensemble is not True):
            rows = labels.counted(np.arange(len(labels.codes)))
            kept = X if len(rows) == len(labels.codes) else take_rows(X, rows)
            parts = [labels.held_out(model, response_of(model), kept, rows)]
        else:
            if sample_weight is not None and not is_fitted:
                params |= _weights_for(model, check_weights(sample_weight, len(labels.codes)))
            scorer = SplitScorer(model, labels, is_frozen=is_fitted)
            parts = self._cross_validate(scorer, X, y, groups, params)
        _check_held_out_classes(parts, labels)
        self.classes_ = classes = labels.classes
        self.calibrated_classifiers_ = [
            Calibrated.fitted(
                each, classes, self.method, scores, labels.codes[rows], labels.weights[rows]
            )
            for each, rows, scores in parts
        ]
        forget(self, *_COLUMN_RECORD)
        for name in _COLUMN_RECORD:
            if hasattr(parts[0].model, name):
                setattr(self, name, getattr(parts[0].model, name))
        note_table(self, parts[0].model, X)
        return self

    def _cross_validate(
        self, scorer: SplitScorer, X: Data, y: Data, groups: Data, params: Arguments
    ) -> list[HeldOut]:
        """The models to keep, each with the held-out scores that calibrate it."""
        model, labels = scorer.estimator, scorer.labels
        is_pairwise = traits_of(model).pairwise and not scorer.is_frozen
        if is_pairwise and self.ensemble is True:
            raise ParameterError(
                "With ensemble=True each model would need other columns of a precomputed matrix. "
                "Set ensemble=False."
            )
        is_pooled = is_pairwise or not self.ensemble
        if not is_pooled:
            _check_class_sizes(self.cv, labels)
        groups, params = routing.divide_metadata(model, self.cv, (), groups, params)
        if (
            groups is not None
            and not scorer.is_frozen
            and (part := part_that_drops_groups(model)) is not None
        ):
            warn(
                DataWarning,
                f"Rows are split inside {type(part).__name__} without regard to groups.",
            )
        splits = splits_for(self.cv, self, X, y, groups)
        if is_pooled:
            with labels_judged():
                whole = routing.fit_with(clone(model), X, y, params, groups)
            scorer = replace(scorer, pooled_response=response_of(whole))
        # A split whose test rows have no weight has nothing to calibrate on.
        calls = (
            (*split, X, y, groups, params) for split in splits if labels.weights[split[1]].any()
        )
        parts = Workers(type(self).__name__, self.n_jobs).run(scorer, calls, splits.count)
        if not parts:
            raise ValueError("No split of cv has test samples with a sample_weight above zero.")
        if not is_pooled:
            return parts
        _, rows, scores = zip(*parts, strict=True)
        return [HeldOut(whole, np.concatenate(rows), np.concatenate(scores))]

    def predict_proba(self, X: Data) -> Array:
        """The calibrated probability of each class, (n_samples, n_classes)."""
        check_fitted(self)
        first, *others = self.calibrated_classifiers_
        X = for_member(self, first.estimator, X)
        total = first.predict_proba(X)
        for each in others:
            total += each.predict_proba(X)
        return total / (1 + len(others))

    def predict(self, X: Data) -> Array:
        """The class with the highest calibrated probability, which may not be the estimator's."""
        best = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[best])

    def _model(self) -> Any:
        if self.estimator is None:
            return LinearSVC(random_state=0)
        model: Any = self.estimator
        while _is_frozen(model):
            model = model.estimator
        return model

    def _is_prefit(self) -> bool:
        return isinstance(self.cv, str) and self.cv == "prefit"

    def _is_given_fitted(self) -> bool:
        return self._is_prefit() or _is_frozen(self.estimator)

    def _routed_parts(self, method: str) -> list[Part]:
        if method != "fit" or self._is_given_fitted():
            return []
        return [Part("estimator", self._model(), "fit"), Part("cv", self.cv, "split")]

    def _default_requests(self, method: str) -> Requests:
        requests = super()._default_requests(method)
        # The calibrators take weights, even if the estimator declines them.
        return requests | {WEIGHTS: requests.get(WEIGHTS) or None} if method == "fit" else requests

    def _traits(self) -> Traits:
        inner = traits_of(self._model())
        return replace(
            inner,
            kind="classifier",
            transformer=False,
            requires_fit=True,
            requires_y=True,
            multi_label=False,
            multi_output=False,
            # The columns of a fitted model's matrix are its own training rows, so stay whole.
            pairwise=inner.pairwise and not self._is_given_fitted(),
        )

    def __sklearn_clone__(self) -> Self:
        fresh = super().__sklearn_clone__()
        if self._is_prefit():
            fresh.estimator = copy.deepcopy(self.estimator)
        return fresh

    def _state_for_file(self, state: State) -> State:
        # "prefit" means the same, and loading it needs no scikit-learn.
        if _is_frozen(self.estimator) and (self._is_prefit() or self.ensemble is not True):
            state = state | {"estimator": self._model(), "cv": "prefit"}
        elif not self._is_prefit():
            return state
        # The estimator is stored once if its calibrated copy is still the same.
        for each in state.get("calibrated_classifiers_", ())[:1]:
            if (mark := fingerprint(each.estimator)) and mark == fingerprint(state["estimator"]):
                state = state | {"estimator": each.estimator}
        return state


def _read_labels(model: Any, y: Data, sample_weight: Data, is_fitted: bool) -> tuple[Data, Labels]:
    """``y`` to fit on, and its classes; for a fitted model, all those that it knows."""
    known = labelled_rows(model, y)
    checked = check_labels(only_labelled(known, y)[0])
    classes, codes = learn_classes(checked)
    if is_fitted:
        found, classes = classes, np.sort(model.classes_)
        codes = places_among(classes, found)[codes]
    n_rows = len(codes if known is None else known)
    weights = check_weights(sample_weight, n_rows)
    weights = np.ones(n_rows) if weights is None else weights
    if known is not None:
        labelled, codes = codes, np.zeros(n_rows, np.intp)
        codes[known], weights = labelled, weights * known
    labels = Labels(classes, codes, weights)
    if (present := labels.present(np.arange(n_rows))).sum() < 2:
        raise ValueError(
            f"Calibration needs samples of two classes or more, but y has only one class with "
            f"weight, or none ({listing(classes[present])}), in {n_rows} sample(s)."
        )
    return checked if known is None else y, labels


def _weights_for(model: Estimator, weights: Array | None) -> Arguments:
    if routing.accepts_weights(model):
        return {WEIGHTS: weights}
    final = routing.final_estimator(model)
    if WEIGHTS not in requests_of(final, "fit"):
        warn(
            DataWarning,
            f"{type(final).__name__} does not take sample_weight, so the weights are used only "
            "for the calibration.",
        )
    return {}


def _check_class_sizes(cv: Any, labels: Labels) -> None:
    n_folds = cv if isinstance(cv, int) else getattr(cv, "n_splits", 0)
    sizes = np.bincount(labels.codes, minlength=len(labels.classes))
    if (is_rare := sizes < n_folds).any():
        raise ValueError(
            f"Requesting {n_folds}-fold cross-validation, but y has fewer than {n_folds} samples "
            f"of {listing(labels.classes[is_rare])}. Use fewer folds, or set ensemble=False."
        )


def _check_held_out_classes(parts: list[HeldOut], labels: Labels) -> None:
    present = np.array([labels.present(part.rows) for part in parts])
    mend = " Set ensemble=False to calibrate on all splits together." if len(parts) > 1 else ""
    if present.sum(axis=1).max() < 2:
        raise ValueError(f"The test samples of each split of cv have only one class.{mend}")
    if len(absent := labels.classes[~present.all(axis=0)]):
        warn(
            DataWarning,
            f"The samples that calibrate a model have none of {listing(absent)} with a weight "
            f"above zero, so it will give such a class a probability near zero.{mend}",
        )
