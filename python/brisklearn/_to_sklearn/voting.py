"""The converters of the voting ensembles."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn import clone, ensemble
from sklearn.preprocessing import LabelEncoder
from sklearn.utils import Bunch

from brisklearn._runtime.types import Array
from brisklearn._to_sklearn.contents import find
from brisklearn._to_sklearn.conversion import convert_part, counterpart, refuse
from brisklearn.ensemble import VotingClassifier, VotingRegressor


def _regressor(model: VotingRegressor) -> Any:
    return _with_members(model, ensemble.VotingRegressor, _members(model))


def _classifier(model: VotingClassifier) -> Any:
    members = _members(model)
    for name, member in members.items():
        if not np.array_equal(getattr(member, "classes_", ()), model.classes_):
            refuse(model, f"the classes of estimator {name!r} differ from the ensemble's")
        # Their hard vote counts class numbers, where our members give labels.
        if model.voting == "hard" and not number_classes(member, model.classes_):
            refuse(model, f"estimator {name!r} needs class numbers as y, or else voting='soft'")
    twin = _with_members(model, ensemble.VotingClassifier, members)
    twin.le_ = LabelEncoder()
    twin.classes_ = twin.le_.classes_ = model.classes_.copy()
    return twin


def _members(model: Any) -> dict[str, Any]:
    if list(model._active()) != model._fitted_names:
        raise ValueError("estimators has changed since fit; fit again.")
    fitted = model.named_estimators_.items()
    return {name: convert_part(member, f"member {name!r}") for name, member in fitted}


def _with_members(model: Any, theirs: type, members: dict[str, Any]) -> Any:
    named = {name: members.get(name, "drop") for name, _ in model.estimators}
    twin: Any = counterpart(model, theirs, estimators=clone(list(named.items()), safe=False))
    twin.estimators_, twin.named_estimators_ = list(members.values()), Bunch(**named)
    return twin


def number_classes(member: Any, classes: Array, numbers: Array | None = None) -> bool:
    """Make a converted member predict ``numbers``, or positions in ``classes``, if we know how."""
    numbers = np.arange(len(classes)) if numbers is None else numbers
    if classes.dtype.kind in "iu" and np.array_equal(classes, numbers):
        return True
    parts = find(member, lambda value: hasattr(type(value), "fit"), looks_inside=True)
    labelled = [part for part in parts if np.array_equal(getattr(part, "classes_", ()), classes)]
    for part in labelled:
        state = vars(part)
        # Other libraries' models, and a tuned threshold's scorer, may keep labels anywhere.
        if not type(part).__module__.startswith("sklearn.") or "_curve_scorer" in state:
            return False
        for name in ("constant", "pos_label"):
            if (label := np.ravel(state.get(name))[0]) in classes.tolist():
                state[name] = int(numbers[classes.tolist().index(label)])
        if "classes_" in state:
            part.classes_ = numbers.copy()
    return True


CONVERTERS: dict[type, Callable[[Any], Any]] = {
    VotingClassifier: _classifier,
    VotingRegressor: _regressor,
}
