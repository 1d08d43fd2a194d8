"""What the one-hot and the ordinal encoder share."""

from dataclasses import KW_ONLY, replace
from functools import cached_property
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np

from brisklearn._input.column import UNSEEN, Column, as_objects
from brisklearn._input.doubts import warn_of_unseen
from brisklearn._input.lookup import by_cell
from brisklearn._input.table import Lookups, Table
from brisklearn._runtime.fitted import forget
from brisklearn._runtime.traits import with_traits
from brisklearn._runtime.types import Array, Data, Output
from brisklearn._runtime.valid import Count, Kind, ProperShare, Unsupported, Values, is_ours
from brisklearn.base import BaseEstimator, TransformerMixin
from brisklearn.preprocessing._vocabulary import (
    Vocabulary,
    describe_unknown,
    find_rare,
    given_categories,
    learn_categories,
)

# Writing down so few columns of a C-ordered matrix costs less than transposing it afterwards.
_NARROW = 16


def _dtype_code(value: Any) -> str | None:
    try:
        return str(np.dtype(value).kind)
    except TypeError:
        return None


def _is_number_type(value: Any) -> bool:
    return _dtype_code(value) in ("b", "i", "u", "f")


_NumberType = Annotated[Any, Kind("a NumPy type of numbers", _is_number_type)]
_OtherType = Annotated[Any, Kind("a NumPy type", _dtype_code)]


class Outputs:
    """For each column, the number that each category becomes, and last that of an unknown one."""

    def __init__(self, numbers: list[Array], vocabularies: list[Vocabulary], width: int) -> None:
        self.numbers, self.width = numbers, width
        self._vocabularies = vocabularies

    @cached_property
    def lookups(self) -> Lookups:
        lookups: Lookups = []
        for numbers, vocabulary in zip(self.numbers, self._vocabularies, strict=True):
            listed, n_known = numbers.tolist(), len(vocabulary.known)
            for_gap = listed[n_known] if vocabulary.has_gap else None
            lookups.append(by_cell(vocabulary.known, listed[:n_known], for_gap))
        return lookups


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
        The maximum number of outputs for one column, including one that the rarest categories
        share.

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

    # What handle_unknown may be set to, for the error about unknown categories.
    _lenient: ClassVar[str]

    def fit(self, X: Data, y: Data = None) -> Self:
        """Learn the categories of each column of ``X``, (n_samples, n_features)."""
        self._fit(X)
        return self

    def fit_transform(self, X: Data, y: Data = None, **fit_params: Any) -> Output:
        """Fit, and transform the same rows."""
        if fit_params or not is_ours(type(self)):
            return super().fit_transform(X, y, **fit_params)
        return self._transform(self._fit(X))

    def _fit(self, X: Data) -> Table:
        raise NotImplementedError

    def _transform(self, table: Table) -> Output:
        raise NotImplementedError

    def _learn_vocabularies(self, columns: Table, *, gaps_may_be_rare: bool) -> None:
        listed = given_categories(self.categories, len(columns))
        vocabularies = []
        for column, given in zip(columns, listed, strict=True):
            vocabulary, counts = learn_categories(column, given)
            n_rows = len(column.gaps)
            if counts.sum() < n_rows and self.handle_unknown == "error":
                unknown = describe_unknown(column, vocabulary.positions(column))
                raise ValueError(f"{unknown} Add them to categories, or set handle_unknown.")
            eligible = counts if gaps_may_be_rare else counts[: len(vocabulary.known)]
            rare = find_rare(eligible, n_rows, self.min_frequency, self.max_categories)
            rare = np.append(rare, False) if len(rare) < len(counts) else rare
            vocabularies.append(replace(vocabulary, rare=rare))
        self._vocabularies = vocabularies
        self.categories_ = [vocabulary.categories for vocabulary in vocabularies]
        forget(self, "infrequent_categories_")
        if self.min_frequency is not None or self.max_categories is not None:
            self.infrequent_categories_ = [
                each.categories[each.rare] if each.rare.any() else None for each in vocabularies
            ]

    def _encode(self, table: Table, outputs: Outputs) -> Array:
        """Each cell's number among ``outputs``, of shape (n_samples, n_features)."""
        dtype = outputs.numbers[0].dtype
        if table.is_short():
            coded, left = table.code_plainly(outputs.lookups)
            coded = coded.astype(dtype, copy=False)
            for index in left:
                coded[:, index] = self._encode_column(table.column(index), index, outputs)
            return coded
        coded = np.empty(table.shape, dtype, "C" if len(table) <= _NARROW else "F")
        for index, column in enumerate(table):
            coded[:, index] = self._encode_column(column, index, outputs)
        return np.ascontiguousarray(coded)

    def _encode_column(self, column: Column, index: int, outputs: Outputs) -> Array:
        vocabulary, numbers = self._vocabularies[index], outputs.numbers[index]
        found = column.find(vocabulary.known)
        are_gaps_known = vocabulary.has_gap or len(column.entries) == len(column.gaps)
        if are_gaps_known and UNSEEN not in found:
            return column.per_row(numbers.take(found), numbers[len(vocabulary.known)])
        positions = column.per_row(found, len(vocabulary.known) if vocabulary.has_gap else UNSEEN)
        self._report_unknown(column, index, positions)
        return numbers.take(np.where(positions == UNSEEN, -1, positions))

    def _report_unknown(self, column: Column, index: int, positions: Array) -> None:
        if self.handle_unknown == "error":
            raise ValueError(
                f"{describe_unknown(column, positions)} Fit on rows that have them, or set "
                f"handle_unknown={self._lenient!r}."
            )
        if self.handle_unknown != "warn":
            warn_of_unseen(column, positions, self._vocabularies[index].known)

    def _check_width(self, shape: tuple[int, ...], expected: int) -> None:
        if len(shape) != 2 or shape[1] != expected:
            raise ValueError(f"X must have the {expected} columns of transform, got shape {shape}.")


def labels_at(labels: Array, slots: Array) -> Array:
    """The label of each slot, and None where the slot is negative."""
    if (slots < 0).any():
        labels = np.append(as_objects(labels), np.array(None))
    return labels[slots]
