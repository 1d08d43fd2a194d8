"""A tree's tests in the terms of the user's table."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from brisklearn._input.features import input_names
from brisklearn._runtime.errors import ParameterError, listing
from brisklearn._runtime.fitted import check_fitted
from brisklearn._runtime.types import Array, Data, Estimator
from brisklearn._trees.growth import SingleTree
from brisklearn._trees.structure import last_of_branch, node_values, parents

_TIME_TYPES = {"date": "M8[us]", "duration": "m8[us]"}


@dataclass(frozen=True)
class Condition:
    """What a rule asks of one column.

    Attributes
    ----------
    column : int
        The column's position; ``name`` is its name.
    lower, upper : number, ``datetime64``, ``timedelta64`` or None
        A value passes if ``lower < value <= upper``. None is no bound.
    categories : tuple or None
        For text, categories and booleans: the values that pass or, if ``negated``, those that fail.
        It is empty, for a column of any kind, if only missing values pass.
    missing : bool
        Whether missing values pass, and with them the categories that ``fit`` never saw.

    Examples
    --------
    >>> print(Condition(0, "age", lower=17.5, upper=65.5, missing=True))
    17.5 < age <= 65.5 or missing
    """

    column: int
    name: str
    lower: Any = None
    upper: Any = None
    categories: tuple[Any, ...] | None = None
    negated: bool = False
    missing: bool = False

    def __str__(self) -> str:
        return wording(self)


def number_text(value: float, decimals: int, others: Iterable[float] = ()) -> str:
    """Rounded to ``decimals`` places, or more if it would pass for 0 or one of ``others``."""
    if not math.isfinite(value):
        return str(value)
    nearest = min((abs(value - other) for other in (0, *others) if other != value), default=1)
    while abs(round(value, decimals) - value) > nearest / 4:
        decimals += 1
    return repr(round(value, decimals) + 0).removesuffix(".0")


def share_text(share: float, decimals: int) -> str:
    """As a percentage, which does not pass for all if it is less."""
    text = f"{share:.{decimals}%}"
    return f">{1 - 10 ** -(decimals + 2):.{decimals}%}" if share < 1 and text[:3] == "100" else text


def _bound_text(bound: Any, decimals: int, others: Iterable[Any]) -> str:
    if isinstance(bound, (np.datetime64, np.timedelta64)):
        return str(bound.item()).removesuffix(" 00:00:00")
    return number_text(float(bound), decimals, (x for x in others if isinstance(x, float)))


def wording(
    test: Condition,
    decimals: int = 4,
    others: Iterable[float] = (),
    show_missing: bool = True,
    most_categories: int = 12,
) -> str:
    name, bounds = test.name, (test.lower, test.upper, *others)
    lower, upper = (None if b is None else _bound_text(b, decimals, bounds) for b in bounds[:2])
    if test.categories == ():
        return f"{name} is missing"
    if test.categories is None and lower is None and upper is None:
        return f"{name} is not missing"
    if test.categories is None:
        if upper is None:
            text = f"{name} > {lower}"
        else:
            text = f"{name} <= {upper}" if lower is None else f"{lower} < {name} <= {upper}"
    elif len(test.categories) == 1:
        text = f"{name} {'is not' if test.negated else 'is'} {test.categories[0]!r}"
    else:
        listed = listing(test.categories, most_categories)
        text = f"{name} {'not in' if test.negated else 'in'} {{{listed}}}"
    return f"{text} or missing" if test.missing and show_missing else text


@dataclass(frozen=True)
class Region:
    """The coded values of one column that follow a path."""

    lower: float = -math.inf
    upper: float = math.inf
    # Category codes: those that fail if gaps pass, since all others go with gaps; else the rest.
    listed: frozenset[int] = frozenset()
    missing: bool = True

    def __and__(self, other: Self) -> Self:
        if self.missing == other.missing:
            listed = self.listed | other.listed if self.missing else self.listed & other.listed
        else:
            listed = other.listed - self.listed if self.missing else self.listed - other.listed
        lower, upper = max(self.lower, other.lower), min(self.upper, other.upper)
        return type(self)(lower, upper, listed, self.missing and other.missing)


class TreeReader:
    """A fitted tree with the names of its columns and classes."""

    def __init__(self, model: Estimator, feature_names: Data, class_names: Data) -> None:
        if not isinstance(model, SingleTree):
            raise TypeError(
                f"Expected one of brisklearn's trees, got {type(model).__name__}. Of a pipeline, "
                "pass pipeline[-1]; of a forest, estimators_[0]; of a search, best_estimator_."
            )
        check_fitted(model)
        self.model, self.tree = model, model.tree_
        parents(self.tree)  # It refuses a damaged tree, in which a walk might never end.
        # A DataFrame's numbered columns need not be in the places that their numbers suggest.
        numbers = getattr(model, "_column_numbers", None)
        own = input_names(model) if numbers is None else np.array([f"x{n}" for n in numbers])
        self.names = [str(name) for name in _renamed("feature_names", feature_names, own)]
        classes = getattr(model, "classes_", None)
        self.classes = None if classes is None else _renamed("class_names", class_names, classes)
        self._schemas = model._all_schemas()
        # Whether a share of the weight may differ from the share of the rows.
        self.is_weighted = getattr(model, "class_weight", None) is not None or not np.array_equal(
            self.tree.weighted_n_node_samples, self.tree.n_node_samples
        )

    def prediction(self, node: int) -> Any:
        """A label, a number, or a tuple of numbers."""
        value = node_values(self.tree, node)
        if self.classes is not None:
            return self.classes[int(value.argmax())]
        return value.item() if len(value) == 1 else tuple(value.tolist())

    def prediction_text(self, node: int, decimals: int) -> str:
        if self.classes is not None:
            return str(self.prediction(node))
        return ", ".join(number_text(v, decimals) for v in self.tree.value[node].ravel().tolist())

    def name_of(self, column: int) -> str:
        """An oblique tree's planes are numbered after the columns."""
        count = len(self.names)
        return self.names[column] if column < count else f"plane {column - count}"

    def branches(self, node: int) -> list[tuple[int, Region]]:
        """The left and the right child, each with the values that go there."""
        tree = self.tree
        threshold, gaps_left = float(tree.threshold[node]), bool(tree.missing_go_to_left[node])
        listed = frozenset(tree.listed_categories(node).tolist())
        # The NaN of a split on categories bounds nothing.
        left = Region(upper=threshold, listed=listed, missing=gaps_left)
        right = Region(lower=threshold, listed=listed, missing=not gaps_left)
        return [(int(tree.children_left[node]), left), (int(tree.children_right[node]), right)]

    def condition(self, column: int, region: Region) -> Condition:
        lower, upper = (b if math.isfinite(b) else None for b in (region.lower, region.upper))
        if column >= len(self.names):
            return Condition(column, self.name_of(column), lower, upper)
        test = Condition(column, self.names[column], missing=region.missing)
        schema = self._schemas[column]
        if schema.categories is not None:
            codes, count = sorted(region.listed), len(schema.categories)
            negated = region.missing and 2 * len(codes) < count
            if column in (self.model._gap_codes or ()):
                # Gaps have the last code, and only unseen categories go the way of all others.
                test = replace(test, missing=region.missing != (count in codes))
                codes = [code for code in codes if code != count]
                negated = region.missing and bool(codes)
            if region.missing and not negated:
                codes = np.delete(np.arange(count), codes).tolist()
            return replace(
                test, categories=tuple(schema.categories[codes].tolist()), negated=negated
            )
        if region.lower >= region.upper:
            return replace(test, categories=())
        if lower is None and upper is None:
            return test
        if schema.kind == "boolean":
            flags = tuple(flag for flag in (False, True) if region.lower < flag <= region.upper)
            return replace(test, categories=flags)
        unit = _TIME_TYPES.get(schema.kind)
        return replace(test, lower=_in_units(lower, unit), upper=_in_units(upper, unit))

    def branch_texts(
        self, splits: list[int], decimals: int, show_missing: bool, most_categories: int = 12
    ) -> dict[int, str]:
        """The test that leads to each child of ``splits``, with digits that tell them apart."""
        tree, texts = self.tree, {}
        nodes = np.array(splits, np.intp)
        for column in np.unique(tree.feature[nodes]).tolist():
            same = nodes[tree.feature[nodes] == column]
            distinct, places = np.unique(tree.threshold[same], return_inverse=True)
            for node, place in zip(same, places, strict=True):
                rivals = distinct[max(0, place - 1) : place + 2].tolist()
                for child, region in self.branches(node):
                    test = self.condition(column, region)
                    texts[child] = wording(test, decimals, rivals, show_missing, most_categories)
        return texts

    def leaf_count(self, node: int) -> int:
        """The number of leaves in a node's branch."""
        return (last_of_branch(self.tree, node) - node) // 2 + 1


def _in_units(seconds: float | None, unit: str | None) -> Any:
    if seconds is None or unit is None:
        return seconds
    return np.int64(round(seconds * 1e6)).astype(unit)


def _renamed(parameter: str, given: Data, own: Array) -> list[Any]:
    if given is None:
        return list(own.tolist())
    names = [given] if isinstance(given, str) or not np.iterable(given) else list(given)
    if len(names) != len(own):
        raise ParameterError(
            f"{parameter} needs {len(own)} names, for {listing(own)}; got {listing(names)}."
        )
    return [name.item() if isinstance(name, np.generic) else name for name in names]
