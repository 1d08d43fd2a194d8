"""``LogisticRegressionCV``: scikit-learn's search, with each path of fits run natively."""

from typing import Any

from sklearn.linear_model import _logistic

from brisklearn._accelerate.borrowing import original
from brisklearn._accelerate.fallback import require
from brisklearn._accelerate.linear.logistic import native_path


def fit(self: Any, X: Any, y: Any, sample_weight: Any = None, **params: Any) -> Any:
    require(self.solver == "lbfgs", f"solver={self.solver!r}")
    body = original(
        type(self).fit, _logistic_regression_path=native_path, _log_reg_scoring_path=_scored_path
    )
    return body(self, X, y, sample_weight, **params)


def _scored_path(*args: Any, **kwargs: Any) -> Any:
    body = original(_logistic._log_reg_scoring_path, _logistic_regression_path=native_path)
    return body(*args, **kwargs)
