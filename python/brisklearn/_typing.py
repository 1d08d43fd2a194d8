"""Names for the types that recur in signatures."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

Array: TypeAlias = np.ndarray[Any, np.dtype[Any]]
# Lists, arrays, DataFrames and Series of any library: the input door sorts them out.
Data: TypeAlias = Any
# Ours, scikit-learn's, or anything else with their methods.
Estimator: TypeAlias = Any
Seed: TypeAlias = "int | np.random.RandomState | np.random.Generator | None"
# Receives the number of units finished since its last call.
Progress: TypeAlias = Callable[[int], object] | None
