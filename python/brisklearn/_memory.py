"""Refusing, at once, what cannot fit in memory."""

import os


def physical_memory() -> int:
    return os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")


def require_memory(n_bytes: float, what: str, mend: str) -> None:
    """The system may grant a request that it cannot meet, and end the process later."""
    if n_bytes > 1e8 and n_bytes > physical_memory():
        raise MemoryError(
            f"{what} would take {n_bytes / 1e9:,.1f} GB, and this machine has "
            f"{physical_memory() / 1e9:,.1f} GB. {mend}"
        )
