"""Which columns boosting takes as categories, and how many of those fit its bins."""

from __future__ import annotations

from dataclasses import KW_ONLY
from typing import Annotated, Literal

import numpy as np

from brisklearn._input.table import fit_table
from brisklearn._runtime.errors import ParameterError, listing
from brisklearn._runtime.fitted import check_fitted
from brisklearn._runtime.types import Array, Data
from brisklearn._runtime.valid import Range, Values, check_integer
from brisklearn._trees.model import TreeModel


class BinnedTrees(TreeModel):
    """Trees that split between the bins of a column.

    Parameters
    ----------
    max_bins
        The most bins, or categories, of a column, beside one for missing values.
    categorical_features
        Columns of numbers to treat as categories: their names, their positions, or a flag for each
        column. Columns of text and of categorical types always are.

    Attributes
    ----------
    is_categorical_ : ndarray of shape (n_features,) or None
        Flags the columns that hold categories; None if there is no such column.
    """

    _: KW_ONLY
    max_bins: Annotated[int, Range(2, 255)] = 255
    categorical_features: Literal["from_dtype"] | Values | None = "from_dtype"

    @property
    def is_categorical_(self) -> Array | None:
        """A flag for each column, or None if no column holds categories."""
        check_fitted(self)
        flags = self._is_categorical()
        return flags if flags.any() else None

    def _training_rows(self, X: Data, is_new: bool) -> Array:
        """The door of ``fit``. A warm start reads the columns as the first fit did."""
        if is_new:
            table = fit_table(self, X)
            rows = self._learn_columns(table, self._declared_categories())
        elif self._is_categorical()[self._declared_categories()].all():
            rows = self._coded(X)
        else:
            raise ParameterError(
                "warm_start cannot add to categorical_features a column that the fitted trees "
                "take as numbers. Fit a clone."
            )
        for index, schema in self._schemas.items():
            if schema.categories is not None and len(schema.categories) > self.max_bins:
                names = getattr(self, "feature_names_in_", range(self.n_features_in_))
                raise ValueError(
                    f"Column {names[index]!r} of X has {len(schema.categories):,} categories, and "
                    f"the limit is max_bins={self.max_bins} (255 at most). Merge the rare ones, "
                    "leave the column out, or use a forest."
                )
        return rows

    def _declared_categories(self) -> list[int]:
        """The positions of the columns that ``categorical_features`` names."""
        given, n_columns = self.categorical_features, self.n_features_in_
        if given is None or isinstance(given, str):
            return []
        items = np.asarray(given)
        if items.ndim == 1 and items.dtype.kind in "OU":
            names = list(getattr(self, "feature_names_in_", ()))
            if unknown := [name for name in items.tolist() if name not in names]:
                raise ParameterError(
                    f"categorical_features names {listing(unknown)}, but X has no such column."
                )
            return [names.index(name) for name in items.tolist()]
        if items.dtype.kind == "b" and items.shape == (n_columns,):
            return [int(index) for index in np.flatnonzero(items)]
        if items.ndim == 1 and items.dtype.kind != "b":
            last = n_columns - 1
            return [check_integer("categorical_features", i, 0, last) for i in items.tolist()]
        raise ParameterError(
            "categorical_features must be 'from_dtype', None, or a list of names, of positions or "
            f"of one flag for each of the {n_columns} columns; got {given!r}."
        )
