"""Refusing, at once, what cannot fit in memory."""

from brisklearn._runtime.system import memory_limits


def memory_limit() -> int:
    """The most bytes that this process may have: the machine's, or its container's or job's."""
    return min(limit for limit in memory_limits() if limit > 0)


def require_memory(n_bytes: float, what: str, mend: str) -> None:
    """The system may grant a request that it cannot meet, and end the process later."""
    if n_bytes > 1e8 and n_bytes > (limit := memory_limit()):
        raise MemoryError(
            f"{what} would take {n_bytes / 1e9:,.1f} GB, and this process may use "
            f"{limit / 1e9:,.1f} GB. {mend}"
        )
