"""How a family says which of scikit-learn's methods and functions it replaces."""

from collections.abc import Iterator
from importlib import import_module
from typing import NamedTuple

FAMILIES = (
    *("bayes", "boosting", "compose", "density", "distances", "donors", "linear", "linkage"),
    *("manifold", "margins", "metrics", "mixture", "networks", "outliers", "pca", "preprocessing"),
    *("sgd", "svm", "text", "trees"),
    "searches",
)


class Target(NamedTuple):
    """One method of one class, or with no ``owner`` one function, and where its adapter is.

    The adapter is the function of the same name in the module ``adapters``, with the same
    arguments. The report lists it under ``shown_as``.
    """

    module: str
    owner: str | None
    name: str
    adapters: str
    shown_as: str


def methods(module: str, owners: str, names: str, *, by: str) -> Iterator[Target]:
    """Each of the ``names`` of each of the ``owners``, which ``module`` defines.

    "_raw_predict:predict" replaces a private method, and reports it as the public one.
    """
    for owner in owners.split():
        for entry in names.split():
            name, _, public = entry.partition(":")
            yield Target(module, owner, name, by, f"{owner}.{public or name}")


def functions(module: str, names: str, *, by: str) -> Iterator[Target]:
    return (Target(module, None, name, by, name) for name in names.split())


def all_targets() -> list[Target]:
    packages = (import_module(f"{__package__}.{family}") for family in FAMILIES)
    return [target for package in packages for target in package.TARGETS]
