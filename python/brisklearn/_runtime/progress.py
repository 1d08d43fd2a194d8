"""Progress bars."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


class _NoBar:
    def update(self, units: int = 1) -> None:
        pass

    def set_postfix(self, **values: Any) -> None:
        pass


@contextmanager
def progress_bar(verbose: int | None, total: int | None, title: str, unit: str) -> Iterator[Any]:
    """A bar with tqdm's ``update`` and ``set_postfix``, which shows only if ``verbose``.

    Native calls take ``bar.update`` as their ``progress`` argument.
    """
    if not verbose:
        yield _NoBar()
        return
    from tqdm.auto import tqdm

    with tqdm(total=total, desc=title, unit=unit) as bar:
        yield bar
        # Work that converged early is complete, not stuck.
        bar.total = bar.n
