"""Groups and strata: one key per row."""

from brisklearn._input.gaps import are_missing
from brisklearn._input.numbers import as_cells
from brisklearn._input.targets import encode_labels, refuse_gaps
from brisklearn._runtime.types import Array, Data


def encode_keys(keys: Data, name: str) -> tuple[Array, Array]:
    """The sorted distinct values of groups or strata, and each row's position among them."""
    if keys is None:
        raise ValueError(f"This splitter needs {name}, with one value for each row.")
    values = as_cells(keys, name)
    if values.ndim == 2 and values.shape[1] == 1:
        values = values[:, 0]
    if values.ndim != 1:
        raise ValueError(f"{name} must have one value per row, got shape {values.shape}.")
    refuse_gaps(are_missing(values) if values.dtype.kind == "O" else values != values, name)
    try:
        return encode_labels(values)
    except TypeError as error:
        raise ValueError(f"{name} must hold values of one sortable kind: {error}.") from None


def group_codes(groups: Data, n_rows: int) -> Array | None:
    """None, or a number for each row that is the same within a group."""
    if groups is None:
        return None
    _, codes = encode_keys(groups, "groups")
    if len(codes) != n_rows:
        raise ValueError(
            f"Inconsistent numbers of samples: groups has {len(codes)} rows, not {n_rows}."
        )
    return codes
