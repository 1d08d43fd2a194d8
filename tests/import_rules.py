"""The one import rule that import-linter lacks. pyproject.toml has the others."""

import ast
import re
from pathlib import Path

from importlinter import Contract, ContractCheck, output

SOURCE = Path(__file__).parents[1] / "python" / "brisklearn"


def imported_paths(tree):
    for node in ast.walk(tree):
        if isinstance(node, (ast.Import, ast.ImportFrom)):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            yield from ((node.lineno, prefix + alias.name) for alias in node.names)


def private_imports(source):
    for file in sorted(source.rglob("*.py")):
        place = file.relative_to(source)
        for line, path in imported_paths(ast.parse(file.read_text(encoding="utf-8"))):
            found = re.match(r"brisklearn\.([a-z]\w*).*\._", path)
            if found and found[1] != place.parts[0].removesuffix(".py"):
                yield f"{place}:{line} imports {path}"


class PublicNamesOnly(Contract):
    """Nothing outside a public package or module imports a private module or name of it."""

    def check(self, graph, verbose):
        faults = list(private_imports(SOURCE))
        return ContractCheck(kept=not faults, metadata={"faults": faults})

    def render_broken_contract(self, check):
        for fault in check.metadata["faults"]:
            output.print_error(fault)
