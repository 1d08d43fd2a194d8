"""One metric of `evaluate` or `compare`, applied to a study's answers."""

import contextlib
import copy
import inspect
import math
import warnings
from collections.abc import Iterable
from typing import Any

import numpy as np

from brisklearn import metrics
from brisklearn._input.frames import take_rows
from brisklearn._runtime.errors import ParameterError, warn
from brisklearn._runtime.requests import WEIGHTS
from brisklearn._runtime.traits import Traits
from brisklearn._runtime.types import Array
from brisklearn._scoring.one_score import as_score
from brisklearn._scoring.ranges import metric_name, metric_range
from brisklearn.exceptions import DataWarning
from brisklearn.model_selection._answers import Answers
from brisklearn.model_selection._replay import RESPONSE_METHODS, Replay, methods_used
from brisklearn.model_selection._scoring import scorer_arguments
from brisklearn.model_selection._study import Study

# Reported as they are, not negated as for a search.
_LOSSES = ("root_mean_squared_error", "mean_squared_error", "mean_absolute_error", "log_loss")
_FOR_MORE_CLASSES = {
    **{name: f"{name}_macro" for name in ("precision", "recall", "f1", "specificity")},
    "roc_auc": "roc_auc_ovr",
}
# On rows of only one of two classes, these say more about the rows than about the model.
_NEED_BOTH_CLASSES = {
    *("balanced_accuracy_score", "matthews_corrcoef", "precision_score", "f1_score"),
    *("fbeta_score", "average_precision_score", "interpolated_pr_auc_score"),
}


class Measure:
    """A scoring that knows the study's positive class, and the losses by their own names."""

    def __init__(self, study: Study, scoring: Any) -> None:
        self.study = study
        self.scorer = _scorer_for(study, scoring)
        function = getattr(self.scorer, "_score_func", None)
        self.function_name = metric_name(function)
        self.options: dict[str, Any] = getattr(self.scorer, "_kwargs", {})
        self.sign: int = getattr(self.scorer, "_sign", 1)
        low, high = sorted(self.sign * end for end in metric_range(function, self.options))
        self.range = (low, high)
        offered = {} if study.weights is None else {WEIGHTS: study.weights}
        self._arguments = scorer_arguments(self.scorer, None, offered, weighted=True)
        self._is_macro = isinstance(scoring, str) and scoring.endswith("_macro")

    def on_folds(self, title: str, answers: list[Answers]) -> Array:
        """The value on each split, warning once for them all. Raises if none can be computed."""
        values = np.full(len(answers), math.nan)
        cause: ValueError | None = None
        doubts: dict[type[Warning], dict[int, Warning | str]] = {}
        for split, each in enumerate(answers):
            with warnings.catch_warnings(record=True, action="always") as caught:
                try:
                    values[split] = self._value(title, each)
                except ValueError as error:
                    cause = error
            for record in caught:
                doubts.setdefault(record.category, {}).setdefault(split, record.message)
        if cause is not None:
            reason = " ".join([str(cause), *getattr(cause, "__notes__", ())])
            if np.isnan(values).all():
                raise ValueError(f"{title} cannot be computed: {reason}") from cause
            warn(
                DataWarning,
                f"{title} leaves out {np.isnan(values).sum()} of the {len(values)} splits, on "
                f"which it cannot be computed: {reason}",
            )
        for category, messages in doubts.items():
            first = str(next(iter(messages.values())))
            first = first.replace("with zero_division", "with make_scorer(..., zero_division=)")
            warn(category, f"{title}, on {len(messages)} of the {len(answers)} splits: {first}")
        return values

    def quietly(self, answers: Answers) -> float:
        """A figure to stand beside a held-out score; NaN if there is none.

        It gives no warnings: that a constant has no precision, say, is no news to the user.
        """
        with (
            warnings.catch_warnings(action="ignore"),
            contextlib.suppress(ValueError, AttributeError),
        ):
            return self._value("score", answers)
        return math.nan

    def _value(self, title: str, answers: Answers) -> float:
        study, scorer, rows = self.study, self.scorer, answers.rows
        needs = methods_used(scorer)
        if answers.by_method.keys().isdisjoint(needs):
            raise ValueError(f"it needs {' or '.join(needs)}, which the model lacks.")
        if study.classes is not None:
            present = study.classes[study.classes_among(rows)]
            if len(present) == 1 and self._needs_another_class(present[0]):
                return math.nan
            if self._is_macro and len(present) < len(study.classes):
                scorer = _with_options(scorer, labels=present)
        # A scorer made from a metric only hands X back to the model, so it need not be copied.
        X = rows if hasattr(scorer, "_score_func") else take_rows(study.X, rows)
        replay = Replay(Traits(kind=study.kind), answers.classes, X, answers.by_method)
        extra = {name: values[rows] for name, values in self._arguments.items()}
        return as_score(scorer(replay, X, study.y[rows], **extra), title)

    def _needs_another_class(self, label: Any) -> bool:
        if self.function_name in _NEED_BOTH_CLASSES:
            return self.options.get("average") != "micro"
        if self.function_name not in ("recall_score", "specificity_score"):
            return False
        if self.options.get("average", "binary") != "binary":
            return bool(self.options["average"] == "macro")
        is_positive = bool(label == self.options.get("pos_label", 1))
        return is_positive == (self.function_name == "specificity_score")


def _scorer_for(study: Study, scoring: Any) -> Any:
    name = scoring if isinstance(scoring, str) else None
    if name in _LOSSES:
        negated = metrics.get_scorer(f"neg_{name}")
        return metrics.make_scorer(negated._score_func, response_method=methods_used(negated))
    if name in _FOR_MORE_CLASSES and study.classes is not None and len(study.classes) > 2:
        raise ParameterError(
            f"scoring={name!r} is for two classes, and y has {len(study.classes)}. "
            f"Use {_FOR_MORE_CLASSES[name]!r}."
        )
    if scoring is None:
        raise ParameterError("Each scoring must be a name or a scorer, got None.")
    scorer = metrics.check_scoring(scoring=scoring)
    if study.pos_label is not None and _lacks_positive_class(scorer):
        return _with_options(scorer, pos_label=study.pos_label)
    return scorer


def _lacks_positive_class(scorer: Any) -> bool:
    function: Any = getattr(scorer, "_score_func", None)
    if not metric_name(function) or "pos_label" not in inspect.signature(function).parameters:
        return False
    options = scorer._kwargs
    return options.get("pos_label") is None and options.get("average", "binary") == "binary"


def _with_options(scorer: Any, **options: Any) -> Any:
    changed = copy.copy(scorer)
    changed._kwargs = {**scorer._kwargs, **options}
    return changed


def methods_for(measures: Iterable[Measure]) -> list[str]:
    """The methods whose answers any of the measures may use."""
    used = {method for measure in measures for method in methods_used(measure.scorer)}
    return [method for method in RESPONSE_METHODS if method in used]
