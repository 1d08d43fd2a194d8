"""Probabilities that mean what they say."""

from brisklearn._runtime.stored import publish

__all__: list[str] = []

publish(__name__)
