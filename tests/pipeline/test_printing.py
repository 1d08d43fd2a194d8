"""Estimators as text and as HTML."""

from html.parser import HTMLParser

import numpy as np
import pytest
from sklearn import pipeline as their_pipeline
from sklearn.compose import ColumnTransformer as TheirColumns
from sklearn.frozen import FrozenEstimator
from sklearn.preprocessing import RobustScaler
from sklearn.utils import estimator_html_repr

from brisklearn.compose import ColumnTransformer
from brisklearn.gaussian_process import GaussianProcessRegressor
from brisklearn.gaussian_process.kernels import RBF
from brisklearn.linear_model import Ridge
from brisklearn.model_selection import GridSearchCV
from brisklearn.pipeline import Pipeline, make_pipeline
from brisklearn.preprocessing import OneHotEncoder, StandardScaler

ODD = "</div><script>alert('$x$')</script>&amp;"
X = np.random.default_rng(0).normal(size=(20, 2))


def nested(name="scale", columns=("age",)):
    parts = [(name, RobustScaler(with_centering=False), columns), ("rest", "drop", [0])]
    steps = [("columns", ColumnTransformer(parts)), ("skip", None), (name, Ridge(alpha=2))]
    return GridSearchCV(Pipeline(steps), {f"{name}__alpha": [1, 10]}, cv=3)


class Page(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.tags, self.open, self.texts, self.attributes = set(), [], [], []
        self.feed(source)
        self.text = "".join(self.texts)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.open.append(tag)
        self.attributes += attributes

    def handle_endtag(self, tag):
        assert self.open.pop() == tag

    def handle_data(self, text):
        self.texts.append(text)


def test_what_fits_stays_on_one_line():
    assert repr(make_pipeline(Ridge(2))) == "Pipeline(steps=[('ridge', Ridge(alpha=2))])"


def test_a_long_estimator_is_indented_with_scikit_learns_parts():
    assert repr(nested()).splitlines() == [
        "GridSearchCV(",
        "    cv=3,",
        "    estimator=Pipeline(",
        "        steps=[",
        "            (",
        "                'columns',",
        "                ColumnTransformer(",
        "                    transformers=[",
        "                        ('scale', RobustScaler(with_centering=False), ('age',)),",
        "                        ('rest', 'drop', [0]),",
        "                    ],",
        "                ),",
        "            ),",
        "            ('skip', None),",
        "            ('scale', Ridge(alpha=2)),",
        "        ],",
        "    ),",
        "    param_grid={'scale__alpha': [1, 10]},",
        ")",
    ]


@pytest.mark.parametrize(
    "model",
    [
        nested(columns=[f"column {number}" for number in range(60)]),
        nested("two\nlines", ("x" * 55,)),
        Pipeline([(f"step {number}", StandardScaler()) for number in range(25)]),
        Pipeline([("inner", TheirColumns([("hot", OneHotEncoder(drop="first"), [*range(40)])]))]),
    ],
    ids=["columns", "line break", "steps", "theirs"],
)
def test_the_text_is_python_that_makes_the_same_estimator(model):
    text = repr(model)
    assert 3 < len(text.splitlines()) < 45
    assert "..." not in text
    is_theirs = isinstance(model, Pipeline) and len(model) == 1
    scope = globals() | ({"ColumnTransformer": TheirColumns} if is_theirs else {})
    assert repr(eval(text, scope)) == text


def test_a_subclass_keeps_its_own_text():
    class Mine(Ridge):
        def __repr__(self):
            return f"my {super().__repr__()}"

    assert repr(Pipeline([("a", Mine(2))])) == "Pipeline(steps=[('a', my Mine(alpha=2))])"
    assert Mine()._repr_html_() is None
    assert "RBF(length_scale=1)" in Page(GaussianProcessRegressor(RBF())._repr_html_()).text


@pytest.mark.parametrize(
    "steps", [None, [], [Ridge()], [("a", Ridge)], "text", [(1, Ridge(), 3, 4)]]
)
def test_malformed_steps_are_still_shown(steps):
    assert "Pipeline" in repr(Pipeline(steps))
    assert "Pipeline" in Page(Pipeline(steps)._repr_html_()).text


def test_an_estimator_may_contain_itself():
    model = Pipeline([])
    model.steps.append(("again", model))
    assert repr(model) == "Pipeline(steps=[('again', ...)])"


def test_html_escapes_names_columns_and_values_and_takes_the_themes_colours():
    model = nested(ODD, [ODD]).set_params(scoring=ODD)
    page = Page(model._repr_html_())
    assert not page.open
    assert page.tags == {"div", "details", "summary", "span", "b", "i"}
    assert page.text.count(ODD) == 5
    assert all(text == "$" or "$" not in text for text in page.texts)
    assert {name for name, _ in page.attributes} == {"style", "class"}
    assert not any("color" in value or "alert" in value for _, value in page.attributes)
    for shown in ("not fitted", "RobustScaler", "with_centering=False", "'drop'", "alpha=2"):
        assert shown in page.text


def test_html_shows_what_a_search_found():
    search = GridSearchCV(make_pipeline(Ridge()), {"ridge__alpha": [7]}, cv=2).fit(X, X[:, 0])
    text = Page(Pipeline([("frozen", FrozenEstimator(search))])._repr_html_()).text
    assert text.count("best_params_={'ridge__alpha': 7}") == 1
    assert "alpha=7" in text
    assert "not fitted" not in text


@pytest.mark.parametrize("is_fitted", [False, True])
def test_inside_scikit_learns_diagram(is_fitted):
    model = their_pipeline.make_pipeline(StandardScaler(), nested(ODD, [1]))
    source = estimator_html_repr(model.fit(X, X[:, 0]) if is_fitted else model)
    assert "<script>alert" not in source
    for name in ("StandardScaler", "RobustScaler", "Ridge"):
        assert f"<div>{name}</div>" in source
