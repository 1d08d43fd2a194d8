"""Which of scikit-learn's steps, ensembles and scorers a search can share work among."""

from numbers import Integral
from typing import Any

from sklearn.pipeline import Pipeline

from brisklearn._accelerate.replaced import has_replaced_method
from brisklearn._meta.common_work import Steps
from brisklearn._meta.likeness import is_plain
from brisklearn._meta.prefixes import Prefixes
from brisklearn._runtime.requests import is_passthrough
from brisklearn._scoring.calls import only_predicts


def _is_silent(estimator: Any) -> bool:
    is_watched = getattr(estimator, "verbose", 0) or getattr(estimator, "_skl_callbacks", None)
    return not (is_watched or has_replaced_method(type(estimator), vars(estimator)))


def is_known(estimator: Any) -> bool:
    """Whether nobody could tell that one of its fits was left out."""
    if not (hasattr(estimator, "get_params") and is_plain(estimator)):
        return False
    parts = [estimator, *estimator.get_params().values()]
    return all(_is_silent(p) for p in parts if hasattr(p, "fit") and not isinstance(p, type))


def is_known_scorer(scorer: Any) -> bool:
    kind = type(scorer).__name__ if type(scorer).__module__.startswith("sklearn.") else None
    if kind == "_MultimetricScorer":
        return all(map(is_known_scorer, scorer._scorers.values()))
    return kind == "_PassthroughScorer" or only_predicts(scorer)


def is_open_pipeline(model: Any) -> bool:
    if type(model) is not Pipeline or not _is_silent(model):
        return False
    return model.memory is None and model.transform_input is None


def steps_of(model: Any) -> Steps:
    return list(model.steps) if is_open_pipeline(model) else [("", model)]


def count_known_steps(model: Any) -> int:
    """How many transformers in a row, from the first, are known."""
    known = [is_known(step) for _, step in steps_of(model)[:-1] if not is_passthrough(step)]
    return [*known, False].index(False)


def _by_slicing(length: str, *names: str) -> Prefixes:
    """Only what predictions read is cut, since known scorers look at nothing else."""

    def applies(model: Any, is_inspected: bool) -> bool:
        count = getattr(model, length)
        is_valid = isinstance(count, Integral) and not isinstance(count, bool) and int(count) > 0
        is_seeded = model.random_state is not None
        return is_valid and is_seeded and not getattr(model, "oob_score", False)

    def cut(model: Any, longest: Any) -> float:
        for name in names:
            setattr(model, name, getattr(longest, name)[: getattr(model, length)])
        return len(getattr(model, names[0])) / max(1, len(getattr(longest, names[0])))

    return Prefixes(length, applies, cut)


# Neighbours are not here: which of several equally near rows scikit-learn takes depends on k.
_PREFIXES = {
    "RandomForest": _by_slicing("n_estimators", "estimators_"),
    "ExtraTrees": _by_slicing("n_estimators", "estimators_"),
    "Bagging": _by_slicing("n_estimators", "estimators_", "estimators_features_"),
    "AdaBoost": _by_slicing("n_estimators", "estimators_", "estimator_weights_"),
    "GradientBoosting": _by_slicing("n_estimators", "estimators_"),
    "HistGradientBoosting": _by_slicing("max_iter", "_predictors"),
}


def prefixes_of(model: Any) -> Prefixes | None:
    kind = type(model)
    prefixes = _PREFIXES.get(kind.__name__.removesuffix("Classifier").removesuffix("Regressor"))
    if prefixes is None or not kind.__module__.startswith("sklearn.ensemble."):
        return None
    return prefixes if prefixes.applies(model, False) and is_known(model) else None
