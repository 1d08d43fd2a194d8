"""Linear models that are fitted by stochastic gradient descent. Their twins can learn on."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn import linear_model as theirs

from brisklearn import linear_model as ours
from brisklearn._input.frames import is_sparse
from brisklearn._to_sklearn.conversion import counterpart


def _descent(model: Any) -> Any:
    twin = counterpart(model, getattr(theirs, type(model).__name__), verbose=model.verbose or 0)
    is_classifier = hasattr(model, "classes_")
    if is_classifier:
        twin.classes_ = model.classes_.copy()
    twin.coef_, twin.intercept_ = model.coef_.copy(), np.array(model.intercept_, ndmin=1)
    twin.n_iter_, twin.t_ = model.n_iter_, model.t_
    if model.average:
        shown = twin.coef_.toarray() if is_sparse(twin.coef_) else np.atleast_2d(twin.coef_)
        running = model._average_behind(shown, twin.intercept_)
        # With one boundary, scikit-learn keeps flat arrays.
        rows = 0 if len(shown) == 1 else slice(None)
        twin._standard_coef = running.latest[rows, :-1].copy()
        twin._standard_intercept = running.latest[:, -1].copy()
        has_begun = model.t_ > model.average
        twin._average_coef = has_begun * shown[rows]
        twin._average_intercept = has_begun * twin.intercept_
    return twin


CONVERTERS: dict[type, Callable[[Any], Any]] = {
    ours.SGDClassifier: _descent,
    ours.SGDRegressor: _descent,
}
