"""Real tables, from the DataFrame to onnxruntime's answer."""

import numpy as np
import pandas as pd
import pytest

from brisklearn import clone, ensemble, linear_model, neural_network, svm
from brisklearn.calibration import CalibratedClassifierCV
from brisklearn.pipeline import make_pipeline
from brisklearn.preprocessing import TableEncoder
from export.sessions import assert_agrees
from reference_data import adult, reference_file

pytestmark = [pytest.mark.reference, pytest.mark.filterwarnings("ignore")]


def check(model, X, y):
    """Fits on every other row. In the rest, a twentieth of the cells are gaps."""
    later = X[1::2].mask(np.random.default_rng(0).random(X[1::2].shape) < 0.05)
    within = 1e-5 if type(model).__name__.startswith("Auto") else 1e-8
    assert_agrees(clone(model).fit(X[::2], y[::2]), later, within=within)


@pytest.mark.parametrize("name", ["adult", "flights"])
@pytest.mark.parametrize(
    "model",
    [
        ensemble.HistGradientBoostingClassifier(random_state=0),
        ensemble.RandomForestClassifier(20, random_state=0),
        make_pipeline(TableEncoder(), linear_model.LogisticRegression()),
        make_pipeline(TableEncoder(), svm.SVC()),
        make_pipeline(TableEncoder(), neural_network.MLPClassifier(max_iter=5, random_state=0)),
        CalibratedClassifierCV(
            ensemble.RandomForestClassifier(20, random_state=0), method="isotonic"
        ),
        ensemble.AutoClassifier(effort=0.3, random_state=0),
    ],
    ids=["boosting", "forest", "linear", "svm", "network", "calibrated", "automatic"],
)
def test_classifiers(name, model):
    if name == "adult":
        X, y = (part[:10_000] for part in adult()[:2])
        X = X.add_prefix("column ")
    else:
        X = pd.read_csv(reference_file("flights.csv.gz"))[::6]
        y = X.pop("arr_delay") > 15
    check(model, X, y)


@pytest.mark.parametrize(
    "model",
    [
        ensemble.HistGradientBoostingRegressor("gamma", random_state=0),
        ensemble.RandomForestRegressor(30, random_state=0),
        make_pipeline(TableEncoder(), linear_model.Ridge()),
        ensemble.AutoRegressor(effort=0.3, random_state=0),
    ],
    ids=["boosting", "forest", "linear", "automatic"],
)
def test_ames(model):
    X = pd.read_csv(reference_file("ames.csv.gz"), keep_default_na=False, index_col="rownames")
    y = X.pop("Sale_Price")
    check(model, X, y)
