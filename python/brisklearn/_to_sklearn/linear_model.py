"""Linear models. Their parameters are restated so that a refit has the same objective."""

import copy
import inspect
import math
from collections.abc import Callable
from typing import Any, NoReturn

import numpy as np
from sklearn import linear_model as theirs
from sklearn import metrics

from brisklearn import linear_model as ours
from brisklearn._runtime.errors import warn
from brisklearn._scoring.calls import own_score
from brisklearn._to_sklearn import sgd
from brisklearn._to_sklearn.conversion import counterpart, refuse
from brisklearn.metrics import get_scorer

_SHARED = """classes_ coef_ intercept_ n_iter_ rank_ dual_gap_ alpha_ alphas_ mse_path_ best_score_
    cv_results_""".split()  # noqa: SIM905


def _twin(model: Any, **parameters: Any) -> Any:
    kind = getattr(theirs, type(model).__name__)
    twin = counterpart(model, kind, **parameters)
    # Some of these have no effect here, and scikit-learn takes fewer values for them.
    state = vars(twin)
    if "verbose" in state:
        twin.verbose = twin.verbose or 0
    if isinstance(state.get("random_state"), np.random.Generator):
        twin.random_state = None
    if "cv" in state and _is_ours(twin.cv):
        twin.cv = getattr(twin.cv, "n_splits", None)
    state.update({name: getattr(model, name) for name in _SHARED if hasattr(model, name)})
    return copy.deepcopy(twin)


def _is_ours(value: object) -> bool:
    return getattr(value, "__module__", "").startswith("brisklearn.")


def _logistic(model: Any) -> Any:
    l1_ratio = {"l1": 1.0, "l2": 0.0, None: 0.0}.get(model.penalty, model.l1_ratio or 0.0)
    strength = math.inf if model.penalty is None else model.C
    solver = model.solver
    if solver == "liblinear" and strength == math.inf:
        solver = "lbfgs"
    if l1_ratio and not (solver == "liblinear" and l1_ratio == 1):
        solver = "saga"
    is_dual = model.dual and solver == "liblinear" and not l1_ratio
    penalties = {"penalty": "deprecated", "C": strength, "l1_ratio": l1_ratio}
    return _twin(model, **penalties, solver=solver, dual=is_dual, n_jobs=None)


def _logistic_search(model: Any) -> Any:
    lists_ratios = model.l1_ratios_[0] is not None
    ratios = model.l1_ratios_.tolist() if lists_ratios else [0.0]
    ratios = {"l1": [1.0], "l2": [0.0]}.get(model.penalty, ratios)
    solver = model.solver
    if any(ratios) and not (solver == "liblinear" and set(ratios) == {1}):
        solver = "saga"
    twin = _twin(
        model,
        penalty="deprecated",
        l1_ratios=ratios,
        solver=solver,
        dual=model.dual and solver == "liblinear" and not any(ratios),
        scoring=_their_scoring(model),
        use_legacy_attributes=bool(model.use_legacy_attributes),
        n_jobs=None,
    )
    for name in ("C_", "Cs_", "l1_ratio_", "l1_ratios_", "scores_", "coefs_paths_"):
        setattr(twin, name, copy.deepcopy(getattr(model, name)))
    return twin


def _their_scoring(model: Any) -> Any:
    scoring = model.scoring
    if scoring in (None, "warn", own_score):
        return None
    if scoring in metrics.get_scorer_names() or not _is_ours(scorer := get_scorer(scoring)):
        return scoring
    if (twin := _their_scorer(scorer)) is None:
        uses = "score and a new fit" if hasattr(model, "classes_") else "a new fit"
        warn(
            UserWarning,
            f"scikit-learn has no scorer for scoring={scoring!r}, so the converted "
            f"{type(model).__name__} has scoring=None. It predicts the same, but {uses} will go "
            "by the default. Choose another with set_params.",
        )
    return twin


def _their_scorer(scorer: Any) -> Any:
    """One of ``make_scorer``'s, around the user's metric or their one of the same name."""
    if (metric := getattr(scorer, "_score_func", None)) is None:
        return None
    if _is_ours(metric):
        metric = getattr(metrics, metric.__name__, None)
        if metric is None or scorer._kwargs.keys() - inspect.signature(metric).parameters.keys():
            return None
    methods, is_gain = scorer._response_method, scorer._sign > 0
    return metrics.make_scorer(
        metric, response_method=methods, greater_is_better=is_gain, **scorer._kwargs
    )


def _least_squares(model: Any) -> Any:
    twin = _twin(model)
    # A fit with positive=True has neither.
    if hasattr(model, "rank_"):
        twin.singular_ = np.zeros(model.n_features_in_)
        twin.singular_[: model.rank_] = model.singular_
    return twin


def _ridge(model: Any) -> Any:
    suits = model.solver == "auto" or (model.solver == "lbfgs") == model.positive
    alpha = np.asarray(model.alpha) if np.ndim(model.alpha) else model.alpha
    twin = _twin(model, alpha=alpha, solver=model.solver if suits else "auto")
    twin.n_iter_, twin.solver_ = None, "lbfgs" if model.positive else "cholesky"
    return twin


def _ridge_search(model: Any) -> Any:
    alphas = model.alphas if np.ndim(model.alphas) else [model.alphas]
    return _twin(model, alphas=alphas, scoring=_their_scoring(model))


def _descent(model: Any) -> Any:
    is_auto = isinstance(model.precompute, str) and not isinstance(model, ours.LassoCV)
    return _twin(model, precompute=False if is_auto else model.precompute)


def _perceptron(model: Any) -> Any:
    twin = _twin(model)
    # Its partial_fit counts steps on from here, which a constant rate ignores.
    twin.t_ = 1.0
    return twin


def _bayesian(model: Any) -> NoReturn:
    refuse(model, "it averages over many boundaries. For one boundary, use LogisticRegression")


CONVERTERS: dict[type, Callable[[Any], Any]] = {
    **sgd.CONVERTERS,
    ours.BayesianLinearClassifier: _bayesian,
    ours.ElasticNet: _descent,
    ours.Lasso: _descent,
    ours.LassoCV: _descent,
    ours.LinearRegression: _least_squares,
    ours.LogisticRegression: _logistic,
    ours.LogisticRegressionCV: _logistic_search,
    ours.Perceptron: _perceptron,
    ours.Ridge: _ridge,
    ours.RidgeCV: _ridge_search,
}
