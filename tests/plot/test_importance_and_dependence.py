"""Bars of importance, and partial dependence."""

from types import SimpleNamespace

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from brisklearn import plot
from brisklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from brisklearn.inspection import partial_dependence, permutation_importance
from brisklearn.linear_model import Ridge
from brisklearn.pipeline import make_pipeline
from brisklearn.preprocessing import TableEncoder

pytestmark = pytest.mark.filterwarnings("error")

rng = np.random.default_rng(0)
PRICE = r"$\frac cost$"
X = pd.DataFrame(
    {
        PRICE: rng.normal(size=300),
        "town": rng.choice(np.array(["$a^$", "_b", None]), 300),
        "shop": pd.Categorical(np.arange(300) % 40),
        "day": pd.date_range("2020-01-01", periods=300),
        "wait": pd.to_timedelta(np.arange(300) % 50, "h"),
    }
)
Y = X[PRICE].to_numpy() + (X["town"] == "_b").to_numpy()
FOREST = RandomForestRegressor(5, random_state=0).fit(X, Y)
TWO = RandomForestClassifier(5, random_state=0).fit(X, np.where(Y > 0, "up", "down"))
MANY = RandomForestClassifier(3, random_state=0).fit(X, np.argsort(np.argsort(Y)) // 20)


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def names_of(ax):
    return [label.get_text().replace(r"\$", "$") for label in ax.get_yticklabels()]


def assert_bars(ax, names, sizes):
    widths = [bar.get_width() for bar in ax.patches]
    assert widths == sorted(widths, reverse=True)
    assert ax.yaxis_inverted()
    expected = dict(zip(names, sizes, strict=True))
    assert dict(zip(names_of(ax), widths, strict=True)) == pytest.approx(expected)


def test_a_forest_with_its_rows_shows_the_fair_importance():
    assert_bars(plot.importance(FOREST, X, Y), X.columns, FOREST.oob_importances(X, Y))
    ax = plot.importance(FOREST)
    assert_bars(ax, X.columns, FOREST.feature_importances_)
    assert "favours" in ax.get_xlabel()
    ax.figure.draw_without_rendering()


def test_pipelines_and_permutations_keep_the_names():
    linear = make_pipeline(TableEncoder(), Ridge()).fit(X, Y)
    result = permutation_importance(linear, X, Y, random_state=0)
    for ax in plot.importance(result), plot.importance(linear, X, Y):
        assert_bars(ax, X.columns, result.importances_mean)
    with pytest.raises(TypeError, match="Pass held-out X and y"):
        plot.importance(linear)
    trees = make_pipeline(TableEncoder(), RandomForestRegressor(3, random_state=0)).fit(X, Y)
    for ax in plot.importance(trees, max_features=2), plot.importance(trees, X, Y, max_features=2):
        assert names_of(ax) == [PRICE, "town__b"]
        assert ax.get_title().startswith("The top 2 of")


def test_contributions_are_drawn_as_mean_absolute_values():
    values = rng.normal(size=(9, 2, 12))
    sizes = np.abs(values).mean(axis=0)

    def drawn(values):
        return plot.importance(SimpleNamespace(values=values, feature_names=["a", "b"]))

    assert_bars(drawn(values[..., 0]), "ab", sizes[:, 0])
    assert_bars(drawn(values[..., :1] * [-1, 1]), "ab", sizes[:, 0])
    assert_bars(drawn(values), "ab", sizes.sum(axis=1))
    assert len(drawn(values[..., :3]).patches) == 6


def test_plain_importances_and_what_is_refused():
    assert_bars(plot.importance([0.1, -0.2]), ["x0", "x1"], [0.1, -0.2])
    assert_bars(plot.importance(pd.Series({"a": 1, "b": 2})), "ab", [1, 2])
    assert (
        names_of(plot.importance([1], feature_names=["a" * 99 + "z"]))[0][-22:]
        == "aa…" + "a" * 18 + "z"
    )
    plt.close("all")
    with pytest.raises(ValueError, match="1 feature names for 2"):
        plot.importance([1, 2], feature_names=["a"])
    with pytest.raises(TypeError, match="result of one"):
        plot.importance({"r2": {}})
    with pytest.raises(TypeError, match="both X and y"):
        plot.importance(FOREST, X)
    assert not plt.get_fignums()


def test_curves_are_the_partial_dependence_of_the_chosen_class():
    result = partial_dependence(TWO, X, PRICE)
    ax = plot.partial_dependence(TWO, X, PRICE)
    assert_allclose(ax.lines[0].get_data(), [result.grid_values[0], result.average[0]])
    assert ax.get_ylabel() == "Probability of up"
    ax = plot.partial_dependence(TWO, X, PRICE, target="down", kind="both", centered=True)
    assert_allclose(ax.lines[-1].get_ydata(), result.average[0, 0] - result.average[0], atol=1e-12)
    assert [line.get_ydata()[0] for line in ax.lines] == [0] * 61


def test_categories_are_sorted_dots_and_the_rarest_are_left_out():
    result = partial_dependence(FOREST, X, "town")
    ax = plot.partial_dependence(FOREST, X, "town")
    expected = dict(zip(["$a^$", "_b", "(missing)"], result.average[0], strict=True))
    assert dict(zip(names_of(ax), ax.lines[0].get_xdata(), strict=True)) == expected
    assert names_of(ax)[0] == "_b"
    assert sorted(map(int, names_of(plot.partial_dependence(FOREST, X, "shop")))) == [*range(30)]


def test_a_map_has_the_first_feature_across():
    result = partial_dependence(FOREST, X, [PRICE, "day"], grid_resolution=20)
    ax = plot.partial_dependence(FOREST, X, (PRICE, "day"))
    assert_allclose(ax.collections[0].get_array(), result.average[0].T)
    assert ax.get_ylabel() == "day"


@pytest.mark.parametrize(
    ("model", "features", "options"),
    [
        (FOREST, "day", {"kind": "individual"}),
        (FOREST, "wait", {"grid_resolution": 30, "max_samples": 99, "sample_weight": Y > 0}),
        (FOREST, "town", {"kind": "both", "centered": True}),
        (FOREST, ("town", PRICE), {}),
        (MANY, ("town", "shop"), {"target": 3}),
        (MANY, "town", {}),
        (MANY, 0, {}),
    ],
    ids=["dates", "durations", "dots", "curves", "cells", "classes by town", "classes"],
)
def test_every_layout_renders_on_given_axes(model, features, options):
    ax = plt.subplots()[1]
    assert plot.partial_dependence(model, X, features, ax=ax, **options) is ax
    assert ax.has_data()
    ax.figure.draw_without_rendering()


@pytest.mark.parametrize(
    ("features", "options", "message"),
    [
        ([0, 1, 2], {}, "one feature or a pair"),
        ([0, 1], {}, "Choose it with target"),
        ([0, 1], {"kind": "both"}, "no individual"),
        (0, {"target": "up"}, "target must be one of"),
        ("nothing", {}, "no column of X"),
    ],
)
def test_bad_requests_leave_no_figure(features, options, message):
    with pytest.raises(ValueError, match=message):
        plot.partial_dependence(MANY, X, features, **options)
    assert not plt.get_fignums()
