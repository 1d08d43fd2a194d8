"""Refusing, at once, what cannot fit in memory."""

import os
from collections.abc import Iterator
from contextlib import suppress


def memory_limit() -> int:
    """The most bytes that this process may have: the machine's, or its container's or job's."""
    import resource

    machine = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    address_space = resource.getrlimit(resource.RLIMIT_AS)[0]
    limits = [machine, address_space, *_control_group_limits("/")]
    return min(limit for limit in limits if limit > 0)


def _control_group_limits(root: str | os.PathLike[str]) -> Iterator[int]:
    """Linux limits a process by its own group and by each above it, in cgroup v2 or v1."""
    from pathlib import Path  # It takes milliseconds to import.

    memberships = Path(root, "proc/self/cgroup")
    for line in memberships.read_text().splitlines() if memberships.exists() else ():
        _, controller, group = line.split(":", 2)
        if name := {"": "memory.max", "memory": "memory.limit_in_bytes"}.get(controller):
            own = Path(group.lstrip("/"))
            for folder in (own, *own.parents):
                # A container sees only part of the tree, and "max" stands for no limit.
                with suppress(OSError, ValueError):
                    yield int(Path(root, "sys/fs/cgroup", controller, folder, name).read_text())


def require_memory(n_bytes: float, what: str, mend: str) -> None:
    """The system may grant a request that it cannot meet, and end the process later."""
    if n_bytes > 1e8 and n_bytes > (limit := memory_limit()):
        raise MemoryError(
            f"{what} would take {n_bytes / 1e9:,.1f} GB, and this process may use "
            f"{limit / 1e9:,.1f} GB. {mend}"
        )
