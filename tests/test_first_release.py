"""The programs in release 0.1's manual and examples/ run unchanged. They are read from git."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from test_docs import ROOT, _leave_no_trace, script_of  # noqa: F401  A fixture for every test.

RELEASE = "96cbf9b7cd46ac30d17895ce270d76fd2cc80f04"
pytestmark = pytest.mark.reference


def git(*arguments):
    command = ["git", "-C", ROOT, *arguments]
    return subprocess.run(command, capture_output=True, check=True, encoding="utf-8").stdout


def names_of_programs():
    try:
        pages = git("grep", "-l", "^```python", RELEASE, "--", "README.md", "docs/*.md")
        examples = git("ls-tree", "--name-only", RELEASE, "examples/")
    except (OSError, subprocess.CalledProcessError):
        pytest.skip("This needs git, and a clone with its whole history.", allow_module_level=True)
    return re.findall(r":(.+)", pages) + examples.split()


@pytest.mark.parametrize("name", names_of_programs())
def test_program(name, monkeypatch, capsys):
    text = git("show", f"{RELEASE}:{name}")
    is_page = name.endswith(".md")
    monkeypatch.setattr(sys, "argv", [name])
    code = compile(script_of(text) if is_page else text, f"<0.1's {name}>", "exec")
    exec(code, {"__name__": "__main__"})
    assert is_page or capsys.readouterr().out or any(Path().glob("*.png")), "It showed nothing."
