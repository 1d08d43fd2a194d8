"""Records for a member from another library, which knows only the DataFrames of its fit."""

from contextlib import suppress
from typing import Any

from brisklearn._input.features import read_records, record_layout
from brisklearn._input.layout import for_others
from brisklearn._input.records import as_records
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
