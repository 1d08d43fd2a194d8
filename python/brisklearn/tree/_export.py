"""Trees as text and as rules."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np

from brisklearn._runtime.memory import require_memory
from brisklearn._runtime.types import Data, Estimator
from brisklearn._runtime.valid import Natural, Probability, Range, checked
from brisklearn._trees.conditions import (
    Condition,
    Region,
    TreeReader,
    number_text,
    share_text,
    wording,
)
from brisklearn._trees.structure import node_depths, node_values
from brisklearn.tree._decision import ObliqueTreeClassifier


@dataclass(frozen=True)
class Rule:
    """One leaf of a tree: rows that meet all the ``conditions`` get the ``prediction``.

    Attributes
    ----------
    conditions : tuple of Condition
        One for each column that the path tests.
    prediction : a label, a number, or a tuple of numbers
    support : float
        The leaf's share of the training rows, by weight.
    confidence : float or None
        The share of that weight that has the predicted label; None for a regressor.
    n_samples : int
    leaf : int
        What the tree's ``apply`` gives for these rows.
    weighted : bool
        Whether the rows had weights, from ``sample_weight``, ``class_weight`` or a bootstrap.

    Examples
    --------
    >>> rule = export_rules(DecisionTreeRegressor().fit([[1], [2], [4]], [10, 10, 30]))[0]
    >>> rule.conditions[0].upper, rule.prediction, rule.n_samples
    (3.0, 10.0, 2)
    """

    conditions: tuple[Condition, ...]
    prediction: Any
    support: float
    confidence: float | None
    n_samples: int
    leaf: int
    weighted: bool = False

    @checked
    def to_text(self, *, decimals: Natural = 4, show_missing: bool = True) -> str:
        """The rule as a sentence. ``show_missing`` marks the tests that missing values pass."""
        tests = [wording(test, decimals, show_missing=show_missing) for test in self.conditions]
        if len(tests) > 1:
            tests = [f"({text})" if text.endswith(" or missing") else text for text in tests]
        outcome, quality = self.prediction, f"support {100 * self.support:.3g}%"
        if self.confidence is None:
            outcome = ", ".join(number_text(mean, decimals) for mean in np.ravel(outcome).tolist())
        else:
            quality += f", confidence {share_text(self.confidence, 1)}"
        if self.weighted:
            quality += ", by weight"
        premise = f"if {' and '.join(tests)} then" if tests else "always"
        return f"{premise} {outcome} [{quality}]"

    def __str__(self) -> str:
        return self.to_text()


@checked
def export_rules(
    decision_tree: Estimator,
    *,
    feature_names: Data = None,
    class_names: Data = None,
    min_support: Probability = 0.0,
) -> list[Rule]:
    """One if-then rule for each leaf, by falling support. Every row meets exactly one.

    Support and confidence are measured on the training rows, and so are optimistic for a deep tree.

    Parameters
    ----------
    decision_tree : DecisionTreeClassifier or DecisionTreeRegressor
        A fitted tree.
    feature_names : list of str, optional
        The names of the columns; by default those of the DataFrame, or x0, x1, ...
    class_names : list, optional
        Names to show for the classes, in the order of ``classes_``.
    min_support : float
        Leave out the rules with a smaller support.

    Examples
    --------
    >>> X = [["red", 1], ["red", 3], ["blue", 3], ["green", 5]]
    >>> model = DecisionTreeClassifier().fit(X, ["stop", "stop", "go", "go"])
    >>> for rule in export_rules(model, feature_names=["light", "speed"]):
    ...     print(rule)
    if light is 'red' then stop [support 50%, confidence 100.0%]
    if light is not 'red' or missing then go [support 50%, confidence 100.0%]
    """
    if isinstance(decision_tree, ObliqueTreeClassifier):
        raise TypeError("An oblique tree's tests are not about single columns; use export_text.")
    reader = TreeReader(decision_tree, feature_names, class_names)
    tree = reader.tree
    supports = tree.weighted_n_node_samples / tree.weighted_n_node_samples[0]
    rules = []
    pending: list[tuple[int, dict[int, tuple[Region, Condition]]]] = [(0, {})]
    while pending:
        node, path = pending.pop()
        if supports[node] < min_support:
            continue
        if tree.children_left[node] < 0:
            confidence = None if reader.classes is None else float(node_values(tree, node).max())
            conditions = tuple(condition for _, condition in path.values())
            size, support = int(tree.n_node_samples[node]), float(supports[node])
            outcome, weighted = reader.prediction(node), reader.is_weighted
            rules.append(Rule(conditions, outcome, support, confidence, size, node, weighted))
            continue
        column = int(tree.feature[node])
        before = path[column][0] if column in path else Region()
        for child, allowed in reversed(reader.branches(node)):
            region = before & allowed
            pending.append((child, {**path, column: (region, reader.condition(column, region))}))
    return sorted(rules, key=lambda rule: -rule.support)


@checked
def export_text(
    decision_tree: Estimator,
    *,
    feature_names: Data = None,
    class_names: Data = None,
    max_depth: Natural | None = 10,
    spacing: Annotated[int, Range(1, 100)] = 3,
    decimals: Natural = 2,
    show_weights: bool = False,
    show_missing: bool = True,
) -> str:
    """The tree as indented lines. An oblique tree's planes are spelled out after them.

    Parameters
    ----------
    decision_tree : DecisionTreeClassifier, DecisionTreeRegressor or ObliqueTreeClassifier
        A fitted tree.
    feature_names, class_names : list, optional
        Names to show for the columns, and for the classes in the order of ``classes_``.
    max_depth : int or None
        The depth of the last tests shown, the root's being 0.
    spacing : int
        The width of a level's indent.
    decimals : int
        The decimal places. A number gets more if it would look like zero or another threshold.
    show_weights : bool
        Give each leaf's weight of each class.
    show_missing : bool
        Mark the side that missing values take.

    Examples
    --------
    >>> model = DecisionTreeClassifier().fit([[1], [2], [4], [None]], ["a", "a", "b", "b"])
    >>> print(export_text(model, feature_names=["size"]))
    |--- size <= 3
    |   |--- class: a
    |--- size > 3 or missing
    |   |--- class: b
    """
    reader = TreeReader(decision_tree, feature_names, class_names)
    tree, depths = reader.tree, node_depths(reader.tree)
    last = math.inf if max_depth is None else max_depth
    shown = np.flatnonzero(depths <= last)
    require_memory(6.0 * (spacing + 1) * depths[shown].sum(), "The text", "Lower max_depth.")
    splits = shown[tree.children_left[shown] >= 0].tolist()
    tests = reader.branch_texts(splits, decimals, show_missing)

    lines = []
    # Nodes are numbered in the order of their lines.
    for node in [0, *sorted(tests)]:
        depth = int(depths[node])
        if node:
            lines.append((depth - 1, tests[node]))
        if tree.children_left[node] < 0:
            lines.append((depth, _leaf_text(reader, node, decimals, show_weights)))
        elif depth > last:
            lines.append((depth, f"a branch of {reader.leaf_count(node)} leaves"))
    body = [f"{'|'.ljust(spacing + 1) * depth}|{'-' * spacing} {text}" for depth, text in lines]
    return "\n".join([*body, *_plane_lines(reader, tree.feature[shown].tolist()), ""])


def _leaf_text(reader: TreeReader, node: int, decimals: int, show_weights: bool) -> str:
    outcome = reader.prediction_text(node, decimals)
    if reader.classes is None:
        return f"value: [{outcome}]"
    if not show_weights:
        return f"class: {outcome}"
    weights = node_values(reader.tree, node) * reader.tree.weighted_n_node_samples[node]
    listed = ", ".join(number_text(weight, decimals) for weight in weights.tolist())
    return f"weights: [{listed}] class: {outcome}"


def _plane_lines(reader: TreeReader, features: list[int]) -> Iterator[str]:
    model: Any = reader.model
    for plane in (f - len(reader.names) for f in features if f >= len(reader.names)):
        terms = []
        for column in np.flatnonzero(model.directions_[plane]).tolist():
            weight, center = model.directions_[plane, column], model.centers_[plane, column]
            # Enough places that the rounded centre moves the sum by less than a thousandth.
            places = max(0, math.ceil(math.log10(abs(weight))) + 3)
            shift = f"{'+' if center < 0 else '-'} {number_text(abs(float(center)), places)}"
            terms.append(
                f"{'-' if weight < 0 else '+'} {abs(weight):.4g} * ({reader.names[column]} {shift})"
            )
        yield f"plane {plane} = {' '.join(terms).removeprefix('+ ')}"
