"""Naive Bayes."""

from typing import Any

import numpy as np
from sklearn import naive_bayes as theirs

from brisklearn._to_sklearn.conversion import counterpart, refuse
from brisklearn.naive_bayes import BernoulliNB, ComplementNB, GaussianNB, MultinomialNB


def _with_arrays(model: Any, names: str) -> Any:
    twin = counterpart(model, getattr(theirs, type(model).__name__))
    for name in ("classes_", "class_count_", *names.split()):
        setattr(twin, name, np.array(getattr(model, name)))
    return twin


def _gaussian(model: GaussianNB) -> Any:
    twin = _with_arrays(model, "theta_ var_ class_prior_")
    twin.epsilon_ = model.epsilon_.max()
    if (possible := model.class_prior_ * (model.class_count_ > 0)).any():
        twin.class_prior_ = possible
    return twin


def _counting(model: Any) -> Any:
    logs = model.feature_log_prob_
    if np.isinf(logs).any() or (isinstance(model, BernoulliNB) and (np.exp(logs) == 1).any()):
        refuse(model, "a feature has the probability 0 or 1, which gives NaN there; raise alpha")
    own = " feature_all_" * isinstance(model, ComplementNB)
    return _with_arrays(model, f"class_log_prior_ feature_count_ feature_log_prob_{own}")


CONVERTERS = {
    BernoulliNB: _counting,
    ComplementNB: _counting,
    GaussianNB: _gaussian,
    MultinomialNB: _counting,
}
