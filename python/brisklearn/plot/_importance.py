"""Bars of importance."""


def importance() -> None:
    raise NotImplementedError
