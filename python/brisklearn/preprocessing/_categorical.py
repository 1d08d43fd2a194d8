"""What the one-hot and the ordinal encoder share."""

from dataclasses import KW_ONLY, replace
from typing import Annotated, Any, Literal

import numpy as np

from brisklearn._input.column import UNSEEN, Column, as_objects
from brisklearn._input.doubts import warn_of_unseen
from brisklearn._input.table import Table
from brisklearn._runtime.errors import ParameterError
from brisklearn._runtime.fitted import forget
from brisklearn._runtime.traits import with_traits
from brisklearn._runtime.types import Array
from brisklearn._runtime.valid import Count, Kind, ProperShare, Unsupported, Values
from brisklearn.base import BaseEstimator, TransformerMixin
from brisklearn.preprocessing._vocabulary import (
    Vocabulary,
    describe_unknown,
    find_rare,
    learn_categories,
)


def _dtype_code(value: Any) -> str | None:
    try:
        return str(np.dtype(value).kind)
    except TypeError:
        return None


def _is_number_type(value: Any) -> bool:
    return _dtype_code(value) in ("b", "i", "u", "f")


_NumberType = Annotated[Any, Kind("a NumPy type of numbers", _is_number_type)]
_OtherType = Annotated[Any, Kind("a NumPy type", _dtype_code)]


class CategoricalEncoder(TransformerMixin, BaseEstimator):
    """What the one-hot and the ordinal encoder share.

    Parameters
    ----------
    categories : "auto" or one list for each column
        The categories of each column, in the order of the outputs. "auto" takes those that ``fit``
        sees, sorted.
    dtype
        The type of the output.
    min_frequency
        Categories with fewer rows than this, or with a smaller share of the rows, are infrequent
        and share one output.
    max_categories
        The most outputs for one column, the shared one included. The rarest categories share.

    Attributes
    ----------
    categories_ : list of ndarray of shape (n_categories,)
        The categories of each column, with NaN last if there were missing values.
    infrequent_categories_ : list of ndarray of shape (n_infrequent,) or None
        The categories of each column that share an output. It exists only with ``min_frequency``
        or ``max_categories``.
    n_features_in_, feature_names_in_
    """

    _: KW_ONLY
    categories: Literal["auto"] | Values = "auto"
    dtype: _NumberType | Unsupported[_OtherType] = np.float64
    handle_unknown: str = "error"
    min_frequency: Count | ProperShare | None = None
    max_categories: Count | None = None

    _traits = with_traits(allow_nan=True, categorical=True)

    def _learn_vocabularies(self, columns: Table, *, gaps_may_be_rare: bool) -> None:
        listed = [None] * len(columns) if isinstance(self.categories, str) else self.categories
        if not isinstance(listed, (list, tuple, np.ndarray)) or len(listed) != len(columns):
            raise ParameterError(
                f"categories must be 'auto' or one list for each of the {len(columns)} columns, "
                f"got {listed!r:.60}."
            )
        vocabularies = []
        for column, given in zip(columns, listed, strict=True):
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
        if len(shape) != 2 or shape[1] != expected:
            raise ValueError(f"X must have the {expected} columns of transform, got shape {shape}.")


def labels_at(labels: Array, slots: Array) -> Array:
    """The label of each slot, and None where the slot is negative."""
    if (slots < 0).any():
        labels = np.append(as_objects(labels), np.array(None))
    return labels[slots]
