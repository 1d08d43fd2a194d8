"""Saying what cannot be exported, and where it is."""

from collections.abc import Iterator
from contextlib import contextmanager


class Obstacle(Exception):
    """The reason against the model at hand. ``conversion.convert`` adds the model's name."""


class Refusal(ValueError):
    """A model cannot be exported."""


@contextmanager
def within(place: str) -> Iterator[None]:
    try:
        yield
    except Refusal as refusal:
        raise Refusal(f"In {place}: {refusal}") from None
