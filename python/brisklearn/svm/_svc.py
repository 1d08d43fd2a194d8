"""Support-vector classification with kernels."""

from dataclasses import KW_ONLY
from typing import ClassVar, Literal, Self

import numpy as np

from brisklearn._input.targets import apply_class_weight, check_labels, check_weights, learn_classes
from brisklearn._runtime.errors import ParameterError, listing
from brisklearn._runtime.fitted import check_fitted, frozen
from brisklearn._runtime.interop import compatible
from brisklearn._runtime.memory import require_memory
from brisklearn._runtime.seeds import random_source
from brisklearn._runtime.traits import available_if
from brisklearn._runtime.types import Array, Data
from brisklearn._runtime.valid import ClassWeight, Seed, parameter
from brisklearn.base import ClassifierMixin
from brisklearn.exceptions import NotFittedError
from brisklearn.svm._kernel_machine import KernelMachine, Penalty

_with_probabilities = available_if(
    lambda self: self.probability != "deprecated" and self.probability,
    "Fit it with probability=True, or use decision_function.",
)


class SVC(ClassifierMixin, KernelMachine):
    """A support-vector classifier: the widest margin between classes, as a kernel measures it.

    Each pair of classes has its own machine, and the machines vote. Scale the features first. The
    time grows with the square of the number of samples. ``X`` may be sparse.

    Parameters
    ----------
    C
        The cost of a sample on the wrong side of the margin. Lower values give smoother boundaries.
    probability
        Enable ``predict_proba``, which takes five more fits. The default value is scikit-learn's
        placeholder, and means False.
    class_weight
        A factor on ``C`` for each label. "balanced" makes it inverse to the class's size.
    decision_function_shape
        With more than two classes, "ovr" gives a score for each class, and "ovo" for each pair.
    break_ties
        Among classes with equal votes, predict the one with the highest score, and not the first.
    random_state
        The seed of the folds for ``probability``. Nothing else is random.

    Attributes
    ----------
    n_support_ : ndarray of shape (n_classes,)
        The number of support vectors of each class. They are listed class by class.
    dual_coef_ : ndarray or sparse array of shape (n_classes - 1, n_SV)
        The weight of each support vector against each of the other classes, in order.
    intercept_ : ndarray of shape (n_pairs,)
        The constant for each pair of classes: (0, 1), (0, 2), ..., (1, 2), ...
    coef_ : ndarray or sparse array of shape (n_pairs, n_features)
    n_iter_ : ndarray of shape (n_pairs,)
    class_weight_ : ndarray of shape (n_classes,)
        The factor on ``C`` for each class.
    probA_, probB_ : ndarray of shape (n_pairs,)
        The slope and offset of each pair's sigmoid. They are empty without ``probability``.
    classes_

    Examples
    --------
    >>> X, y = [[0, 0], [1, 1], [0, 1], [1, 0]], ["same", "same", "other", "other"]
    >>> SVC().fit(X, y).predict([[0.9, 0.8], [0.1, 0.8]]).tolist()
    ['same', 'other']
    """

    _: KW_ONLY
    C: Penalty = 1.0
    probability: bool | Literal["deprecated"] = "deprecated"
    class_weight: ClassWeight = None
    decision_function_shape: Literal["ovr", "ovo"] = "ovr"
    break_ties: bool = False
    random_state: Seed = None

    _faster_choice: ClassVar[str] = "LinearSVC or HistGradientBoostingClassifier"

    def fit(self, X: Data, y: Data, sample_weight: Data = None) -> Self:
        """Fit to ``X``, (n_samples, n_features), and its labels. A weight is a factor on ``C``."""
        rows = self._read_rows(X)
        classes, codes = learn_classes(check_labels(y, rows.shape[0]))
        weights = check_weights(sample_weight, len(codes))
        counts = np.bincount(codes if weights is None else codes[weights > 0], None, len(classes))
        self.classes_, self.class_weight_ = classes, self._class_factors(classes, counts)
        if len(present := classes[counts * self.class_weight_ > 0]) < 2:
            raise ValueError(
                f"y has only one class{'' if len(classes) == 1 else ' with a positive weight'}, "
                f"{listing(present)}; a boundary needs two."
            )
        weights = self.class_weight_[codes] * (1 if weights is None else weights)
        bounds = np.where(weights > 0, self.C, 0) * weights
        require_memory(
            150 * len(classes) ** 2 + 32 * len(classes) * len(codes),
            f"A machine for each pair of {len(classes):,} classes",
            "Use LinearSVC, or fewer classes.",
        )
        sizes, seed = np.add.outer(counts, counts)[np.triu_indices(len(classes), 1)], None
        if self.probability is True:
            sizes = np.concatenate([sizes, np.repeat(sizes * 4 // 5, 5)])
            seed = int(random_source(self.random_state).randint(2**31 - 1))
        machine = self._fit_machines(
            rows,
            weights,
            bounds,
            sizes,
            self.tol,
            lambda task: task.classify(codes, len(classes), seed),
        ).machine
        self.probA_, self.probB_ = frozen(machine.sigmoid_slopes), frozen(machine.sigmoid_offsets)
        return self

    def _class_factors(self, classes: Array, counts: Array) -> Array:
        if self.class_weight == "balanced":
            # By the number of samples, whatever their weights, as in scikit-learn.
            factors: Array = counts.sum() / np.count_nonzero(counts) / np.maximum(counts, 1)
            return factors
        given = apply_class_weight(self.class_weight, classes, np.arange(len(classes)), None)
        return np.ones(len(classes)) if given is None else given

    def decision_function(self, X: Data) -> Array:
        """Scores that rise with the confidence in a class.

        With two classes the shape is (n_samples,), and a positive score means the second class.
        With more, a class's score is its number of votes plus a fraction that grows with its
        margins. "ovo" gives instead the margin of each pair, positive for the pair's first class.
        """
        check_fitted(self)
        if len(self.classes_) == 2:
            return -self._apply(X, "pairs")[:, 0]
        is_by_pair = parameter(self, "decision_function_shape") == "ovo"
        return self._apply(X, "pairs" if is_by_pair else "votes")

    def predict(self, X: Data) -> Array:
        """The class with most votes for each sample."""
        check_fitted(self)
        breaks_ties = parameter(self, "break_ties")
        if breaks_ties and self.decision_function_shape == "ovo":
            raise ParameterError("break_ties must be False when decision_function_shape is 'ovo'.")
        if breaks_ties and len(self.classes_) > 2:
            winners = self._apply(X, "votes").argmax(axis=1)
        else:
            winners = self._apply(X, "winner")[:, 0].astype(np.intp)
        labels: Array = self.classes_[winners]
        return labels

    @_with_probabilities
    def predict_proba(self, X: Data) -> Array:
        """The probability of each class, of shape (n_samples, n_classes).

        Near a boundary, and with few samples, the likeliest class may not be that of ``predict``.
        """
        check_fitted(self)
        if len(self.probA_) == 0:
            raise compatible(NotFittedError)(
                "This SVC was fitted with probability=False; fit it again for predict_proba."
            )
        return self._apply(X, "probabilities")

    @_with_probabilities
    def predict_log_proba(self, X: Data) -> Array:
        """The logarithm of ``predict_proba``."""
        logarithms: Array = np.log(self.predict_proba(X))
        return logarithms
