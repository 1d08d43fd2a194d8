"""The result type that scikit-learn's users expect of loaders and the like."""

from typing import Any

from brisklearn._runtime.stored import stored_as


@stored_as("datasets.Bunch")
class Bunch(dict[str, Any]):
    """A dict whose entries are also attributes."""

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(f"There is no {name!r} here, only: {', '.join(self)}.")
        return self[name]

    def __setattr__(self, name: str, value: Any) -> None:
        self[name] = value

    def __dir__(self) -> list[str]:
        return list(self)
