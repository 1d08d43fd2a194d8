"""Linear support-vector machines."""

from collections.abc import Callable
from typing import Any

from sklearn import svm as theirs

from brisklearn import svm as ours
from brisklearn._to_sklearn.conversion import counterpart


def _linear_machine(model: Any) -> Any:
    # Theirs refuses a form of the problem that it has no solver for.
    lacks_primal = not model.loss.startswith("squared")
    lacks_dual = getattr(model, "penalty", "l2") == "l1"
    dual = "auto" if (lacks_dual if model.dual else lacks_primal) else model.dual
    kind = getattr(theirs, type(model).__name__)
    twin = counterpart(model, kind, dual=dual, verbose=model.verbose or 0)
    twin.coef_, twin.n_iter_ = model.coef_.copy(), model.n_iter_
    twin.intercept_ = model.intercept_.copy()
    if hasattr(model, "classes_"):
        twin.classes_ = model.classes_.copy()
    return twin


CONVERTERS: dict[type, Callable[[Any], Any]] = {
    ours.LinearSVC: _linear_machine,
    ours.LinearSVR: _linear_machine,
}
