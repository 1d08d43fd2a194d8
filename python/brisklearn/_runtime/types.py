"""Names for the types that recur in signatures."""

from collections.abc import Callable, Iterable
from typing import Any, Protocol, Self, TypeAlias

import numpy as np

Array: TypeAlias = np.ndarray[Any, np.dtype[Any]]


class _HasShape(Protocol):
    """An array, DataFrame, Series or sparse matrix of any library."""

    @property
    def shape(self) -> tuple[Any, ...]: ...


class _HasArray(Protocol):
    def __array__(self) -> Array: ...


# What users pass, before the input door has sorted it out. None is an argument left out.
Data: TypeAlias = _HasShape | _HasArray | Iterable[Any] | None
# What users get where that depends on settings: an array, a sparse matrix or their own kind of
# DataFrame. A union would make every caller narrow it.
Output: TypeAlias = Any
# SciPy's CSR array, as the input door gives it; and that or a dense matrix.
Sparse: TypeAlias = Any
Rows: TypeAlias = Any
# Receives the number of units finished since its last call.
Progress: TypeAlias = Callable[[int], object] | None


class Estimator(Protocol):
    """Ours, scikit-learn's, or anything else with their methods."""

    def get_params(self, deep: bool = True) -> dict[str, Any]: ...
    def set_params(self, **params: Any) -> Self: ...
    def fit(self, *args: Any, **kwargs: Any) -> Any: ...


class Predictor(Estimator, Protocol):
    def predict(self, *args: Any, **kwargs: Any) -> Any: ...


class Transformer(Estimator, Protocol):
    def transform(self, *args: Any, **kwargs: Any) -> Any: ...
