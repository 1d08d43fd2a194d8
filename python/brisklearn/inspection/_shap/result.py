"""What ``shap_values`` returns."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from typing import Any, NamedTuple

import numpy as np

from brisklearn._input.frames import is_sparse
from brisklearn._input.gaps import are_missing
from brisklearn._runtime.errors import listing
from brisklearn._runtime.memory import require_memory
from brisklearn._runtime.types import Array


class Credits(NamedTuple):
    values: Array  # by row, player and output
    base: Array  # by output


def part_of(progress: Callable[[float], object], n_parts: int) -> Callable[[float], object]:
    """For one of several passes over the rows."""
    return progress if n_parts == 1 else lambda n_rows: progress(n_rows / n_parts)


def require_room(n_rows: int, n_players: int, n_outputs: int) -> None:
    require_memory(
        16.0 * n_rows * n_players * n_outputs,
        f"SHAP values of {n_rows:,} rows, {n_players:,} features and {n_outputs:,} output(s)",
        "Pass fewer rows at a time.",
    )


@dataclass(frozen=True, eq=False, repr=False)
class ShapValues:
    """Each feature's part in each prediction. ``shap_values`` describes the attributes."""

    values: Array
    base_values: Array
    data: Any
    feature_names: list[str]
    output_names: list[Any] | None
    units: str
    method: str
    background: str

    def __repr__(self) -> str:
        lines = [
            f"SHAP values of shape {self.values.shape}",
            f"units:      {self.units}",
            f"method:     {self.method}",
            f"background: {self.background}",
        ]
        if self.output_names is not None:
            lines.insert(2, f"explains:   {listing(self.output_names)}")
        return "\n  ".join(lines)

    def to_shap(self) -> Any:
        """The same as a ``shap.Explanation``, for the plots of the shap package."""
        try:
            shap = import_module("shap")
        except ModuleNotFoundError as error:
            raise ImportError("to_shap needs the package shap: pip install shap") from error
        has_outputs = self.values.ndim == 3 and self.output_names is not None
        return shap.Explanation(
            self.values,
            self.base_values,
            self.data.toarray() if is_sparse(self.data) else _sortable(self.data),
            feature_names=self.feature_names,
            output_names=list(map(str, self.output_names or ())) if has_outputs else None,
        )


def _sortable(cells: Array) -> Array:
    """shap sorts a column's values, so among text a missing one must be text too."""
    if cells.dtype != object:
        return cells
    is_text = np.array([str in set(map(type, column)) for column in cells.T])
    return np.where(is_text & are_missing(cells), "missing", cells)
