"""What `evaluate` and `compare` share: the checked data, the folds, and scoring predictions."""

from __future__ import annotations

import contextlib
import functools
import math
import warnings
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from brisklearn._errors import listing, warn
from brisklearn._input.frames import take_rows
from brisklearn._input.targets import check_labels, check_targets, check_weights, encode_labels
from brisklearn._parameters import ParameterError
from brisklearn._sklearn import traits_of
from brisklearn._traits import Traits
from brisklearn._typing import Array, Data, Estimator, Seed
from brisklearn._weighted_fit import weight_arguments
from brisklearn.exceptions import DataWarning
from brisklearn.model_selection._cv_argument import Splits, splits_for
from brisklearn.model_selection._duplicates import row_identities
from brisklearn.model_selection._estimates import defined_mean
from brisklearn.model_selection._replay import RESPONSE_METHODS, Replay, methods_used
from brisklearn.model_selection._scoring import SINGLE, as_score
from brisklearn.model_selection._splitter import check_same_rows
from brisklearn.model_selection._trials import Trial, check_estimator_argument, run_trials
from brisklearn.model_selection._workers import Workers

# Reported as they are, not negated as for a search.
LOSSES = ("root_mean_squared_error", "mean_squared_error", "mean_absolute_error", "log_loss")
_ANY_SCORE = ("decision_function", "predict_proba")
_OF_POSITIVE_CLASS: dict[str, tuple[str, ...]] = {
    **dict.fromkeys(("precision", "recall", "f1", "specificity"), ("predict",)),
    **dict.fromkeys(("average_precision", "interpolated_pr_auc"), _ANY_SCORE),
}
_FOR_MORE_CLASSES = {
    **{name: f"{name}_macro" for name in ("precision", "recall", "f1", "specificity")},
    "roc_auc": "roc_auc_ovr",
}


@dataclass(frozen=True)
class Answers:
    """What a model said of some rows, by the name of the method that it was asked through."""

    rows: Array
    classes: Array | None
    by_method: dict[str, Array]


@dataclass(frozen=True)
class Fold:
    test: Answers
    train: Answers
    best_params: dict[str, Any] | None


class Study:
    """Supervised data and one set of splits, on which any number of models are tried."""

    def __init__(
        self,
        models: list[Estimator],
        X: Data,
        y: Data,
        groups: Data,
        sample_weight: Data,
        cv: Any,
        pos_label: Any,
        random_state: Seed,
    ) -> None:
        self.kind = supervised_kind(models)
        n_rows = check_same_rows(X=X, y=y)
        if n_rows == 0:
            raise ValueError("X is empty; it needs rows to train and to test on.")
        self.X = X
        self.weights = check_weights(sample_weight, n_rows)
        self.classes: Array | None = None
        if self.kind == "classifier":
            self.y = check_labels(y, n_rows)
            self.classes, self.codes = encode_labels(self.y)
            if len(self.classes) < 2:
                raise ValueError(
                    f"y has only one class, {listing(self.classes)}, so there is nothing to tell "
                    "apart. A classifier needs rows of at least two."
                )
        else:
            targets = check_targets(y, n_rows, two_d=True)
            self.y = targets.ravel() if targets.size == n_rows else targets
        self.pos_label = self._positive_class(pos_label)
        if isinstance(groups, str):
            if groups != "duplicates":
                raise ParameterError(
                    f"groups must hold a value per row, such as X[{groups!r}], or be 'duplicates'."
                )
            groups = row_identities(X)
        self.groups = groups
        splits = splits_for(
            cv, models[0], X, self.y, groups, shuffle=True, random_state=random_state
        )
        self.splits = list(splits)
        if len(self.splits) < 2:
            raise ValueError("cv gives a single split, and an error bar needs at least two.")
        if any(np.isin(test, train).any() for train, test in self.splits):
            raise ValueError("cv tests rows that it also trains on; keep the two sides apart.")
        n_train, n_test = np.sum([(len(a), len(b)) for a, b in self.splits], axis=0)
        self.test_ratio = float(n_test / n_train)

    def _positive_class(self, pos_label: Any) -> Any:
        labels = [] if self.classes is None else self.classes.tolist()
        if len(labels) != 2:
            if pos_label is not None:
                raise ParameterError("pos_label applies only to a classifier of two classes.")
            return None
        if pos_label is None:
            if labels in ([0, 1], [-1, 1]):
                return labels[1]
            first, second = np.bincount(self.codes)
            return labels[int(second <= first)]
        if pos_label not in labels:
            raise ValueError(f"pos_label={pos_label!r} is not a class of y: {listing(labels)}.")
        return pos_label

    def scorer(self, scoring: Any) -> Any:
        """``check_scoring``, but knowing the positive class and the losses by their own names."""
        from brisklearn import metrics

        name = scoring if isinstance(scoring, str) else None
        if name in LOSSES:
            negated = metrics.get_scorer(f"neg_{name}")
            return metrics.make_scorer(negated._score_func, response_method=methods_used(negated))
        if name in _FOR_MORE_CLASSES and self.classes is not None and len(self.classes) > 2:
            raise ParameterError(
                f"scoring={name!r} is for two classes, and y has {len(self.classes)}. "
                f"Use {_FOR_MORE_CLASSES[name]!r}."
            )
        if name in _OF_POSITIVE_CLASS and self.pos_label is not None:
            # A fold without a positive row says nothing of recall; a 0 would drag the mean down.
            extra: dict[str, Any] = {}
            if name in ("recall", "specificity"):
                extra["zero_division"] = math.nan
            return metrics.make_scorer(
                getattr(metrics, f"{scoring}_score"),
                response_method=_OF_POSITIVE_CLASS[scoring],
                pos_label=self.pos_label,
                **extra,
            )
        if scoring is None:
            raise ParameterError("Each scoring must be a name or a scorer, got None.")
        return metrics.check_scoring(scoring=scoring)

    def count_incomplete_splits(self) -> int:
        """The number of splits whose test rows lack a class."""
        if self.classes is None:
            return 0
        return sum(len(np.unique(self.codes[test])) < len(self.classes) for _, test in self.splits)

    def warn_of_duplicates(self) -> int:
        """The number of tested rows that had a copy among the rows their model was trained on."""
        identities = row_identities(self.X)
        is_leaked = np.zeros(len(identities), bool)
        for train, test in self.splits:
            is_leaked[test] |= np.isin(identities[test], identities[train])
        count = int(is_leaked.sum())
        if count:
            warn(DataWarning, duplicates_message(count, len(identities)))
        return count

    def run(
        self,
        models: list[Estimator],
        workers: Workers,
        on_test: Collection[str],
        on_train: Collection[str] = (),
    ) -> list[list[Fold]]:
        """Fit each model on each split, and call those of the named methods that it has."""
        for model in models:
            weight_arguments(model, self.weights)  # Refuses before any fit is spent.
        params = {"sample_weight": self.weights}
        job = functools.partial(_answer, on_test, on_train)
        splits = Splits(self.splits, len(self.splits), len(self.y))
        return run_trials(job, models, splits, self.X, self.y, self.groups, params, workers)

    def score(self, name: str, scorer: Any, answers: list[Answers]) -> Array:
        """The scorer's value on each split, warning once for them all. Raises if it has none."""
        values = np.full(len(answers), math.nan)
        cause: ValueError | None = None
        doubts: dict[type[Warning], dict[int, Warning | str]] = {}
        for split, each in enumerate(answers):
            with warnings.catch_warnings(record=True, action="always") as caught:
                try:
                    values[split] = self._value(name, scorer, each)
                except ValueError as error:
                    cause = error
            for record in caught:
                doubts.setdefault(record.category, {}).setdefault(split, record.message)
        if cause is not None:
            if np.isnan(values).all():
                raise ValueError(f"{name} cannot be computed: {cause}") from cause
            warn(DataWarning, f"{name} leaves out folds on which it cannot be computed: {cause}")
        for category, messages in doubts.items():
            first = next(iter(messages.values()))
            warn(category, f"{name}, on {len(messages)} of the {len(answers)} splits: {first}")
        return values

    def side_figure(self, scorer: Any, answers: list[Answers]) -> float:
        """A mean to stand beside a held-out score; NaN if there is none.

        It gives no warnings: that a constant has no precision, say, is no news to the user.
        """
        values = np.full(len(answers), math.nan)
        with warnings.catch_warnings(action="ignore"):
            for split, each in enumerate(answers):
                with contextlib.suppress(ValueError, AttributeError):
                    values[split] = self._value(SINGLE, scorer, each)
        return defined_mean(values)

    def _value(self, name: str, scorer: Any, answers: Answers) -> float:
        needs = methods_used(scorer)
        if answers.by_method.keys().isdisjoint(needs):
            raise ValueError(f"it needs {' or '.join(needs)}, which the model lacks.")
        X, y = take_rows(self.X, answers.rows), self.y[answers.rows]
        replay = Replay(Traits(kind=self.kind), answers.classes, X, answers.by_method)
        extra = {} if self.weights is None else {"sample_weight": self.weights[answers.rows]}
        return as_score(scorer(replay, X, y, **extra), name)


def methods_for(scorers: Iterable[Any]) -> list[str]:
    """The methods whose answers any of the scorers may use."""
    used = {method for scorer in scorers for method in methods_used(scorer)}
    return [method for method in RESPONSE_METHODS if method in used]


def supervised_kind(models: list[Estimator]) -> str:
    for model in models:
        check_estimator_argument(model, "model")
    kinds = {traits_of(model).kind for model in models}
    if kinds not in ({"classifier"}, {"regressor"}):
        wanted = "a classifier or a regressor"
        wanted = wanted if len(models) == 1 else "only classifiers or only regressors"
        raise ParameterError(f"Pass {wanted}; got {listing(type(m).__name__ for m in models)}.")
    return str(kinds.pop())


def duplicates_message(count: int, n_rows: int) -> str:
    return (
        f"{count:,} of the {n_rows:,} rows were tested by a model that was trained on a duplicate "
        "of them, which can flatter the scores. If they are copies of one record, pass "
        "groups='duplicates' to keep them in one fold."
    )


def _answer(on_test: Collection[str], on_train: Collection[str], trial: Trial) -> Fold:
    model = trial.fit()
    classes = np.asarray(model.classes_) if hasattr(model, "classes_") else None

    def ask(rows: Array, methods: Collection[str]) -> Answers:
        X = trial.features(rows)
        offered = (name for name in methods if hasattr(model, name))
        return Answers(
            rows, classes, {name: np.asarray(getattr(model, name)(X)) for name in offered}
        )

    last = model
    while hasattr(last, "steps"):
        last = last.steps[-1][1]
    best_params = getattr(last, "best_params_", None)
    return Fold(ask(trial.test, on_test), ask(trial.train, on_train), best_params)
