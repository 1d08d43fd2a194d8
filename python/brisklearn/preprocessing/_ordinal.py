"""One whole number for each category or label."""

from dataclasses import KW_ONLY
from numbers import Real
from typing import Annotated, Any, Literal, Self

import numpy as np

from brisklearn._input.column import UNSEEN, column_from_array, join_columns, with_gap
from brisklearn._input.features import input_names
from brisklearn._input.numbers import as_cells, as_floats, check_matrix
from brisklearn._input.table import Table, fit_table, predict_table
from brisklearn._runtime.errors import ParameterError, listing
from brisklearn._runtime.fitted import check_fitted
from brisklearn._runtime.traits import with_traits
from brisklearn._runtime.types import Array, Data, Output
from brisklearn._runtime.valid import Kind
from brisklearn.base import BaseEstimator
from brisklearn.preprocessing._categorical import CategoricalEncoder, Outputs, labels_at
from brisklearn.preprocessing._vocabulary import (
    Vocabulary,
    describe_unknown,
    learn_categories,
    listed_categories,
)

_SpareCode = (
    int | Annotated[float, Kind("NaN", lambda value: isinstance(value, Real) and value != value)]
)


class OrdinalEncoder(CategoricalEncoder):
    """Number the categories of each column from 0, in sorted order or in the order given.

    Infrequent categories share the highest code.

    Parameters
    ----------
    handle_unknown
        Whether a category that ``fit`` did not see raises, or gets ``unknown_value``.
    unknown_value
        The code of categories that ``fit`` did not see, under "use_encoded_value".
    encoded_missing_value
        The code of missing values, in a column where ``fit`` saw some.

    Examples
    --------
    >>> OrdinalEncoder(categories=[["low", "high"]]).fit_transform([["high"], ["low"]]).tolist()
    [[1.0], [0.0]]
    """

    _: KW_ONLY
    handle_unknown: Literal["error", "use_encoded_value"] = "error"
    unknown_value: _SpareCode | None = None
    encoded_missing_value: _SpareCode = np.nan

    _lenient = "use_encoded_value"

    def _fit(self, X: Data) -> Table:
        if (self.handle_unknown == "error") != (self.unknown_value is None):
            raise ParameterError(
                "unknown_value must be set if handle_unknown is 'use_encoded_value', and only then."
            )
        columns = fit_table(self, X)
        self._learn_vocabularies(columns, gaps_may_be_rare=False)
        for column, vocabulary in zip(columns, self._vocabularies, strict=True):
            n_codes = len(_without_gap(vocabulary).slot_labels())
            self._check_fits(f"{column.title} needs the code", max(n_codes - 1, 0))
            if self.unknown_value is not None:
                self._check_spare("unknown_value", self.unknown_value, n_codes)
            if vocabulary.has_gap:
                self._check_spare("encoded_missing_value", self.encoded_missing_value, n_codes)
        return columns

    def _check_spare(self, name: str, code: float, n_codes: int) -> None:
        if 0 <= code < n_codes:
            raise ParameterError(f"{name} is {code}, which is a category's code; try -1.")
        self._check_fits(f"{name} is", code)

    def _check_fits(self, subject: str, code: float) -> None:
        dtype: np.dtype[Any] = np.dtype(self.dtype)
        if dtype.kind == "f":
            fits = not abs(code) > 2 ** (np.finfo(dtype).nmant + 1)
        elif dtype.kind == "b":
            fits = code in (0, 1)
        else:
            fits = np.iinfo(dtype).min <= code <= np.iinfo(dtype).max
        if not fits:
            raise ParameterError(f"{subject} {code}, which dtype {dtype} cannot hold exactly.")

    def transform(self, X: Data) -> Output:
        """The codes, of shape (n_samples, n_features)."""
        return self._transform(predict_table(self, X))

    def _transform(self, table: Table) -> Output:
        return self._encode(table, self._native(self._outputs))

    def _outputs(self) -> Outputs:
        numbers = []
        for vocabulary in self._vocabularies:
            gap = [self.encoded_missing_value] * vocabulary.has_gap
            codes = np.append(_without_gap(vocabulary).slots(), [*gap, self.unknown_value or 0])
            numbers.append(codes.astype(self.dtype))
        return Outputs(numbers, self._vocabularies, len(numbers))

    def inverse_transform(self, X: Data) -> Array:
        """The categories of the codes; None for ``unknown_value``."""
        check_fitted(self)
        matrix = check_matrix(X, allow_nan=True)
        self._check_width(matrix.shape, len(self._vocabularies))
        decoded = []
        for codes, vocabulary in zip(matrix.T, self._vocabularies, strict=True):
            labels = _without_gap(vocabulary).slot_labels()
            is_gap = _equal(codes, self.encoded_missing_value) & vocabulary.has_gap
            is_spare = is_gap | _equal(codes, self.unknown_value)
            slots = np.where(is_gap, len(labels), -1)
            slots[~is_spare] = _checked_codes(codes[~is_spare], len(labels), "X")
            if vocabulary.has_gap:
                labels = with_gap(labels)
            decoded.append(labels_at(labels, slots))
        return join_columns(decoded)

    def get_feature_names_out(self, input_features: Data = None) -> Array:
        """The names of the output columns, which are those of the input."""
        return input_names(self, input_features)


class LabelEncoder(BaseEstimator):
    """Number the labels of ``y`` from 0, in sorted order, with missing values last.

    brisklearn's classifiers take text labels as they are, so this is for other uses.

    Attributes
    ----------
    classes_

    Examples
    --------
    >>> LabelEncoder().fit_transform(["spam", "ham", "spam"]).tolist()
    [1, 0, 1]
    """

    def fit(self, y: Data) -> Self:
        """Learn the labels of ``y``, (n_samples,)."""
        column = column_from_array(_flat(y), "y")
        if len(column.gaps) == 0:
            raise ValueError("y is empty; it needs at least one label.")
        self.classes_ = learn_categories(column)[0].categories
        return self

    def transform(self, y: Data) -> Array:
        """Each label's index in ``classes_``."""
        check_fitted(self)
        column = column_from_array(_flat(y), "y")
        # Read back from classes_, which scripts assign to restore or extend an encoder.
        positions = listed_categories(self.classes_, "classes_").positions(column)
        if (positions == UNSEEN).any():
            raise ValueError(
                f"y contains previously unseen labels. {describe_unknown(column, positions)} "
                f"The classes are {listing(self.classes_)}."
            )
        return positions

    def fit_transform(self, y: Data) -> Array:
        """Fit, and encode the same labels."""
        return self.fit(y).transform(y)

    def inverse_transform(self, y: Data) -> Array:
        """The label of each code."""
        check_fitted(self)
        codes = as_floats(_flat(y), "y")
        labels: Array = np.asarray(self.classes_)[_checked_codes(codes, len(self.classes_), "y")]
        return labels

    _traits = with_traits(takes_table=False, allow_nan=True)


def _flat(y: Data) -> Array:
    cells = as_cells(y, "y")
    if cells.ndim == 0 or cells.shape[1:] not in ((), (1,)):
        raise ValueError(
            f"y must have one label per sample, got shape {cells.shape}. "
            "OrdinalEncoder takes tables."
        )
    return cells.ravel()


def _without_gap(vocabulary: Vocabulary) -> Vocabulary:
    return Vocabulary(vocabulary.known, False, vocabulary.rare[: len(vocabulary.known)])


def _equal(codes: Array, special: float | None) -> Array:
    equal: Array = np.isnan(codes) if special != special else codes == special
    return equal


def _checked_codes(codes: Array, n_codes: int, name: str) -> Array:
    valid = (codes >= 0) & (codes < n_codes) & (codes == np.floor(codes))
    if not valid.all():
        raise ValueError(
            f"{name} holds {listing(np.unique(codes[~valid]))}, but the codes are the whole "
            f"numbers from 0 to {n_codes - 1}."
        )
    return codes.astype(np.intp)
