"""Maps of the rows in two or three dimensions."""

from brisklearn._runtime.stored import publish

__all__: list[str] = []

publish(__name__)
