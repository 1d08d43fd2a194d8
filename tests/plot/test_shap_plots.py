import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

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


def test_a_waterfall_leads_from_the_base_value_to_the_prediction():
    ax, names = drawn(plot.waterfall, RESULT, 9)
    assert names[0].endswith(" = missing")
    assert "sold = 2020-01-10" in names
    assert max(map(len, names)) < 60
    first, *_, last = ax.patches
    assert last.get_x() == pytest.approx(PRICES.mean())
    assert first.get_x() + first.get_width() == pytest.approx(MODEL.predict(TABLE)[9])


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
    assert drawn(plot.waterfall, result)[1] == ["good = 1"]
    assert drawn(plot.beeswarm, result)[1][0] == "good"


def test_bad_arguments_are_named():
    with pytest.raises(TypeError, match="shap_values returns"):
        plot.beeswarm(RESULT.values)
    with pytest.raises(ValueError, match="row"):
        plot.waterfall(RESULT, 231)
