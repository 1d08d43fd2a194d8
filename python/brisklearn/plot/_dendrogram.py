"""The drawing of a tree of merges."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from brisklearn._runtime.fitted import check_fitted
from brisklearn._runtime.types import Array, Data, Estimator
from brisklearn._runtime.valid import TwoOrMore, checked
from brisklearn.plot import _canvas
from brisklearn.plot._canvas import Axes

_USUAL_LEAVES, _MOST_USUAL_LEAVES = 30, 60
_MOST_NAMED_LEAVES = 150
_MOST_IN_LEGEND = 20
_LONGEST_NAME = 60
_INCHES_PER_LEAF = 0.19
_MIXED, _MIXED_COLOUR = -1, (0.25, 0.25, 0.25, 1.0)


class _Top(NamedTuple):
    """The last merges, as a tree of their own: first its leaves, and then a node for each."""

    children: Array
    leaf_of_row: Array
    clusters: Array  # of each node, or _MIXED
    places: Array  # of each node, counted in leaves


def _read_tree(model: Any) -> tuple[Array, Array | None, Array]:
    """The children, the heights if the model has them, and the rows' clusters."""
    if hasattr(model, "linkage"):
        check_fitted(model)
    if not (hasattr(model, "children_") and hasattr(model, "labels_")):
        raise TypeError(
            f"model must be a fitted AgglomerativeClustering, got {type(model).__name__}. "
            "Of a pipeline, pass the last step: model[-1]."
        )
    children, labels = np.asarray(model.children_), np.asarray(model.labels_)
    n_rows = len(labels)
    if len(children) < n_rows - 1:
        raise ValueError("The model's tree stops at its clusters. Fit with compute_full_tree=True.")
    is_tree = np.array_equal(np.sort(children, axis=None), np.arange(2 * n_rows - 2))
    if not (is_tree and (children.max(axis=1) < np.arange(n_rows, 2 * n_rows - 1)).all()):
        raise ValueError("The model's children_ are not a tree of its rows.")
    return children, getattr(model, "distances_", getattr(model, "_heights", None)), labels


def _top_of(children: Array, labels: Array, n_leaves: int) -> _Top:
    n_rows, n_hidden = len(labels), len(labels) - n_leaves
    heads = np.arange(2 * n_rows - 1)
    heads[children[:n_hidden]] = n_rows + np.arange(n_hidden)[:, np.newaxis]
    # Each pass doubles the steps taken, so even one long chain needs few.
    while not np.array_equal(higher := heads[heads], heads):
        heads = higher
    numbers = np.unique(heads, return_inverse=True)[1]
    shown, leaf_of_row = numbers[children[n_hidden:]], numbers[:n_rows]

    clusters = np.full(2 * n_leaves - 1, _MIXED)
    clusters[leaf_of_row] = labels
    clusters[leaf_of_row[clusters[leaf_of_row] != labels]] = _MIXED
    merges = list(enumerate(shown.tolist(), n_leaves))
    widths, places = np.ones(len(clusters)), np.zeros(len(clusters))
    for node, (left, right) in merges:
        widths[node] = widths[left] + widths[right]
        clusters[node] = clusters[left] if clusters[left] == clusters[right] else _MIXED
    for node, (left, right) in reversed(merges):
        places[left], places[right] = places[node], places[node] + widths[left]
    for node, (left, right) in merges:
        places[node] = (places[left] + places[right]) / 2
    return _Top(shown, leaf_of_row, clusters, places)


def _leaf_names(leaf_of_row: Array, names: list[object] | None) -> list[str]:
    _, firsts, sizes = np.unique(leaf_of_row, return_index=True, return_counts=True)
    texts = []
    for row, size in zip(firsts, sizes, strict=True):
        if names is None:
            texts.append(f"row {row}" if size == 1 else f"{size:,} rows")
            continue
        name = " ".join(str(names[row]).split())
        name = name if len(name) <= _LONGEST_NAME else name[: _LONGEST_NAME - 1] + "…"
        texts.append(name if size == 1 else f"{name} and {size - 1:,} more")
    return texts


def _draw_branches(ax: Axes, top: _Top, heights: Array, colours: Array, width: float) -> None:
    """From each node along to its parent's height, and then across to its parent."""
    nodes = top.children.ravel()
    parents = np.repeat(np.arange(len(top.children) + 1, len(heights)), 2)
    across = heights[np.column_stack([nodes, parents, parents])]
    down = top.places[np.column_stack([nodes, nodes, parents])]
    lines = _canvas.matplotlib_module("collections").LineCollection(
        np.stack([across, down], axis=2),
        colors=np.vstack([colours, _MIXED_COLOUR])[top.clusters[nodes]],
        linewidths=width,
    )
    ax.add_collection(lines)


def _draw_cut(ax: Axes, model: Any, heights: Array, n_clusters: int, is_distance: bool) -> None:
    """Only where one height parts the merges within clusters from those between them."""
    within, between = np.split(heights, [len(heights) + 1 - n_clusters])
    if len(within) and len(between) and within.max() < between.min():
        height = getattr(model, "distance_threshold", None) if is_distance else None
        if height is None or not within.max() < height <= between.min():
            height = within.max() / 2 + between.min() / 2
        ax.axvline(height, **_canvas.REFERENCE_LINE)


def _add_legend(ax: Axes, classes: Array, sizes: Array, colours: Array) -> None:
    line = _canvas.matplotlib_module("lines").Line2D
    handles = [
        line([], [], color=colour, linewidth=3, label=f"{_canvas.legend_label(name)} ({size:,})")
        for name, size, colour in zip(classes, sizes, colours, strict=True)
    ]
    ax.legend(handles=handles, title="Cluster (rows)", loc="upper left", bbox_to_anchor=(1, 1))


@checked
def dendrogram(
    model: Estimator,
    *,
    names: Data = None,
    max_leaves: TwoOrMore | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the merges of a hierarchical clustering, coloured by its clusters.

    Parameters
    ----------
    model
        A fitted ``AgglomerativeClustering``. scikit-learn's keeps its heights only with
        ``compute_distances=True``; without them, the merges are drawn in their order.
    names : array-like of shape (n_samples,), optional
        The name of each row, such as a DataFrame's index.
    max_leaves
        With more rows than this, only the last merges are drawn, and a leaf stands for several
        rows. None shows all of up to 60 rows, and otherwise 30 to 60 leaves. Above 150, leaves are
        not named.
    ax
        The axes to draw on. By default, a new figure of a size that fits the leaves.
    """
    children, distances, labels = _read_tree(model)
    n_rows = len(labels)
    if names is not None:
        names = [names] if isinstance(names, str) or not np.iterable(names) else list(names)
        if len(names) != n_rows:
            raise ValueError(f"names must name each of the {n_rows} rows, got {len(names)}.")
    classes, codes, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    if max_leaves is None and n_rows > _MOST_USUAL_LEAVES:
        max_leaves = min(max(2 * len(classes), _USUAL_LEAVES), _MOST_USUAL_LEAVES)
    n_leaves = min(n_rows, max_leaves or n_rows)
    top = _top_of(children, codes, n_leaves)
    rises = np.arange(1.0, n_leaves) if distances is None else distances[n_rows - n_leaves :]
    heights = np.append(np.full(n_leaves, min(0, rises.min())), rises)
    texts = _leaf_names(top.leaf_of_row, names) if n_leaves <= _MOST_NAMED_LEAVES else []

    has_legend = len(classes) <= _MOST_IN_LEGEND
    tall = 1.1 + max(_INCHES_PER_LEAF * (len(texts) or 30), 0.22 * len(classes) * has_legend, 1.5)
    ax = _canvas.axes_or_new(ax, figsize=(6.5 + _canvas.room_for(texts or [""]), tall))
    colours = _canvas.class_colours(len(classes))
    _draw_branches(ax, top, heights, colours, 1.6 if texts else 0.7)
    if len(classes) <= n_leaves:
        _draw_cut(ax, model, rises, len(classes), distances is not None)
    if has_legend:
        _add_legend(ax, classes, sizes, colours)
    ax.set_yticks(top.places[: len(texts)], [_canvas.literal(text) for text in texts], fontsize=9)
    ax.tick_params(axis="y", length=0)
    ax.spines[["top", "right", "left"]].set_visible(False)
    low, span, margin = heights[0], np.ptp(heights) or 1, max(0.7, n_leaves / 100)
    ax.set(xlim=(low - 0.005 * span, low + 1.03 * span), ylim=(n_leaves - 1 + margin, -margin))
    if distances is None:
        ax.set(xlabel="Order of merging (compute_distances=True gives distances)", xticks=[])
    else:
        ax.set_xlabel(f"Distance ({_canvas.literal(getattr(model, 'linkage', 'the'))} linkage)")
    return ax
