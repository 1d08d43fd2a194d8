"""Real tables, with text, gaps, and later rows that lie on thresholds."""

import numpy as np
import pandas as pd
import pytest

from brisklearn import ensemble, linear_model, neighbors, neural_network
from brisklearn.export import to_sklearn
from brisklearn.pipeline import make_pipeline
from brisklearn.preprocessing import TableEncoder
from reference_data import adult, reference_file

pytestmark = [pytest.mark.reference, pytest.mark.filterwarnings("ignore")]


def encoded(model):
    return make_pipeline(TableEncoder(), model)


def differences(model, X, y, later, method):
    """For each later row, as a share of the largest output. A twentieth of the cells are gaps."""
    later = later.mask(np.random.default_rng(0).random(later.shape) < 0.05)
    expected = getattr(model.fit(X, y), method)(later)
    found = getattr(to_sklearn(model), method)(later)
    shares = np.abs(found - expected).reshape(len(later), -1).max(axis=1) / np.abs(expected).max()
    print(f"{(shares > 1e-6).sum()} of {len(shares)} rows differ; at most by {shares.max():.0e}")
    return shares


@pytest.mark.parametrize(
    "model",
    [
        ensemble.HistGradientBoostingClassifier(max_iter=30, random_state=0),
        encoded(ensemble.RandomForestClassifier(30, random_state=0)),
        encoded(linear_model.LogisticRegression()),
        encoded(neighbors.KNeighborsClassifier()),
        encoded(neural_network.MLPClassifier(max_iter=5, random_state=0)),
    ],
)
def test_adult(model):
    X, y, later, _ = adult()
    assert differences(model, X[:8000], y[:8000], later[:8000], "predict_proba").max() < 1e-12


@pytest.mark.parametrize("has_places", [False, True])
def test_ames(has_places):
    """Longitude has eight digits, and float32 only seven."""
    table = pd.read_csv(reference_file("ames.csv.gz"), keep_default_na=False, index_col="rownames")
    y = table.pop("Sale_Price")
    X = table.select_dtypes("number").drop(columns=[] if has_places else ["Longitude", "Latitude"])
    forest = ensemble.RandomForestRegressor(30, random_state=0)
    shares = differences(forest, X[::2], y[::2], X[1::2], "predict")
    assert np.mean(shares > 1e-12) <= (0.01 if has_places else 0)
