"""A refusal for want of memory knows every limit on the process."""

import sys

import psutil
import pytest

from brisklearn._runtime import memory as _memory
from brisklearn._runtime import system

V2, V1 = "memory.max", "memory.limit_in_bytes"
LAYOUTS = {
    "container": ("0::/", {V2: "2000000000"}),
    "job in a limited slice": ("0::/a/b", {f"a/{V2}": "2000000000", f"a/b/{V2}": "max"}),
    "v1 container": ("5:cpu:/docker/x\n4:memory:/docker/x", {f"memory/{V1}": "2000000000"}),
}


def test_the_machine_limits_memory():
    assert system.memory_limits()[0] == pytest.approx(psutil.virtual_memory().total, rel=0.01)


@pytest.mark.skipif(sys.platform == "win32", reason="Needs control groups.")
@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_control_group_limits_memory(layout, tmp_path, monkeypatch):
    memberships, limits = LAYOUTS[layout]
    files = {f"sys/fs/cgroup/{name}": text for name, text in limits.items()}
    for name, text in {"proc/self/cgroup": memberships, **files}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    read = system._control_group_limits
    monkeypatch.setattr(system, "_control_group_limits", lambda root: read(tmp_path))
    _memory.require_memory(1.9e9, "This", "")
    with pytest.raises(MemoryError, match=r"2\.1 GB, and this process may use 2\.0 GB"):
        _memory.require_memory(2.1e9, "This", "")


def test_a_system_without_control_groups_has_no_such_limit(tmp_path):
    assert list(system._control_group_limits(tmp_path)) == []


def test_ulimit_limits_memory(monkeypatch):
    resource = pytest.importorskip("resource")
    monkeypatch.setattr(resource, "getrlimit", lambda which: (10**9, resource.RLIM_INFINITY))
    with pytest.raises(MemoryError, match=r"may use 1\.0 GB"):
        _memory.require_memory(1.1e9, "This", "")
