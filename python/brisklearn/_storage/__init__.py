"""Model files. docs/model-files.md describes the format."""

import os
from typing import Any

from brisklearn._runtime.errors import warn
from brisklearn._storage.archive import read_archive, write_archive
from brisklearn._storage.decoding import decode
from brisklearn._storage.encoding import encode
from brisklearn._storage.errors import Unreadable

_MOST_LISTED = 5


def save(model: Any, path: str | os.PathLike[str]) -> None:
    """Write an estimator, pipeline or search to a file that `load` reads, without pickle.

    What cannot be stored, such as a lambda, raises a TypeError that says where it is. But a fitted
    model is saved without a scoring function that prediction never uses, with a warning. If saving
    fails, a file already at ``path`` stays whole.

    Examples
    --------
    >>> from brisklearn.cluster import KMeans
    >>> save(KMeans(2, random_state=0).fit([[0], [1], [9]]), "clusters.brisk")
    >>> load("clusters.brisk").inertia_
    0.5
    """
    if not isinstance(path, (str, os.PathLike)):
        raise TypeError(f"Call save(model, path); here path is a {type(path).__name__}.")
    content, arrays, left_out = encode(model)
    try:
        decode(content, arrays)
    except Unreadable as error:
        raise TypeError(f"Cannot save this model, since load would refuse it: {error}") from None
    if left_out:
        _warn_of(left_out)
    write_archive(os.fspath(path), content, arrays)


def _warn_of(left_out: list[str]) -> None:
    more = len(left_out) - _MOST_LISTED
    listed = ", ".join(left_out[:_MOST_LISTED]) + (f" and {more} more" if more > 0 else "")
    warn(
        UserWarning,
        f"A model file holds no code, so this one leaves out {listed}. The loaded model predicts "
        "the same. To fit it again, or to score by what is left out, put it back with set_params.",
    )


def load(path: str | os.PathLike[str]) -> Any:
    """The model in a file that `save` wrote. No code from the file is run.

    A file that is damaged, or is from a newer brisklearn, raises a ValueError.
    """
    with open(os.fspath(path), "rb") as file:
        try:
            return decode(*read_archive(file))
        except Unreadable as error:
            raise ValueError(f"Cannot load {file.name!r}: {error}") from error.__cause__
