"""Why a value cannot be saved, or a file loaded. `save` and `load` add where."""

from collections.abc import Iterator
from contextlib import contextmanager


class Unstorable(Exception):
    pass


class Unreadable(Exception):
    pass


def require(condition: object, fault: str) -> None:
    if not condition:
        raise Unreadable(f"the file is damaged or was altered: {fault}.")


@contextmanager
def blamed_on_file(fault: str) -> Iterator[None]:
    """zipfile, json and NumPy reject malformed content with errors of a dozen types."""
    try:
        yield
    except (Unreadable, MemoryError, ImportError):
        raise
    except Exception as error:
        raise Unreadable(f"{fault} ({type(error).__name__}: {error!s:.200}).") from error
