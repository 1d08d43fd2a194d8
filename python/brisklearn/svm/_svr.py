"""Support-vector regression with kernels."""

from dataclasses import KW_ONLY
from typing import ClassVar, Self

import numpy as np

from brisklearn._input.targets import check_targets, check_weights
from brisklearn._runtime.types import Array, Data
from brisklearn._runtime.valid import NonNegative
from brisklearn.base import RegressorMixin
from brisklearn.svm._kernel_machine import KernelMachine, Penalty


class SVR(RegressorMixin, KernelMachine):
    """Support-vector regression: a smooth function that ignores errors below ``epsilon``.

    Scale the features first, and the target too: ``C`` and ``epsilon`` are in its units. The time
    grows with the square of the number of samples. ``X`` may be sparse.

    Parameters
    ----------
    C
        The cost of each unit of error beyond ``epsilon``. Lower values give smoother functions.
    epsilon
        The largest error that costs nothing.
    tol
        Stop once the optimality conditions hold to within this, in the units of the target. If
        the target's range is below 1, it is a share of that range.

    Examples
    --------
    >>> model = SVR(C=100, epsilon=0.01).fit([[0], [1], [2], [3], [4]], [0, 1, 4, 9, 16])
    >>> model.predict([[2], [3]]).round(1).tolist()
    [4.0, 9.0]
    """

    _: KW_ONLY
    C: Penalty = 1.0
    epsilon: NonNegative = 0.1

    _faster_choice: ClassVar[str] = "LinearSVR or HistGradientBoostingRegressor"

    def fit(self, X: Data, y: Data, sample_weight: Data = None) -> Self:
        """Fit to ``X``, (n_samples, n_features), and its targets. A weight is a factor on ``C``."""
        rows = self._read_rows(X)
        targets = check_targets(y, rows.shape[0])
        weights = check_weights(sample_weight, len(targets))
        factors = np.ones(len(targets)) if weights is None else weights
        bounds = np.where(factors > 0, self.C, 0) * factors
        used = targets[factors > 0]
        tol = self.tol * (min(float(used.max()) - float(used.min()), 1) or 1)
        self._fit_machines(
            rows,
            weights,
            bounds,
            np.array([len(used)]),
            tol,
            lambda task: task.regress(targets, self.epsilon),
        )
        return self

    def predict(self, X: Data) -> Array:
        """The predicted target of each sample."""
        return self._apply(X, "pairs")[:, 0]
