"""Logistic regression: scikit-learn's own fit, with L-BFGS and the loss in one native call."""

from typing import Any

import numpy as np
from sklearn.linear_model import _logistic
from sklearn.utils.validation import validate_data

from brisklearn._accelerate.borrowing import original
from brisklearn._accelerate.fallback import require
from brisklearn._accelerate.linear.lbfgs import Optimizer
from brisklearn._input.targets import encode_labels
from brisklearn._runtime.types import Array


def fit(self: Any, X: Any, y: Any, sample_weight: Any = None) -> Any:
    require(self.solver == "lbfgs", f"solver={self.solver!r}")
    words = _WordsAsNumbers()
    body = original(type(self).fit, validate_data=words.check, _logistic_regression_path=words.path)
    body(self, X, y, sample_weight)
    if words.classes is not None:
        self.classes_ = words.classes
    return self


def native_path(*args: Any, **kwargs: Any) -> Any:
    return original(_logistic._logistic_regression_path, optimize=Optimizer())(*args, **kwargs)


class _WordsAsNumbers:
    """Shows the fit numbers for labels that are strings, which it would take long to sort."""

    classes: Array | None = None

    def check(self, *args: Any, **kwargs: Any) -> tuple[Any, Array]:
        X, y = validate_data(*args, **kwargs)
        if y.dtype == object and set(map(type, y)) == {str}:
            self.classes, y = encode_labels(y)
        return X, y

    def path(self, X: Any, y: Array, **options: Any) -> Any:
        if self.classes is not None and isinstance(options["class_weight"], dict):
            y, options["classes"] = np.take(self.classes, y), self.classes
        return native_path(X, y, **options)
