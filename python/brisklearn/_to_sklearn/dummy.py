"""The converters of ``brisklearn.dummy``."""

from collections.abc import Callable
from typing import Any

from sklearn import dummy

from brisklearn._to_sklearn.conversion import counterpart
from brisklearn.dummy import DummyClassifier, DummyRegressor


def _classifier(model: DummyClassifier) -> Any:
    constant = model.classes_.tolist()[model._choice] if model._strategy == "constant" else None
    # Of single values, scikit-learn takes only integers and text.
    if not isinstance(constant, (int, str, type(None))):
        constant = [constant]
    twin = counterpart(model, dummy.DummyClassifier, strategy=model._strategy, constant=constant)
    twin.classes_, twin.class_prior_ = model.classes_.copy(), model.class_prior_.copy()
    twin.n_classes_, twin.n_outputs_ = model.n_classes_, 1
    twin._strategy, twin.sparse_output_ = model._strategy, False
    return twin


def _regressor(model: DummyRegressor) -> Any:
    twin = counterpart(model, dummy.DummyRegressor)
    twin.constant_, twin.n_outputs_ = model.constant_.copy(), model.n_outputs_
    return twin


CONVERTERS: dict[type, Callable[[Any], Any]] = {
    DummyClassifier: _classifier,
    DummyRegressor: _regressor,
}
