"""The drawing of a decision tree."""

from __future__ import annotations

import re
from typing import Any

import numpy as np

from brisklearn._runtime.types import Array, Data, Estimator
from brisklearn._runtime.valid import Natural, checked
from brisklearn._trees.conditions import TreeReader, share_text
from brisklearn._trees.structure import node_depths, node_values
from brisklearn.plot import _canvas
from brisklearn.plot._canvas import Axes

_MOST_ENDS = 64
_FONT_SIZE = 9
_LINE_LENGTH = 20
_TEST_LINES, _BOX_LINES = 5, 3
# A quoted category with its punctuation, a comparison with its number, a set phrase, or a word.
_UNBROKEN = r"""\{?(['"]).*?\1[,}]?(?= |$)|[<=>]+ [-\d]\S*|and \d+ more\}|or missing$|\S+"""
# The room of one box at that font size, in inches, if no line is too long nor any test too tall.
_CELL = (1.6, 1.5)


def _wrapped(text: str, name: str) -> list[str]:
    """Lines that are broken only between words, and not in ``name`` unless it is a sentence."""
    is_whole = 0 < len(name) <= 2 * _LINE_LENGTH
    pattern = rf"{re.escape(name)}(?= |$)|{_UNBROKEN}" if is_whole else _UNBROKEN
    lines: list[str] = []
    for match in re.finditer(pattern, text):
        if lines and len(lines[-1]) + len(match[0]) < _LINE_LENGTH:
            lines[-1] += f" {match[0]}"
        else:
            lines.append(match[0])
    return lines


def _cell(tests: list[list[str]], boxes: list[list[str]]) -> Array:
    """The width and height that each box needs, with the test above it."""
    longest = max(len(line) for lines in (*tests, *boxes) for line in lines)
    tallest = max(max(map(len, tests), default=0) / _TEST_LINES, max(map(len, boxes)) / _BOX_LINES)
    return np.maximum([longest / _LINE_LENGTH, tallest], 1) * _CELL


def _fills(reader: TreeReader, nodes: list[int]) -> Array:
    """Paler where the classes are mixed, or the mean is low."""
    values = np.array([node_values(reader.tree, node) for node in nodes])
    if reader.classes is None:
        halves = values[:, 0] / 2 - values[:, 0].min() / 2
        strength, colours = halves / (halves.max() or 1), _canvas.class_colours(1)
    else:
        chance = 1 / max(2, values.shape[1])
        strength = (values.max(axis=1) - chance) / (1 - chance)
        colours = _canvas.class_colours(values.shape[1])[values.argmax(axis=1)]
    return _canvas.paled(colours, 0.05 + 0.5 * strength[:, None])


def _summary(reader: TreeReader, node: int, decimals: int) -> list[str]:
    count = reader.tree.n_node_samples[node]
    size = f"{count:,} row{'s' * int(count != 1)}"
    outcome = reader.prediction_text(node, decimals)
    if reader.classes is None:
        return [*_wrapped(outcome, ""), size]
    lines = _wrapped(outcome, outcome)
    share = share_text(node_values(reader.tree, node).max(), 0)
    if reader.is_weighted:
        return [*lines, f"{share} by weight", size]
    return [*lines, f"{share} of {size}"]


@checked
def tree(
    decision_tree: Estimator,
    *,
    max_depth: Natural | None = 4,
    feature_names: Data = None,
    class_names: Data = None,
    decimals: Natural = 2,
    show_missing: bool = True,
    ax: Axes | None = None,
) -> Axes:
    """Draw a fitted tree: each box has its prediction, and the test that leads to it above.

    Parameters
    ----------
    decision_tree : DecisionTreeClassifier, DecisionTreeRegressor or ObliqueTreeClassifier
        A fitted tree. Of a forest, pass one of its ``estimators_``; of a pipeline, its last step.
    max_depth : int or None
        How many levels of tests to draw. At most 64 boxes fit side by side.
    feature_names, class_names, decimals, show_missing
        As for ``tree.export_text``, which also spells out an oblique tree's planes.
    ax : matplotlib Axes, optional
        Where to draw, with the text shrunk to fit; by default a new figure of the right size.

    Examples
    --------
    >>> from brisklearn.datasets import load_penguins
    >>> from brisklearn.tree import DecisionTreeClassifier
    >>> X, y = load_penguins(return_X_y=True, as_frame=True)
    >>> ax = tree(DecisionTreeClassifier(max_depth=2).fit(X, y))
    """
    reader = TreeReader(decision_tree, feature_names, class_names)
    last = np.inf if max_depth is None else max_depth
    lefts, rights = reader.tree.children_left, reader.tree.children_right
    depths = node_depths(reader.tree)
    nodes = np.flatnonzero(depths <= last).tolist()
    splits = [node for node in nodes if lefts[node] >= 0 and depths[node] < last]
    if len(splits) >= _MOST_ENDS:
        raise ValueError(
            f"This tree would be {len(splits) + 1:,} boxes wide, and the limit is {_MOST_ENDS}. "
            "Lower max_depth, or use tree.export_text."
        )
    ends = [node for node in nodes if node not in splits]
    across = {node: float(place) for place, node in enumerate(ends)}
    for node in reversed(splits):
        across[node] = (across[lefts[node]] + across[rights[node]]) / 2

    texts = reader.branch_texts(splits, decimals, show_missing, most_categories=4)
    cut = [node for node in ends if lefts[node] >= 0]
    summaries = {node: _summary(reader, node, decimals) for node in nodes}
    for node in cut:
        summaries[node].append(f"… {reader.leaf_count(node):,} leaves")
    tests = {
        child: _wrapped(texts[child], reader.name_of(reader.tree.feature[node]))
        for node in splits
        for child in (lefts[node], rights[node])
    }

    n_levels = int(depths[nodes].max()) + 1
    needed = np.array([len(ends), n_levels]) * _cell([*tests.values()], [*summaries.values()])
    is_own = ax is None
    ax = _canvas.axes_or_new(ax, figsize=needed + 0.2)
    ax.set(xlim=(-0.5, len(ends) - 0.5), ylim=(n_levels - 0.6, -0.1))
    ax.set_axis_off()
    room = np.array(ax.bbox.size) / ax.figure.dpi
    size = _FONT_SIZE * (1 if is_own else min(1.3, *(room / needed)))

    def write(x: float, y: float, lines: list[str], **style: Any) -> None:
        text = _canvas.literal("\n".join(lines))
        ax.text(x, y, text, ha="center", color="black", in_layout=False, **style)

    for node, fill in zip(nodes, _fills(reader, nodes), strict=True):
        frame = {"boxstyle": "round", "fc": fill, "ec": "0.35", "ls": "--" if node in cut else "-"}
        write(across[node], depths[node], summaries[node], va="top", size=size, bbox=frame)

    edges, blank = [], {"fc": "white", "ec": "none", "pad": 1}
    for node in splits:
        fork = depths[node] + 0.39
        for child in (lefts[node], rights[node]):
            corners = [(node, depths[node]), (node, fork), (child, fork), (child, depths[child])]
            edges.append([(across[where], height) for where, height in corners])
            above = depths[child] - 0.29
            write(across[child], above, tests[child], va="center", size=0.9 * size, bbox=blank)
    collection = _canvas.matplotlib_module("collections").LineCollection
    ax.add_collection(collection(edges, colors="0.55", linewidths=1), autolim=False)
    return ax
