"""Handing a table on to a member that knows nothing of records, or of its columns' names."""

from contextlib import suppress
from typing import Any

from brisklearn._input.features import read_records, record_layout
from brisklearn._input.frames import read_frame
from brisklearn._input.layout import for_others
from brisklearn._input.reading import read_column
from brisklearn._input.records import as_records
from brisklearn._runtime.errors import listing
from brisklearn._runtime.fitted import forget
from brisklearn._runtime.types import Data, Output
from brisklearn._runtime.valid import is_ours


def note_table(wrapper: Any, member: Any, X: Data) -> None:
    """After a fit in which ``member`` was given ``X``."""
    forget(wrapper, "_layout")
    if member is not None and not is_ours(type(member)) and hasattr(type(X), "columns"):
        # The member has accepted X, even if it is lazy or repeats a name.
        with suppress(TypeError, ValueError):
            record_layout(wrapper, X)


def for_member(wrapper: Any, member: Any, X: Data) -> Output:
    """``X``, or the DataFrame of its records. A member that was fitted on dicts gets dicts."""
    if is_ours(type(member)) or as_records(X) is None:
        return X
    if (layout := vars(wrapper).get("_layout")) is not None:
        labels = layout.labels
    elif (names := getattr(member, "feature_names_in_", None)) is not None:
        labels = list(names)
    elif hasattr(member, "n_features_in_"):
        labels = None
    else:
        return X
    frame = read_records(wrapper, X, labels)
    return X if frame is None else for_others(frame, layout)


def note_gaps(error: ValueError, wrapper: Any, X: Data) -> None:
    """A later step that refuses NaN knows its columns only by number, so name those of ``X``."""
    if "contains NaN" not in str(error) or "in column '" in str(error):
        return
    with suppress(TypeError, ValueError):
        names = list(getattr(wrapper, "feature_names_in_", ()))
        if records := as_records(X):
            names = [name for name in names if all(name in record for record in records)]
        if names and (frame := read_records(wrapper, X, names) or read_frame(X)):
            columns = zip(frame.labels, frame.stored(), strict=True)
            if gapped := [name for name, each in columns if read_column(each, "X").gaps.any()]:
                error.add_note(f"Before the first step, values were missing in {listing(gapped)}.")
