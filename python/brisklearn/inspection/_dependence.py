"""Partial dependence."""


def partial_dependence() -> None:
    raise NotImplementedError
