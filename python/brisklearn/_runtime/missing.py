"""The error for a name or module that scikit-learn has and we lack. It says what to use instead.

Each error is of the class that Python would have raised, so ``hasattr`` and the like are as usual.
"""

import sys
from types import ModuleType
from typing import Any


def _advice(module: str, name: str) -> str:
    """A sentence to add to the error, or none if scikit-learn lacks the name too."""
    if name.startswith("_") or module.partition(".")[0] != "brisklearn":
        return ""
    from brisklearn._runtime.sklearn_names import ONLY_THEIRS

    theirs = module.replace("brisklearn", "sklearn", 1)
    if name not in ONLY_THEIRS.get(theirs, "").split():
        return ""
    return (
        f". Use scikit-learn's {theirs}.{name}. To speed up a program that needs it, keep its "
        "scikit-learn imports and run it with `python -m brisklearn script.py`."
    )


def missing_attribute(module: str, name: str) -> Exception:
    """The error for a module's ``__getattr__`` to raise."""
    if advice := _advice(module, name):
        from opcode import opname

        # `from module import name` would put its own words in the place of an AttributeError's.
        asker = sys._getframe(1).f_back
        if asker is not None and opname[asker.f_code.co_code[asker.f_lasti]] == "IMPORT_FROM":
            return ImportError(f"cannot import name {name!r} from {module!r}{advice}", name=module)
    return AttributeError(f"module {module!r} has no attribute {name!r}{advice}")


def explain_in(module: ModuleType) -> None:
    """Set as the module runs, the hook is hidden from type checkers, which still find typos."""

    def refuse(name: str) -> Any:
        raise missing_attribute(module.__name__, name)

    vars(module).setdefault("__getattr__", refuse)


class MissingModules:
    """For the end of ``sys.meta_path``, where Python asks for what no other finder has."""

    @staticmethod
    def find_spec(name: str, path: Any, target: Any = None) -> None:
        package, _, last = name.rpartition(".")
        # An import must fail, but importlib.util.find_spec must still answer None.
        asker = sys._getframe(1).f_back
        is_import = asker is not None and asker.f_code.co_name == "_find_and_load_unlocked"
        if is_import and (advice := _advice(package, last)):
            raise ModuleNotFoundError(f"No module named {name!r}{advice}", name=name)
