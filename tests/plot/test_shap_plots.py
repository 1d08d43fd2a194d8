from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from matplotlib.path import Path

from brisklearn import plot
from brisklearn.feature_extraction.text import CountVectorizer
from brisklearn.inspection import shap_values
from brisklearn.linear_model import LogisticRegression
from brisklearn.pipeline import make_pipeline
from brisklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

RNG = np.random.default_rng(0)
COST, LONG = "cost in $ or $^", "a very long name " * 9
TABLE = pd.DataFrame(
    {
        COST: np.where(np.arange(231) % 9, RNG.normal(size=231), np.nan),
        "town": RNG.choice(["$_Ayr$", "Bath", "Cork"], 231),
        LONG: RNG.normal(size=231),
        "sold": pd.date_range("2020-01-01", periods=231),
    }
)
PRICES = 5 * TABLE[COST].fillna(3) + 4 * (TABLE.town == "Bath") + TABLE[LONG] / 2
MODEL = DecisionTreeRegressor(random_state=0).fit(TABLE, PRICES)
RESULT = shap_values(MODEL, TABLE)


def drawn(function, *args, **options):
    ax = Figure().subplots()
    assert function(*args, ax=ax, **options) is ax
    ax.figure.draw_without_rendering()
    return ax, [label.get_text() for label in ax.get_yticklabels()]


def test_a_beeswarm_has_a_dot_for_each_value():
    ax, names = drawn(plot.beeswarm, RESULT, max_features=2)
    assert names == [COST.replace("$", r"\$"), "town", "2 other features"]
    expected = [*RESULT.values.T[:2], RESULT.values[:, 2:].sum(axis=1)]
    for dots, values in zip(ax.collections, expected, strict=True):
        np.testing.assert_allclose(np.sort(dots.get_offsets()[:, 0]), np.sort(values))
    assert ax.texts[1].get_text() == "Bath"
    assert len(ax.get_legend().get_texts()) == 4


def test_a_beeswarm_names_common_categories_within_its_axes():
    kinds = {"Married-AF-spouse": -9, "Never-married-at-all": -8, "Married-civ-spouse": 1}
    table = pd.DataFrame({"status": np.repeat(list(kinds), [1, 20, 200])})
    model = DecisionTreeRegressor().fit(table, table.status.map(kinds))
    ax = drawn(plot.beeswarm, shap_values(model, table))[0]
    assert [text.get_text() for text in ax.texts] == list(kinds)[1:]
    left, right = (text.get_window_extent() for text in ax.texts)
    assert ax.bbox.x0 < left.x0 < right.x1 < ax.bbox.x1


def test_a_waterfall_leads_from_the_base_value_to_the_prediction():
    ax, names = drawn(plot.waterfall, RESULT, 9)
    assert names[1].endswith(" = missing")
    assert "sold = 2020-01-10" in names
    assert max(map(len, names)) < 60
    first, *_, last = ax.patches
    assert last.get_x() == pytest.approx(PRICES.mean())
    assert first.get_x() + first.get_width() == pytest.approx(MODEL.predict(TABLE)[9])


def narrow_with_a_title(function, *args):
    prices = 180_000 + 9000 * PRICES
    result = shap_values(DecisionTreeRegressor(random_state=0).fit(TABLE, prices), TABLE)
    result.feature_names[2] = "age"
    ax = Figure((4.8, 3), layout="constrained").subplots()
    function(result, *args, ax=ax).set_title("A title of the user's own")
    ax.figure.draw_without_rendering()
    return ax, prices


@pytest.mark.parametrize("function", [plot.beeswarm, plot.waterfall, plot.importance])
def test_prices_fit_along_narrow_axes(function):
    ax = narrow_with_a_title(function)[0]
    boxes = [label.get_window_extent() for label in ax.get_xticklabels()]
    assert len(boxes) >= 3
    assert all(left.x1 < right.x0 for left, right in pairwise(boxes))


def test_a_beeswarms_legend_hides_neither_a_title_nor_dots():
    ax = narrow_with_a_title(plot.beeswarm)[0]
    legend = ax.get_legend().get_window_extent()
    assert legend.y1 < ax.title.get_window_extent().y0
    assert legend.y0 > ax.transData.transform(ax.collections[0].get_offsets())[:, 1].max()


def test_a_titled_waterfall_keeps_its_ends_and_no_line_crosses_a_number():
    ax, prices = narrow_with_a_title(plot.waterfall, 9)
    first, *_, last = (label.get_text() for label in ax.get_yticklabels())
    assert (first, last) == (f"Prediction: {prices[9]:,.0f}", f"Base value: {prices.mean():,.0f}")
    assert [line.get_linestyle() for line in ax.lines] == ["None"]
    for joint in ax.collections[0].get_segments():
        line = Path(ax.transData.transform(joint))
        assert not any(line.intersects_bbox(text.get_window_extent()) for text in ax.texts)


def test_of_many_classes_the_predicted_one_is_shown():
    labels = np.array([f"${k % 77}$" for k in range(231)])
    result = shap_values(DecisionTreeClassifier(random_state=0).fit(TABLE, labels), TABLE)
    assert drawn(plot.waterfall, result, -1)[0].get_xlabel() == r"Probability of class \$76\$"
    assert "each row's predicted class" in drawn(plot.beeswarm, result)[0].get_xlabel()
    assert drawn(plot.beeswarm, result, output="$3$")[0].get_xlabel().endswith(r"class \$3\$")
    with pytest.raises(ValueError, match="output must be one of"):
        plot.beeswarm(result, output=3)


def test_a_documents_waterfall_names_only_its_terms():
    texts = ["good film", "bad film", "good plot", "bad plot"]
    model = make_pipeline(CountVectorizer(), LogisticRegression()).fit(texts, [1, 0, 1, 0])
    result = shap_values(model, ["good"])
    assert drawn(plot.waterfall, result)[1][1:-1] == ["good = 1"]
    assert drawn(plot.beeswarm, result)[1][0] == "good"


def test_bad_arguments_are_named():
    with pytest.raises(TypeError, match="shap_values returns"):
        plot.beeswarm(RESULT.values)
    with pytest.raises(ValueError, match="row"):
        plot.waterfall(RESULT, 231)
