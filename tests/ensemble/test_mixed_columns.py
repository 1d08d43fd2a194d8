"""A member can predict on a column of numbers and words, whichever of them it drew."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from brisklearn.ensemble import (
    AdaBoostClassifier,
    BaggingClassifier,
    BaggingRegressor,
    RandomForestClassifier,
)
from brisklearn.impute import SimpleImputer
from brisklearn.neighbors import KNeighborsClassifier
from brisklearn.pipeline import make_pipeline
from brisklearn.preprocessing import TableEncoder
from brisklearn.tree import DecisionTreeRegressor

CELLS = np.array([[row % 3, row % 2] for row in range(120)], dtype=object)
CELLS[50, 0], CELLS[51, 0] = "?", None
Y = np.arange(120) % 3 == 0
NEAREST = make_pipeline(TableEncoder(), KNeighborsClassifier())


@pytest.mark.parametrize("X", [CELLS, pd.DataFrame(CELLS, columns=["a", "b"])], ids=type)
@pytest.mark.parametrize(
    "model",
    [
        BaggingClassifier(RandomForestClassifier(3), 20, oob_score=True),
        BaggingClassifier(RandomForestClassifier(3), bootstrap=False, max_samples=0.5),
        BaggingClassifier(NEAREST),
        BaggingClassifier(NEAREST, bootstrap=False, max_samples=0.5),
        BaggingClassifier(make_pipeline(SimpleImputer(strategy="most_frequent"), NEAREST)),
    ],
)
def test_bagged_members_accept_a_word_that_they_did_not_draw(model, X):
    model.set_params(random_state=0).fit(X, Y)
    assert any(50 not in rows for rows in model.estimators_samples_)
    assert model.score(X, Y) > 0.95


def test_boosting_by_draws():
    for seed in range(6):
        model = AdaBoostClassifier(NEAREST, n_estimators=2, random_state=seed)
        assert model.fit(CELLS, Y).score(CELLS, Y) > 0.95


def test_a_row_that_only_shows_the_word_teaches_nothing():
    y = np.where(np.arange(120) == 50, 1e6, 1.0)
    model = BaggingRegressor(make_pipeline(DecisionTreeRegressor()), random_state=0).fit(CELLS, y)
    for member, rows in zip(model.estimators_, model.estimators_samples_, strict=True):
        assert_allclose(member.predict(CELLS[50:51]), 1e6 if 50 in rows else 1)
