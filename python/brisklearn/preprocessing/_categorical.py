"""What the one-hot and the ordinal encoder share."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from brisklearn._input.column import UNSEEN, Column, as_objects
from brisklearn._input.doubts import warn_of_unseen
from brisklearn._input.table import Table
from brisklearn._runtime.checks import ParameterError
from brisklearn._runtime.fitted import check_fitted, forget
from brisklearn._runtime.traits import with_traits
from brisklearn._runtime.types import Array
from brisklearn.base import BaseEstimator, TransformerMixin
from brisklearn.preprocessing._vocabulary import (
    Vocabulary,
    describe_unknown,
    find_rare,
    learn_categories,
)


class CategoricalEncoder(TransformerMixin, BaseEstimator):
    categories: Any
    dtype: Any
    handle_unknown: str
    min_frequency: float | None
    max_categories: int | None

    def _learn_vocabularies(self, columns: Table, *, gaps_may_be_rare: bool) -> None:
        vocabularies = []
        for column, given in zip(columns, self._given_categories(len(columns)), strict=True):
            vocabulary, counts = learn_categories(column, given)
            n_rows = len(column.gaps)
            if counts.sum() < n_rows and self.handle_unknown == "error":
                unknown = describe_unknown(column, vocabulary.positions(column))
                raise ValueError(f"{unknown} Add them to categories, or set handle_unknown.")
            eligible = counts if gaps_may_be_rare else counts[: len(vocabulary.known)]
            rare = find_rare(eligible, n_rows, self.min_frequency, self.max_categories)
            rare = np.pad(rare, (0, len(counts) - len(rare)))
            vocabularies.append(replace(vocabulary, rare=rare))
        self._vocabularies = vocabularies
        self.categories_ = [vocabulary.categories for vocabulary in vocabularies]
        forget(self, "infrequent_categories_")
        if self.min_frequency is not None or self.max_categories is not None:
            self.infrequent_categories_ = [
                each.categories[each.rare] if each.rare.any() else None for each in vocabularies
            ]

    def _given_categories(self, n_columns: int) -> list[Any]:
        given = self.categories
        if isinstance(given, str) and given == "auto":
            return [None] * n_columns
        if not isinstance(given, (list, tuple, np.ndarray)) or len(given) != n_columns:
            raise ParameterError(
                f"categories must be 'auto' or one list for each of the {n_columns} columns, "
                f"got {given!r:.60}."
            )
        return list(given)

    def _output_dtype(self) -> np.dtype[Any]:
        try:
            dtype: np.dtype[Any] = np.dtype(self.dtype)
        except TypeError:
            dtype = np.dtype(object)
        if dtype.kind not in "biuf":
            raise ParameterError(f"dtype must be a NumPy type of numbers, got {self.dtype!r}.")
        return dtype

    def _positions(self, column: Column, vocabulary: Vocabulary, lenient: str) -> Array:
        positions = vocabulary.positions(column)
        if self.handle_unknown == "error" and (positions == UNSEEN).any():
            raise ValueError(
                f"{describe_unknown(column, positions)} Fit on rows that have them, or set "
                f"handle_unknown={lenient!r}."
            )
        if self.handle_unknown != "warn":
            warn_of_unseen(column, positions, vocabulary.known)
        return positions

    def _check_width(self, shape: tuple[int, ...], expected: int) -> None:
        check_fitted(self)
        if len(shape) != 2 or shape[1] != expected:
            raise ValueError(f"X must have the {expected} columns of transform, got shape {shape}.")

    _traits = with_traits(allow_nan=True, categorical=True)


def labels_at(labels: Array, slots: Array) -> Array:
    """The label of each slot, and None where the slot is negative."""
    if (slots < 0).any():
        labels = np.append(as_objects(labels), np.array(None))
    return labels[slots]
