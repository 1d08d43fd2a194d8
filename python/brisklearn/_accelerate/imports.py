"""Acting on a module as soon as the program has imported it."""

import sys
from collections.abc import Callable, Container
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from brisklearn._accelerate import startup
from brisklearn._accelerate.frames import drop_unseen, unseen

Action = Callable[[str, ModuleType], None]


class ImportWatcher:
    """For ``sys.meta_path``. The other finders still find and load each module."""

    def __init__(self, names: Container[str], action: Action) -> None:
        self._names, self._action = names, action

    def start(self) -> None:
        sys.meta_path.insert(0, self)

    def stop(self) -> None:
        # Were the list shortened in place, an import on another thread would skip a finder.
        sys.meta_path = [finder for finder in sys.meta_path if finder is not self]

    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        is_watched = name in self._names
        if not (is_watched or startup.is_shortened(name)) or self not in (finders := sys.meta_path):
            return None
        for finder in finders[finders.index(self) + 1 :]:
            spec = finder.find_spec(name, path, target) if hasattr(finder, "find_spec") else None
            if spec is not None:
                if hasattr(spec.loader, "exec_module"):
                    action = self._action if is_watched else None
                    spec.loader = _Loader(spec.loader, action)  # type: ignore[assignment]
                return spec
        return None


class _Loader:
    def __init__(self, loader: Any, action: Action | None) -> None:
        self._loader, self._action = loader, action

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "_loader"), name)

    @unseen
    def exec_module(self, module: Any) -> None:
        spec = module.__spec__
        module.__loader__ = spec.loader = self._loader
        try:
            startup.execute(self._loader, module)
        except BaseException as error:
            drop_unseen(error)
            raise
        if self._action is not None:
            self._action(spec.name, module)
