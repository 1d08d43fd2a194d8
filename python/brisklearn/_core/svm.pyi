from typing import Any

from brisklearn._runtime.types import Array, Rows

SVM_PROGRESS_PER_PROBLEM: int

def fit_svm_classes(
    task: Any, labels: Array, n_classes: int, seed: int | None, /
) -> tuple[Any, ...]:
    """The fields of a ``Solution`` for a ``Task``. A seed asks for the sigmoids too."""

def fit_svm_regression(task: Any, targets: Array, epsilon: float, /) -> tuple[Any, ...]: ...
def fit_svm_one_class(task: Any, nu: float, /) -> tuple[Any, ...]: ...

class SvmPredictor:
    def __init__(self, machine: Any, vectors: Rows, centre: Array, /) -> None: ...
    def predict(self, X: Rows, output: str, threads: int, /) -> Array:
        """A float64 matrix of "pairs", "winner", "votes" or "probabilities"."""
