"""The converters of ``brisklearn.semi_supervised``."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn import semi_supervised
from sklearn.neighbors import NearestNeighbors

from brisklearn._to_sklearn.conversion import convert_part, counterpart
from brisklearn.semi_supervised import LabelSpreading, SelfTrainingClassifier


def _spreading(model: LabelSpreading) -> Any:
    theirs = semi_supervised.LabelSpreading
    kernel, gamma = ("knn", theirs().gamma) if model._gamma is None else ("rbf", model._gamma)
    twin = counterpart(model, theirs, kernel=kernel, gamma=gamma, n_neighbors=model._n_nearest)
    twin.X_, twin.classes_ = model.X_.astype(np.float64), model.classes_.copy()
    twin.transduction_, twin.n_iter_ = model.transduction_.copy(), model.n_iter_
    # Where no label has reached, we give the classes equal shares, and theirs would divide by 0.
    twin.label_distributions_ = np.maximum(model.label_distributions_, np.finfo(np.float64).tiny)
    if model._gamma is None:
        twin.nn_fit = NearestNeighbors(n_neighbors=model._n_nearest).fit(twin.X_)
    return twin


def _self_trained(model: SelfTrainingClassifier) -> Any:
    # Their wrapper adds nothing to a prediction, and would turn a DataFrame into numbers.
    return convert_part(model.estimator_, "the trained model")


CONVERTERS: dict[type, Callable[[Any], Any]] = {
    LabelSpreading: _spreading,
    SelfTrainingClassifier: _self_trained,
}
