"""Scorers: metrics bound to the way of getting predictions from a model. Greater is better."""

from __future__ import annotations

import copy
import difflib
import inspect
from collections.abc import Sequence
from typing import Annotated, Any, Literal, Self, get_args

import numpy as np

from brisklearn._runtime.errors import ParameterError, listing
from brisklearn._runtime.requests import Requester, Requests
from brisklearn._runtime.stored import stored_as
from brisklearn._runtime.types import Data, Estimator
from brisklearn._runtime.valid import Function, Kind, checked
from brisklearn._scoring.calls import name_of, own_score, positive_scores, weight_argument
from brisklearn._scoring.labelled import labelled_part
from brisklearn._scoring.one_score import is_several, named_scoring
from brisklearn._scoring.ranges import is_loss
from brisklearn.exceptions import UnsupportedParameterError
from brisklearn.metrics import _agreement, _areas, _per_class, _regression
from brisklearn.metrics._probabilities import brier_score_loss, log_loss

_Method = Literal["predict", "predict_proba", "predict_log_proba", "decision_function"]
_ONLY_IN_SCIKIT_LEARN = {
    *("jaccard", "jaccard_macro", "jaccard_micro", "jaccard_samples", "jaccard_weighted"),
    *("top_k_accuracy", "positive_likelihood_ratio", "neg_negative_likelihood_ratio"),
    *("d2_absolute_error_score", "d2_brier_score", "d2_log_loss_score", "explained_variance"),
    *("neg_max_error", "neg_mean_gamma_deviance", "neg_mean_poisson_deviance"),
    *("neg_mean_squared_log_error", "neg_root_mean_squared_log_error"),
    *("adjusted_mutual_info_score", "normalized_mutual_info_score", "fowlkes_mallows_score"),
    *("completeness_score", "homogeneity_score", "v_measure_score", "rand_score"),
}
_AREAS = (_areas.roc_auc_score, _areas.average_precision_score, _areas.interpolated_pr_auc_score)
# These are told the model's classes, since a fold may lack some.
_TAKE_CLASSES = (log_loss, brier_score_loss, *_AREAS)
_AS_A_SCORING = {
    "pos_label": "As the scoring argument, pass make_scorer({}, pos_label=...), adding "
    "response_method='predict_proba' if the metric takes probabilities.",
    "average": "As the scoring argument, pass a name such as 'f1_macro' or 'recall_weighted'.",
    "multi_class": "As the scoring argument, pass 'roc_auc_ovr' or 'roc_auc_ovo'.",
}


@stored_as("metrics._Scorer")
class _Scorer(Requester):
    # The attributes have the names that scikit-learn's threshold tuning reads.
    def __init__(
        self, score_func: Function, sign: int, methods: tuple[str, ...], kwargs: dict[str, Any]
    ) -> None:
        self._score_func = score_func
        self._sign = sign
        self._response_method = methods
        self._kwargs = kwargs
        self._requests: dict[str, Any] = {}

    def __call__(self, estimator: Any, X: Data, y: Data, sample_weight: Data = None) -> Any:
        try:
            return self._score(estimator, X, y, sample_weight)
        except ValueError as error:
            # The metric's advice names arguments that a scoring's name has no place for.
            for argument, advice in _AS_A_SCORING.items():
                if argument in str(error) and argument not in self._kwargs:
                    error.add_note(advice.format(name_of(self._score_func)))
            raise

    def _score(self, estimator: Estimator, X: Data, y: Any, sample_weight: Data) -> Any:
        X, y, sample_weight = labelled_part(estimator, X, y, sample_weight)
        kwargs = {**self._kwargs, **weight_argument(sample_weight, self._score_func)}
        method = next((name for name in self._response_method if hasattr(estimator, name)), None)
        if method is None:
            raise AttributeError(
                f"{name_of(self._score_func)} needs {' or '.join(self._response_method)}, which "
                f"{type(estimator).__name__} lacks. Choose another scoring."
            )
        response = getattr(estimator, method)(X)
        if method != "predict":
            classes = getattr(estimator, "classes_", None)
            if isinstance(response, list) and np.ndim(response[0]) == 2:
                # A multi-label model that gives both probabilities for each label.
                response = np.column_stack([output[:, -1] for output in response])
            elif classes is not None and np.shape(y)[1:] in ((), (1,)):
                classes = np.asarray(classes)
                if self._score_func in _TAKE_CLASSES:
                    kwargs.setdefault("labels", classes)
                if len(classes) == 2:
                    response = positive_scores(response, classes, self._pos_label())
        return self._sign * self._score_func(y, response, **kwargs)

    def set_score_request(self, *, sample_weight: bool | str | None) -> Self:
        """Say whether the weights of a cross-validation's or a search's fits weight this score."""
        self._requests = {"sample_weight": sample_weight}
        return self

    def _requests_for(self, method: str) -> Requests:
        return {"sample_weight": None, **self._requests} if method == "score" else {}

    def parts(self) -> dict[str, Any]:
        """What a model file holds of a scorer."""
        return {
            "score_func": self._score_func,
            "response_method": list(self._response_method),
            "greater_is_better": self._sign > 0,
            "kwargs": self._kwargs,
            "requests": self._requests,
        }

    def _pos_label(self) -> Any:
        if "pos_label" in self._kwargs:
            return self._kwargs["pos_label"]
        parameter = inspect.signature(self._score_func).parameters.get("pos_label")
        return None if parameter is None else parameter.default

    def __repr__(self) -> str:
        parts = [name_of(self._score_func)]
        if self._response_method != ("predict",):
            methods = self._response_method
            parts.append(f"response_method={methods[0] if len(methods) == 1 else methods!r}")
        if self._sign < 0:
            parts.append("greater_is_better=False")
        parts += [f"{name}={value!r}" for name, value in self._kwargs.items()]
        return f"make_scorer({', '.join(parts)})"


@stored_as("metrics._Scorers")
class _Scorers:
    """Several scorers as one, which returns a dict."""

    def __init__(self, scorers: dict[str, Function]) -> None:
        self._scorers = scorers

    def __call__(
        self, estimator: Estimator, X: Data, y: Data = None, sample_weight: Data = None
    ) -> dict[str, Any]:
        return {
            name: scorer(estimator, X, y, **weight_argument(sample_weight, scorer))
            for name, scorer in self._scorers.items()
        }

    def parts(self) -> dict[str, Any]:
        """What a model file holds of several scorers."""
        return {"by_name": self._scorers}


def _are_methods(value: Any) -> bool:
    is_listed = isinstance(value, (list, tuple)) and len(value) > 0
    return is_listed and all(method in get_args(_Method) for method in value)


@checked
def make_scorer(
    score_func: Function,
    *,
    response_method: _Method
    | Annotated[Sequence[_Method], Kind("a list of those", _are_methods)] = "predict",
    greater_is_better: bool = True,
    **kwargs: Any,
) -> Function:
    """Turn ``score_func(y_true, y_pred)`` into ``scorer(estimator, X, y, sample_weight=None)``.

    Parameters
    ----------
    score_func : callable
        The metric, such as ``f1_score``.
    response_method : str or sequence of str
        The model's method whose output is scored, or several, of which the first it has is used.
        With two classes, probabilities are reduced to those of the positive one.
    greater_is_better : bool
        False for a loss, which the scorer then negates.
    **kwargs
        Passed to ``score_func``.

    Examples
    --------
    >>> from brisklearn.metrics import fbeta_score
    >>> make_scorer(fbeta_score, beta=2, pos_label="ill")
    make_scorer(fbeta_score, beta=2, pos_label='ill')
    """
    if removed := sorted({"needs_proba", "needs_threshold"} & set(kwargs)):
        raise ParameterError(f"{removed[0]} is not supported; use response_method instead.")
    methods = (response_method,) if isinstance(response_method, str) else tuple(response_method)
    return _Scorer(score_func, 1 if greater_is_better else -1, methods, kwargs)


def _named_scorers() -> dict[str, _Scorer]:
    scorers = {}

    def add(name: str, metric: Function, methods: tuple[str, ...], **kwargs: Any) -> None:
        scorers[name] = _Scorer(metric, -1 if name.startswith("neg_") else 1, methods, kwargs)

    predictions, probabilities = ("predict",), ("predict_proba",)
    add("accuracy", _agreement.accuracy_score, predictions)
    add("balanced_accuracy", _agreement.balanced_accuracy_score, predictions)
    add("matthews_corrcoef", _agreement.matthews_corrcoef, predictions)
    add("r2", _regression.r2_score, predictions)
    add("adjusted_rand_score", _agreement.adjusted_rand_score, predictions)
    add("mutual_info_score", _agreement.mutual_info_score, predictions)
    add("neg_log_loss", log_loss, probabilities)
    add("neg_brier_score", brier_score_loss, probabilities)
    for area in _AREAS:
        add(area.__name__.removesuffix("_score"), area, ("decision_function", "predict_proba"))
    for scheme in ("ovr", "ovo"):
        for suffix, average in (("", "macro"), ("_weighted", "weighted")):
            name = f"roc_auc_{scheme}{suffix}"
            add(name, _areas.roc_auc_score, probabilities, multi_class=scheme, average=average)
    for name in ("precision", "recall", "f1", "specificity"):
        add(name, metric := getattr(_per_class, f"{name}_score"), predictions)
        for average in ("macro", "micro", "weighted", "samples"):
            add(f"{name}_{average}", metric, predictions, average=average)
    means = ("mean_squared", "root_mean_squared", "mean_absolute", "mean_absolute_percentage")
    for name in (*means, "median_absolute"):
        add(f"neg_{name}_error", getattr(_regression, f"{name}_error"), predictions)
    return scorers


_BY_NAME = _named_scorers()


def get_scorer_names() -> list[str]:
    """The names that ``scoring`` arguments accept.

    Examples
    --------
    >>> "f1_macro" in get_scorer_names()
    True
    """
    return sorted(_BY_NAME)


def get_scorer(scoring: str | Function | None) -> Any:
    """The scorer of that name. A callable, or None, is returned as it is.

    Parameters
    ----------
    scoring : str, callable or None
        One of ``get_scorer_names()``, or a scorer.

    Examples
    --------
    >>> get_scorer("neg_mean_squared_error")
    make_scorer(mean_squared_error, greater_is_better=False)
    """
    if scoring is None or callable(scoring):
        return scoring
    if not isinstance(scoring, str):
        raise ParameterError(f"scoring must be a name, a callable or None; got {scoring!r}.")
    if scoring not in _BY_NAME:
        if scoring in _ONLY_IN_SCIKIT_LEARN:
            raise UnsupportedParameterError(
                f"scoring={scoring!r} is not supported by brisklearn. Pass scikit-learn's scorer, "
                f"sklearn.metrics.get_scorer({scoring!r})."
            )
        close = difflib.get_close_matches(scoring, _BY_NAME, n=3)
        hint = f" The closest are {listing(close)}." if close else ""
        raise ParameterError(
            f"scoring={scoring!r} is not a known scorer.{hint} "
            "metrics.get_scorer_names() lists all, and make_scorer makes others."
        )
    return copy.deepcopy(_BY_NAME[scoring])


def _scorer_of(metric: Function) -> str:
    """How to write a scorer that gives the metric what it takes, and prefers the better model."""
    for scorer in _BY_NAME.values():
        if name_of(scorer._score_func) == metric.__name__:
            return repr(scorer)
    return repr(make_scorer(metric, greater_is_better=not is_loss(metric)))


def check_scoring(
    estimator: Estimator | None = None, scoring: Any = None, *, allow_none: bool = False
) -> Any:
    """The scorer that a ``scoring`` argument stands for.

    Parameters
    ----------
    estimator : estimator, optional
        The model to be scored. It is needed only if ``scoring`` is None.
    scoring : str, callable, list of str, dict or None
        None means the estimator's ``score`` method. A list of names, or a dict of scorings by
        name, gives one scorer that returns a dict.
    allow_none : bool
        Return None, rather than raise, if there is neither ``scoring`` nor a ``score`` method.

    Examples
    --------
    >>> check_scoring(scoring="f1_macro")
    make_scorer(f1_score, average='macro')
    """
    if is_several(scoring):
        if not scoring or len(named := named_scoring(scoring)) < len(scoring):
            raise ParameterError(f"scoring must list each of its scorers once, got {scoring!r}.")
        return _Scorers({name: check_scoring(estimator, one) for name, one in named.items()})
    arguments = list(inspect.signature(scoring).parameters) if inspect.isfunction(scoring) else []
    if arguments[:1] in (["y_true"], ["labels_true"]):
        raise ParameterError(
            f"scoring={scoring.__name__} is a metric, not a scorer; pass {_scorer_of(scoring)}."
        )
    if scoring is not None:
        return get_scorer(scoring)
    if hasattr(estimator, "score"):
        return own_score
    if allow_none:
        return None
    raise TypeError(f"{type(estimator).__name__} has no score method, so scoring must be given.")
