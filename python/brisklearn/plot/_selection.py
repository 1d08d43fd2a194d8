"""Plots for choosing a model: its cross-validated scores and its components."""

from __future__ import annotations

import math
from collections.abc import Iterable
from numbers import Real
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np

from brisklearn._input.numbers import as_array, as_floats
from brisklearn._input.targets import check_targets
from brisklearn._runtime.errors import warn
from brisklearn._runtime.fitted import check_fitted
from brisklearn._runtime.types import Array, Data
from brisklearn._runtime.valid import Kind, ProperShare, checked
from brisklearn.exceptions import DataWarning
from brisklearn.plot import _canvas
from brisklearn.plot._canvas import Axes

if TYPE_CHECKING:
    from brisklearn.model_selection import Comparison

_Result = Annotated[
    "Comparison",
    Kind("what model_selection.compare returns", lambda it: hasattr(it, "differences")),
]


def _read_folds(scores: Data, name: str, n_points: int) -> Array:
    table = as_floats(as_array(scores, name), name)
    if table.ndim != 2 or len(table) != n_points or table.size == 0:
        raise ValueError(
            f"{name} must have a row for each of the {n_points} points and a column for each "
            f"fold, got shape {table.shape}."
        )
    if not (finite := np.isfinite(table)).all():
        warn(DataWarning, f"{name} has failed folds; their points are left out of the curve.")
    return np.where(finite, table, np.nan)


def _draw_scores(
    x: Array, train_scores: Data, test_scores: Data, names: tuple[str, str], ax: Axes | None
) -> Axes:
    tables = {
        "Training": _read_folds(train_scores, "train_scores", len(x)),
        "Held out": _read_folds(test_scores, "test_scores", len(x)),
    }
    ax = _canvas.axes_or_new(ax)
    order = np.argsort(x, kind="stable")
    # Within the scores that occur, a band cannot leave the metric's range.
    scores = np.concatenate(list(tables.values()), axis=None)
    limits = np.fmin.reduce(scores), np.fmax.reduce(scores)
    for label, table in tables.items():
        mean, spread = table[order].mean(axis=1), table[order].std(axis=1)
        (line,) = ax.plot(x[order], mean, marker="o", markersize=4, label=label)
        low, high = np.clip([mean - spread, mean + spread], *limits)
        ax.fill_between(x[order], low, high, color=line.get_color(), alpha=0.2, linewidth=0)
    ax.set(xlabel=_canvas.literal(names[0]), ylabel=_canvas.literal(names[1]))
    ax.legend(title="Mean ± SD of folds")
    return ax


def learning_curve(
    train_sizes: Data,
    train_scores: Data,
    test_scores: Data,
    *,
    score_name: str = "Score",
    ax: Axes | None = None,
) -> Axes:
    """Draw what ``model_selection.learning_curve`` returns.

    Parameters
    ----------
    train_sizes : array-like of shape (n_sizes,)
        The numbers of training rows.
    train_scores, test_scores : array-like of shape (n_sizes, n_splits)
        Each is drawn as its mean over the folds, in a band of one standard deviation that
        ends at the lowest and highest score.
    score_name : str
        The label of the vertical axis.
    ax : matplotlib Axes, optional
        Where to draw; by default a new figure. It is returned.

    Examples
    --------
    >>> ax = learning_curve([50, 100], [[1, 1], [0.9, 0.95]], [[0.6, 0.7], [0.8, 0.85]])
    """
    sizes = check_targets(train_sizes, name="train_sizes")
    return _draw_scores(sizes, train_scores, test_scores, ("Training rows", score_name), ax)


def validation_curve(
    param_range: Iterable[Any],
    train_scores: Data,
    test_scores: Data,
    *,
    param_name: str = "Parameter",
    score_name: str = "Score",
    ax: Axes | None = None,
) -> Axes:
    """Draw what ``model_selection.validation_curve`` returns for the values in ``param_range``.

    Positive numbers that grow by factors get a logarithmic axis. Values that are not all numbers,
    such as depths with None among them, are evenly spaced.

    Parameters
    ----------
    param_range : sequence of length n_values
        The values of the hyperparameter that were tried.
    train_scores, test_scores, score_name, ax
        As in ``learning_curve``, with a row of scores for each value.
    param_name : str
        The label of the horizontal axis.

    Examples
    --------
    >>> train, test = [[0.8, 0.8], [1, 1]], [[0.7, 0.8], [0.6, 0.7]]
    >>> ax = validation_curve([3, None], train, test, param_name="max_depth")
    """
    values = list(param_range)
    numeric = all(
        isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)
        for value in values
    )
    x = np.array(values if numeric else range(len(values)), dtype=np.float64)
    ax = _draw_scores(x, train_scores, test_scores, (param_name, score_name), ax)
    if not numeric:
        _canvas.label_ticks(ax.xaxis, values)
    elif 0 < 20 * x.min() <= x.max() and np.median(x) < 0.3 * x.max():
        ax.set_xscale("log")
    elif (x == np.rint(x)).all():
        _canvas.whole_ticks(ax.xaxis)
    return ax


@checked
def comparison(result: _Result, *, paired: bool = False, ax: Axes | None = None) -> Axes:
    """Draw the models of ``model_selection.compare``, best first, each with its error bar.

    Parameters
    ----------
    result : Comparison
        What ``compare`` returned.
    paired : bool
        Draw each model's difference from the best, fold by fold. Two scores whose bars overlap
        may still differ reliably; a difference whose bar misses 0 does.
    ax : matplotlib Axes, optional
        Where to draw; by default a new figure. It is returned.

    Examples
    --------
    >>> import numpy as np
    >>> from brisklearn.dummy import DummyRegressor
    >>> from brisklearn.model_selection import compare
    >>> models = {name: DummyRegressor(strategy=name) for name in ("mean", "median")}
    >>> ax = comparison(compare(models, np.eye(30), np.arange(30) ** 2))
    """
    names = [name for name in result.scores if not (paired and name == result.best)]
    shown = [result.differences[n, result.best] if paired else result.scores[n] for n in names]
    lines = [f"{result.metric} minus that of {result.best}" if paired else result.metric]
    lines.append(f"({100 * result.level:g}% error bars; ticks are folds)")
    if n_left_out := max(np.isnan(each.folds).sum() for each in shown):
        lines.append(f"Means leave out up to {n_left_out} of the {result.n_splits} folds")
    width = max(6.4, _canvas.room_for(names) + max(4, _canvas.room_for(lines) + 0.5))
    height = 1.2 + 0.17 * len(lines) + min(0.45 * len(names), 6 + 0.17 * len(names))
    ax = _canvas.axes_or_new(ax, figsize=(width, height))
    means = np.array([each.mean for each in shown])
    sides = np.abs(np.transpose([(each.lower, each.upper) for each in shown]) - means)
    bars = ax.errorbar(means, range(len(names)), xerr=sides, fmt="o", capsize=4)
    for row, each in enumerate(shown):
        below = np.full(len(each.folds), row + 0.22)
        ax.plot(each.folds, below, "|", color=bars[0].get_color(), alpha=0.5)
    if paired:
        ax.axvline(0, **_canvas.REFERENCE_LINE)
    _canvas.label_ticks(ax.yaxis, names, most=len(names))
    ax.set_xlabel("\n".join(map(_canvas.literal, lines)))
    ax.set_ylim(len(names) - 0.4, -0.6)
    return ax


@checked
def explained_variance(
    model: Any, *, share: ProperShare | None = None, ax: Axes | None = None
) -> Axes:
    """Draw each component's share of the variance, and their running total.

    Parameters
    ----------
    model : estimator
        A fitted PCA, or a pipeline that ends in one.
    share : float between 0 and 1, optional
        Mark the fewest components that explain more than this.
    ax : matplotlib Axes, optional
        Where to draw; by default a new figure. It is returned.

    Examples
    --------
    >>> from brisklearn.datasets import load_digits
    >>> from brisklearn.decomposition import PCA
    >>> ax = explained_variance(PCA().fit(load_digits().data), share=0.9)
    """
    while hasattr(model, "steps"):
        model = model.steps[-1][1]
    if hasattr(model, "fit"):
        check_fitted(model)
    if not hasattr(model, "explained_variance_ratio_"):
        raise TypeError(
            f"model must be a fitted PCA, got {type(model).__name__}. If the PCA is an earlier "
            "step of a pipeline, pass that step, as in pipeline['pca']."
        )
    ratios = np.asarray(model.explained_variance_ratio_)
    totals, count = ratios.cumsum(), len(ratios)

    ax = _canvas.axes_or_new(ax)
    marker = "o" if count <= 70 else None
    (line,) = ax.plot(np.arange(1, count + 1), totals, marker=marker, ms=3, label="Running total")
    edges = np.arange(count + 1) + 0.5
    ax.stairs(ratios, edges, fill=True, color=line.get_color(), alpha=0.4, label="Each component")
    if share is not None:
        needed = int(np.searchsorted(totals, share, "right")) + 1
        label = f"{100 * share:g}% takes " + (f"{needed}" if needed <= count else f"over {count}")
        ax.axhline(share, label=label, **_canvas.REFERENCE_LINE)
        if needed <= count:
            ax.axvline(needed, **_canvas.REFERENCE_LINE)
    ax.set(xlabel="Component", ylabel="Share of the variance", ylim=(0, 1.03))
    _canvas.whole_ticks(ax.xaxis, min_n_ticks=1)
    ax.yaxis.set_major_formatter(_canvas.matplotlib_module("ticker").PercentFormatter(1))
    ax.legend()
    return ax
