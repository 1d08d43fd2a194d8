"""The converter of ``brisklearn.active``: the classifier that has been taught."""

from typing import Any

from brisklearn._to_sklearn.conversion import convert_part, refuse
from brisklearn.active import ActiveLearner


def _taught_model(learner: ActiveLearner) -> Any:
    if learner.estimator_ is None:
        refuse(learner, "it has no classifier until it has been taught two classes")
    return convert_part(learner.estimator_, "the taught model")


CONVERTERS = {ActiveLearner: _taught_model}
