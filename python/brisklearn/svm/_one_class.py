"""Novelty detection with kernels."""

from dataclasses import KW_ONLY
from typing import ClassVar, Self

import numpy as np

from brisklearn._input.targets import check_weights
from brisklearn._runtime.fitted import frozen
from brisklearn._runtime.types import Array, Data, Rows
from brisklearn._runtime.valid import Share
from brisklearn.base import OutlierMixin
from brisklearn.svm._kernel_machine import KernelMachine


class OneClassSVM(OutlierMixin, KernelMachine):
    """Finds outliers and novelties, as samples outside a boundary around most of the training data.

    Scale the features first. The time grows with the square of the number of samples. ``X`` may be
    sparse.

    Parameters
    ----------
    nu
        The share of the training samples that may fall outside the boundary.

    Attributes
    ----------
    offset_ : ndarray of shape (1,)
        The score on the boundary: ``decision_function`` is ``score_samples`` minus this.

    Examples
    --------
    >>> model = OneClassSVM(nu=0.2, gamma=0.1).fit([[0], [1], [2], [3], [4]])
    >>> model.predict([[2], [20]]).tolist()
    [1, -1]
    """

    _: KW_ONLY
    nu: Share = 0.5

    _faster_choice: ClassVar[str] = "IsolationForest"

    def fit(self, X: Data, y: Data = None, sample_weight: Data = None) -> Self:
        """Learn the boundary from ``X``, of shape (n_samples, n_features). ``y`` is ignored."""
        rows = self._read_rows(X)
        weights = check_weights(sample_weight, rows.shape[0])
        bounds = np.ones(rows.shape[0]) if weights is None else weights
        # The scores are proportional to the weights and to the kernel.
        tol = self.tol * min(float(bounds.max()) * self._kernel_size(rows), 1)
        sizes = np.array([np.count_nonzero(bounds)])
        self._fit_machines(
            rows, weights, bounds, sizes, 0.4 * tol, lambda task: task.enclose(self.nu)
        )
        # The rest of the tolerance puts the samples on the boundary inside it, where else rounding
        # would decide.
        self.intercept_ = frozen(
            self.intercept_ + np.maximum(tol / 2, 1e-14 * np.abs(self.intercept_))
        )
        self.offset_ = -self.intercept_
        return self

    def _kernel_size(self, rows: Rows) -> float:
        if self.kernel in ("rbf", "poly", "sigmoid"):
            return 1
        largest = max(float(rows.max()), -float(rows.min()))
        return (largest * largest * rows.shape[1] if self.kernel == "linear" else largest) or 1

    def decision_function(self, X: Data) -> Array:
        """A score for each sample: positive inside the boundary, and negative outside."""
        return self._apply(X, "pairs")[:, 0]

    def score_samples(self, X: Data) -> Array:
        """The kernel's weighted sum over the support vectors. Lower is more unusual."""
        scores: Array = self.decision_function(X) + self.offset_
        return scores

    def predict(self, X: Data) -> Array:
        """-1 for each outlier, and 1 for each other sample."""
        return np.where(self.decision_function(X) > 0, 1, -1)
