"""Warnings about data that can be read, but probably not as it was meant."""

import re
from typing import Any

import numpy as np

from brisklearn._input.column import UNSEEN, Column
from brisklearn._input.lookup import lookup_of
from brisklearn._input.targets import spelling_of
from brisklearn._runtime.errors import listing, warn
from brisklearn._runtime.types import Array
from brisklearn.exceptions import DataWarning

_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_WEEKDAY = r"((mon|tue|wed|thu|fri|sat|sun)[a-z]*,? +)?"
_DAY = r"\d{1,4}(st|nd|rd|th)?"
_LOOKALIKES = {
    "dates": (
        rf"\s*{_WEEKDAY}(\d{{1,4}}[-/.]\d\d?[-/.]\d{{1,4}}|\d{{4}}[-/]\d\d|\d\d?[-/]\d{{4}}"
        rf"|{_DAY}[-/., ]*{_MONTH}([-/., ]*\d{{1,4}})?|{_MONTH}[-/., ]*{_DAY}([-/., ]+\d{{2,4}})?)"
        r"([ T,:].*)?"
    ),
    "times": r"\s*(\d+ days?,? )?\d+:\d\d(:\d\d([.,]\d+)?)? *([ap]\.?m\.?|Z|[-+][\d:]+)?\s*",
    "numbers": r"\s*[-+]?[$€£]?[.,]?\d[\d.,' ]*([eE][-+]?\d+)?\s*[%€]?",
}
# With fewer distinct values, treating numbers or dates as categories loses little.
_FEWEST_LOOKALIKES = 10
_SAMPLED_LEVELS = 200
# A few rows may well all be of new categories, and more rows if there are many categories.
_FEWEST_UNSEEN_ROWS, _ENOUGH_UNSEEN_ROWS = 5, 30
_MOST_SPELLED = 2000


def warn_of_lookalikes(title: str, levels: Array) -> None:
    """One "?" or a decimal comma makes ``read_csv`` give text, and the order is then lost."""
    if len(levels) < _FEWEST_LOOKALIKES:
        return
    # Digits sort between signs and letters, so stray words lie at the two ends.
    half = _SAMPLED_LEVELS // 2
    sample = [str(level) for level in (*levels[:half], *levels[half:][-half:])]
    for what, pattern in _LOOKALIKES.items():
        others = [text for text in sample if not re.fullmatch(pattern, text[:100], re.IGNORECASE)]
        if len(others) <= len(sample) / 5:
            example = next(text for text in sample if text not in others)
            strays = f", apart from {listing(others, 3):.80}" if others else ""
            warn(
                DataWarning,
                f"{title} is text, and is treated as categories, but its values look like {what} "
                f"({example!r:.40}{strays}). Parse it as {what}, telling read_csv what marks a "
                "missing value (na_values); or give it a categorical type if categories are meant.",
            )
            return


def warn_of_unseen(column: Column, codes: Array, categories: Array) -> None:
    """Point out unseen values that are rather a change of spelling than new categories."""
    is_unseen = codes == UNSEEN
    if len(categories) == 0 or not is_unseen.any():
        return
    is_unseen = is_unseen[~column.gaps]
    found = np.unique(column.entries[is_unseen])
    unseen = found if column.levels is None else column.levels[found]
    # Spelling out a long vocabulary would cost a few rows far more than coding them does.
    is_worth_it = len(categories) <= _MOST_SPELLED + len(codes)
    has_words = object in (unseen.dtype, categories.dtype)
    known = _spellings(categories) if has_words and is_worth_it else {}
    for spelling, value in _by_spelling(unseen).items() if known else ():
        if spelling in known:
            are_words = isinstance(value, str) and isinstance(known[spelling], str)
            difference = "case or spaces" if are_words else "being text or a number"
            warn(
                DataWarning,
                f"{column.title} holds {value!r:.40}, which counts as a category that fit did not "
                f"see, though it differs from {known[spelling]!r:.40} only in {difference}. "
                "Clean both tables in the same way.",
            )
            return
    fewest = min(max(_FEWEST_UNSEEN_ROWS, len(categories) // 20), _ENOUGH_UNSEEN_ROWS)
    if len(is_unseen) >= fewest and is_unseen.all():
        warn(
            DataWarning,
            f"{column.title} holds only categories that fit did not see, so it tells the model "
            f"nothing: {listing(unseen, 3):.80}, where fit saw {listing(categories, 3):.80}.",
        )


def _spellings(categories: Array) -> dict[str, Any]:
    lookup = lookup_of(categories)
    if lookup.spellings is None:
        lookup.spellings = _by_spelling(categories)
    return lookup.spellings


def _by_spelling(values: Array) -> dict[str, Any]:
    return {
        spelling_of(str(value).removesuffix(".0") if type(value) is float else str(value)): value
        for value in values.tolist()
    }
