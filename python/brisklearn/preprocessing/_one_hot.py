"""One column of zeros and ones for each category."""

from dataclasses import KW_ONLY
from typing import Any, Literal

import numpy as np

from brisklearn._input.column import UNSEEN, Column, column_from_array, join_columns
from brisklearn._input.features import input_names
from brisklearn._input.frames import is_sparse
from brisklearn._input.numbers import check_matrix
from brisklearn._input.table import Table, fit_table, predict_table
from brisklearn._runtime.errors import ParameterError, warn
from brisklearn._runtime.fitted import check_fitted
from brisklearn._runtime.interop import as_sparse_output
from brisklearn._runtime.memory import require_memory
from brisklearn._runtime.types import Array, Data, Output
from brisklearn._runtime.valid import Function, Values
from brisklearn.exceptions import DataWarning
from brisklearn.preprocessing._categorical import CategoricalEncoder, Outputs, labels_at
from brisklearn.preprocessing._vocabulary import Vocabulary, describe_unknown, distinct_names

_NO_SLOT = -1


class OneHotEncoder(CategoricalEncoder):
    """Turn each category of each column into a column of zeros and ones.

    All missing values (None, NaN, NaT, ``pandas.NA``, null) are one category, the last.

    Parameters
    ----------
    drop : None, "first", "if_binary" or one category for each column
        The category that gets no column, and is all zeros.
    sparse_output
        Return a SciPy CSR matrix, and not a dense array.
    handle_unknown
        What to do with a category unseen in ``fit``. "error" raises; "ignore" gives all zeros;
        "infrequent_if_exist" counts it as infrequent, if any category is; "warn" does that too,
        and warns.
    feature_name_combiner
        How the outputs are named: "concat" gives ``name_category``, and a function is called with
        the column's name and the category.

    Attributes
    ----------
    drop_idx_ : ndarray of shape (n_features,) or None
        The positions of the dropped categories in ``categories_``.

    Examples
    --------
    >>> encoder = OneHotEncoder(sparse_output=False).fit([["red"], [None], ["blue"]])
    >>> encoder.get_feature_names_out(["colour"]).tolist()
    ['colour_blue', 'colour_red', 'colour_nan']
    >>> encoder.transform([["red"]]).tolist()
    [[0.0, 1.0, 0.0]]
    """

    _: KW_ONLY
    drop: Literal["first", "if_binary"] | Values | None = None
    sparse_output: bool = True
    handle_unknown: Literal["error", "ignore", "infrequent_if_exist", "warn"] = "error"
    feature_name_combiner: Literal["concat"] | Function = "concat"

    _lenient = "ignore"

    def _fit(self, X: Data) -> Table:
        table = fit_table(self, X)
        self._learn_vocabularies(table, gaps_may_be_rare=True)
        self._dropped = self._dropped_slots()
        places = [
            None if slot == _NO_SLOT else int(np.argmax(vocabulary.slots() == slot))
            for vocabulary, slot in zip(self._vocabularies, self._dropped, strict=True)
        ]
        self.drop_idx_ = None if self.drop is None else np.array(places, dtype=object)
        return table

    def _dropped_slots(self) -> list[int]:
        vocabularies, drop = self._vocabularies, self.drop
        if not (drop is None or isinstance(drop, str)):
            if len(drop) != len(vocabularies):
                raise ParameterError(
                    f"drop must name one category for each of the {len(vocabularies)} columns."
                )
            return list(map(_slot_to_drop, vocabularies, drop))
        return [
            0 if drop == "first" or (drop and each.slots().max() == 1) else _NO_SLOT
            for each in vocabularies
        ]

    def transform(self, X: Data) -> Output:
        """The encoded rows, of shape (n_samples, n_output_features)."""
        return self._transform(predict_table(self, X))

    def _transform(self, table: Table) -> Output:
        outputs = self._native(self._outputs)
        return self._assemble(self._encode(table, outputs), outputs.width)

    def _outputs(self) -> Outputs:
        """The output column that each category sets."""
        numbers, width = [], 0
        for vocabulary, dropped in zip(self._vocabularies, self._dropped, strict=True):
            slots = vocabulary.slots()
            n_slots = int(slots.max()) + 1
            unknown_slot = n_slots - 1 if self._joins_rare(vocabulary) else _NO_SLOT
            kept = np.arange(n_slots) != dropped
            places = np.append(np.where(kept, width + np.cumsum(kept) - 1, _NO_SLOT), _NO_SLOT)
            numbers.append(places[np.append(slots, [unknown_slot])])
            width += int(kept.sum())
        numbers = [each.astype(_index_type(width)) for each in numbers]
        return Outputs(numbers, self._vocabularies, width)

    def _joins_rare(self, vocabulary: Vocabulary) -> bool:
        return self.handle_unknown != "ignore" and bool(vocabulary.rare.any())

    def _report_unknown(self, column: Column, index: int, positions: Array) -> None:
        super()._report_unknown(column, index, positions)
        joins_rare = self._joins_rare(self._vocabularies[index])
        # Unknown rows that look like the dropped category are worth a warning in any case.
        if self.handle_unknown == "warn" or (self._dropped[index] != _NO_SLOT and not joins_rare):
            outcome = "count as rare" if joins_rare else "are encoded as all zeros"
            warn(DataWarning, f"{describe_unknown(column, positions)} They {outcome}.")

    def _assemble(self, hot: Array, width: int) -> Output:
        is_set = hot != _NO_SLOT
        dtype = np.dtype(self.dtype)
        if self.sparse_output:
            from scipy.sparse import csr_matrix

            columns = hot.ravel()
            starts = np.arange(0, hot.size + 1, hot.shape[1], dtype=_index_type(hot.size + 1))
            if np.count_nonzero(is_set) < hot.size:
                columns = hot[is_set]
                is_set.sum(axis=1).cumsum(out=starts[1:])
            parts = (np.ones(len(columns), dtype), columns, starts)
            return as_sparse_output(csr_matrix(parts, (len(hot), width)))
        self._require_room(len(hot), width, dtype.itemsize)
        dense = np.zeros((len(hot), width), dtype)
        dense.ravel()[(hot + width * np.arange(len(hot))[:, np.newaxis])[is_set]] = 1
        return dense

    def _require_room(self, n_rows: int, width: int, itemsize: int) -> None:
        if n_rows == 1:
            return  # It is no larger than the model.
        widest = input_names(self)[np.argmax([len(each) for each in self.categories_])]
        require_memory(
            n_rows * width * itemsize,
            f"{n_rows:,} dense rows of {width:,} columns",
            f"Column {widest!r} has the most categories. Set max_categories or sparse_output=True.",
        )

    def inverse_transform(self, X: Data) -> Array:
        """The categories of encoded rows; None where a row is all zeros and nothing is dropped."""
        labels = self._output_labels()
        matrix = X.tocsc() if is_sparse(X) else check_matrix(X)
        self._check_width(matrix.shape, sum(map(len, labels)))
        decoded, start = [], 0
        columns = zip(self._vocabularies, labels, self._dropped, strict=True)
        for vocabulary, kept, dropped in columns:
            slots = np.full(matrix.shape[0], dropped)
            if len(kept):
                block = matrix[:, start : start + len(kept)]
                largest = np.ravel(block.argmax(axis=1))
                if dropped != _NO_SLOT:
                    largest += largest >= dropped
                slots = np.where(np.ravel(block.sum(axis=1)) == 0, dropped, largest)
            decoded.append(labels_at(vocabulary.slot_labels(), slots))
            start += len(kept)
        return join_columns(decoded)

    def get_feature_names_out(self, input_features: Data = None) -> Array:
        """The names of the output columns: ``name_category``."""
        combine = self.feature_name_combiner
        names = input_names(self, input_features)
        return distinct_names(
            combine(name, label) if callable(combine) else f"{name}_{label!s}"
            for name, labels in zip(names, self._output_labels(), strict=True)
            for label in labels
        )

    def _output_labels(self) -> list[Array]:
        check_fitted(self)
        return [
            np.delete(vocabulary.slot_labels(), [] if dropped == _NO_SLOT else dropped)
            for vocabulary, dropped in zip(self._vocabularies, self._dropped, strict=True)
        ]


def _index_type(largest: int) -> type:
    return np.int32 if largest < 2**31 else np.int64


def _slot_to_drop(vocabulary: Vocabulary, category: Any) -> int:
    (position,) = vocabulary.positions(column_from_array(np.array([category], object), "drop"))
    if position == UNSEEN or vocabulary.rare[position]:
        fault = "fit did not see" if position == UNSEEN else "is rare, and has no column"
        raise ValueError(f"drop names the category {category!r}, which {fault}.")
    return int(vocabulary.slots()[position])
