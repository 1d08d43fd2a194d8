"""What an encoder knows of one column: its categories, and which of them share an output."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from brisklearn._input.column import GAP, UNSEEN, Column, as_objects, column_from_array, with_gap
from brisklearn._input.numbers import as_cells
from brisklearn._runtime.errors import ParameterError, listing
from brisklearn._runtime.stored import stored_as
from brisklearn._runtime.types import Array

# scikit-learn's name for the shared output, which scripts select columns by.
RARE_NAME = "infrequent_sklearn"


@stored_as("preprocessing.Vocabulary")
@dataclass(frozen=True)
class Vocabulary:
    known: Array  # the categories, gaps aside
    has_gap: bool  # whether gaps are one more category, after those
    rare: Array  # for each category, whether it shares the last output with others

    @property
    def categories(self) -> Array:
        return with_gap(self.known) if self.has_gap else self.known

    def positions(self, column: Column) -> Array:
        """Each row's place in ``categories``, or UNSEEN."""
        codes = column.codes(self.known)
        codes[codes == GAP] = len(self.known) if self.has_gap else UNSEEN
        return codes

    def slots(self) -> Array:
        """For each category, the number of its output."""
        return np.where(self.rare, np.count_nonzero(~self.rare), np.cumsum(~self.rare) - 1)

    def slot_labels(self) -> Array:
        """For each output, its category."""
        frequent: Array = self.categories[~self.rare]
        return np.append(as_objects(frequent), RARE_NAME) if self.rare.any() else frequent


def given_categories(categories: Any, n_columns: int) -> Any:
    """The parameter ``categories`` as an entry for each column, which for "auto" is None."""
    listed = [None] * n_columns if isinstance(categories, str) else categories
    if not isinstance(listed, (list, tuple, np.ndarray)) or len(listed) != n_columns:
        raise ParameterError(
            f"categories must be 'auto' or one list for each of the {n_columns} columns, "
            f"got {listed!r:.60}."
        )
    return listed


def learn_categories(column: Column, given: Any = None) -> tuple[Vocabulary, Array]:
    """The column's own categories or those given, none of them rare, and the count of each."""
    if given is None:
        known, counts = column.count_categories()
        if n_gaps := np.count_nonzero(column.gaps):
            counts = np.append(counts, [n_gaps])
        return Vocabulary(known, bool(n_gaps), np.zeros(len(counts), bool)), counts
    title = f"The entry of categories for {_in_sentence(column.title)}"
    vocabulary = listed_categories(given, title)
    positions = vocabulary.positions(column)
    return vocabulary, np.bincount(positions[positions != UNSEEN], minlength=len(vocabulary.rare))


def listed_categories(given: Any, title: str) -> Vocabulary:
    """The categories of a user's list, in its order."""
    cells = as_cells(given, title)
    if cells.ndim != 1 or len(cells) == 0:
        raise ParameterError(f"{title} must be a list of categories, got {given!r:.60}.")
    listed = column_from_array(cells, title)
    if listed.gaps[:-1].any() or (listed.count_categories()[1] > 1).any():
        raise ParameterError(
            f"{title} must have no duplicates, and a missing value only at its end."
        )
    return Vocabulary(listed.values().copy(), bool(listed.gaps[-1]), np.zeros(len(cells), bool))


def find_rare(counts: Array, n_rows: int, fewest: float | None, most_outputs: int | None) -> Array:
    """The categories seen too seldom, or beyond the most that may have outputs."""
    rare: Array = counts < (n_rows * fewest if isinstance(fewest, float) else fewest or 0)
    if most_outputs is not None and np.count_nonzero(~rare) >= most_outputs:
        rare[np.argsort(counts, kind="stable")[: len(counts) - most_outputs + 1]] = True
    return rare


def describe_unknown(column: Column, positions: Array) -> str:
    unknown = positions == UNSEEN
    values = list(dict.fromkeys(column.values()[unknown[~column.gaps]].tolist()))
    values += [np.nan] * bool(unknown[column.gaps].any())
    return f"Found unknown categories [{listing(values)}] in {_in_sentence(column.title)}."


def distinct_names(names: Iterable[str]) -> Array:
    """The names, with underscores added to repeats, such as a gap's after the word "nan"."""
    taken: dict[str, None] = {}
    for name in names:
        while name in taken:
            name += "_"
        taken[name] = None
    return np.array(list(taken), dtype=object)


def _in_sentence(title: str) -> str:
    return title[0].lower() + title[1:]
