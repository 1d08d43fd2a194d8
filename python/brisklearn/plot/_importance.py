"""Bars of feature importance."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from brisklearn._runtime.errors import listing
from brisklearn._runtime.fitted import check_fitted
from brisklearn._runtime.types import Array, Data
from brisklearn._runtime.valid import Count, Values, checked
from brisklearn.inspection import permutation_importance
from brisklearn.plot import _canvas
from brisklearn.plot._canvas import Axes, shortened

_MOST_STACKED = 10


@dataclass(frozen=True)
class _Bars:
    sizes: Array  # of shape (n_features,), or (n_features, n_outputs) for parts of each bar
    names: Any
    measure: str
    errors: Array | None = None
    outputs: Any = None


@checked
def importance(
    source: Any,
    X: Data = None,
    y: Data = None,
    *,
    max_features: Count | None = 20,
    feature_names: Values | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw a bar for each of the most important features, the longest on top.

    Parameters
    ----------
    source : fitted model, result, or array of shape (n_features,)
        A model or pipeline; the result of ``permutation_importance``, drawn with its standard
        deviations; that of ``shap_values``, drawn as mean absolute values; or any importances.
    X, y : array or DataFrame, optional
        With a forest, its training rows, for its ``oob_importances``. With any other model,
        held-out rows, for permutation importance. Without them, ``feature_importances_`` is drawn,
        which favours features with many distinct values.
    max_features : int or None
        The most bars.
    feature_names : list of str, optional
        Names in place of those that ``source`` has.
    ax : matplotlib Axes, optional
        Where to draw; by default a new figure. It is returned.
    """
    if hasattr(source, "fit"):
        bars = _of_model(source, X, y)
    elif X is not None or y is not None:
        raise TypeError(f"X and y go with a fitted model, not with a {type(source).__name__}.")
    else:
        bars = _of_result(source)
    parts = bars.sizes.reshape(len(bars.sizes), -1)
    totals, names = parts.sum(axis=1), bars.names if feature_names is None else feature_names
    names = [f"x{i}" for i in range(len(totals))] if names is None else list(names)
    if len(names) != len(totals):
        raise ValueError(f"There are {len(names)} feature names for {len(totals)} features.")
    shown = np.argsort(-totals, kind="stable")[:max_features]
    labels = [shortened(names[index]) for index in shown]
    size = (5 + _canvas.room_for(labels), min(60, 1.3 + 0.25 * max(len(shown), 4)))
    ax = _canvas.axes_or_new(ax, figsize=size)
    places = np.arange(len(shown))
    if 1 < parts.shape[1] <= _MOST_STACKED:
        outputs = range(parts.shape[1]) if bars.outputs is None else bars.outputs
        starts, colours = parts.cumsum(axis=1) - parts, _canvas.class_colours(parts.shape[1])
        for k, output in enumerate(outputs):
            label = _canvas.legend_label(shortened(output))
            ax.barh(places, parts[shown, k], left=starts[shown, k], color=colours[k], label=label)
        ax.legend(loc="lower right")
    else:
        errors = None if bars.errors is None else bars.errors[shown]
        ax.barh(places, totals[shown], xerr=errors, ecolor="0.2")
    if (totals[shown] < 0).any():
        ax.axvline(0, color="0.3", linewidth=0.8)
    ax.set_yticks(places, [_canvas.literal(label) for label in labels])
    ax.set(xlabel=bars.measure, ylim=(len(shown) - 0.4, -0.6))
    _canvas.short_ticks(ax)
    if len(shown) < len(totals):
        ax.set_title(f"The top {len(shown)} of {len(totals):,} features", fontsize="medium")
    return ax


def _of_model(model: Any, X: Data, y: Data) -> _Bars:
    check_fitted(model)
    if (X is None) != (y is None):
        raise TypeError("Pass both X and y, or neither.")
    final, steps = _unwrapped(model)
    is_forest = hasattr(final, "oob_importances")
    if X is not None and not is_forest:
        return _of_result(permutation_importance(model, X, y, random_state=0))
    if X is not None:
        for step in steps:
            X = step.transform(X)
        measure = "Share of the target's variation explained, out of bag"
        return _Bars(final.oob_importances(X, y), _names(final, steps), measure)
    if (sizes := getattr(final, "feature_importances_", None)) is None:
        raise TypeError(
            f"{type(final).__name__} has no feature_importances_. Pass held-out X and y too, for "
            "permutation importance."
        )
    mend = "pass X and y for a fair one" if is_forest else "measured on the training rows"
    measure = f"Share of the splits' gain\n(favours features with many values; {mend})"
    return _Bars(np.asarray(sizes), _names(final, steps), measure)


def _unwrapped(model: Any) -> tuple[Any, list[Any]]:
    """The model inside any pipelines and searches, and the steps before it."""
    steps = []
    while hasattr(model, "steps") or hasattr(model, "best_estimator_"):
        if hasattr(model, "best_estimator_"):
            model = model.best_estimator_
        else:
            *before, model = (step for _, step in model.steps)
            steps += [step for step in before if hasattr(step, "transform")]
    return model, steps


def _names(model: Any, steps: list[Any]) -> Any:
    names = getattr(model, "feature_names_in_", None)
    if names is None and all(hasattr(step, "get_feature_names_out") for step in steps):
        for step in steps:
            names = step.get_feature_names_out(names)
    return names


def _of_result(result: Any) -> _Bars:
    names = getattr(result, "feature_names", None)
    if isinstance(result, Mapping) and "importances_mean" in result:
        sizes, errors = np.asarray(result["importances_mean"]), result.get("importances_std")
        return _Bars(sizes, names, "Fall in the score when the feature is shuffled", errors)
    if isinstance(result, Mapping):
        if "values" in result:
            return _of_contributions(result["values"], result)
        raise TypeError(
            f"source is a dict with the keys {listing(list(result))}. If those are scorings, pass "
            "the result of one."
        )
    if hasattr(result, "values") and hasattr(result, "feature_names"):
        return _of_contributions(result.values, result)
    sizes = np.asarray(result)
    if sizes.ndim != 1 or sizes.dtype.kind not in "iuf" or len(sizes) == 0:
        raise TypeError(
            "source must be a fitted model, the result of permutation_importance or shap_values, "
            f"or one number for each feature; got {type(result).__name__}."
        )
    index = getattr(result, "index", None)
    return _Bars(sizes, None if callable(index) else index, "Importance")


def _of_contributions(values: Any, result: Any) -> _Bars:
    values, names = np.asarray(values, float), getattr(result, "feature_names", None)
    # One row of several outputs has two dimensions too, but its data has only one.
    if values.ndim == 1 or np.ndim(getattr(result, "data", 0)) == 1:
        values = values[None]
    if values.ndim not in (2, 3) or values.size == 0:
        raise ValueError(
            "values must have shape (n_samples, n_features), or that and n_outputs; "
            f"got {values.shape}."
        )
    units = getattr(result, "units", None)
    units = "units of the target" if units == "target" else units
    units = f"\n({_canvas.literal(shortened(units, 64))})" if units else ""
    bars = _Bars(np.abs(values).mean(axis=0), names, f"Mean absolute SHAP value{units}")
    if values.ndim == 2 or values.shape[2] == 1:
        return bars
    # The two classes' values mirror each other.
    if values.shape[2] == 2 and np.allclose(
        values[..., 0], -values[..., 1], 1e-6, 1e-9 * bars.sizes.max()
    ):
        return replace(bars, sizes=bars.sizes[:, 1])
    measure = f"Mean absolute SHAP value, summed over {values.shape[2]} outputs{units}"
    return replace(bars, measure=measure, outputs=getattr(result, "output_names", None))
