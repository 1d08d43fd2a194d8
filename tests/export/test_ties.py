"""Later rows that lie exactly on a tree's thresholds, behind scalers."""

import numpy as np
import pandas as pd
import pytest
from sklearn import pipeline as their_pipeline
from sklearn import preprocessing as their_preprocessing

from brisklearn import clone, ensemble
from brisklearn.compose import ColumnTransformer
from brisklearn.impute import SimpleImputer
from brisklearn.model_selection import GridSearchCV, TunedThresholdClassifierCV
from brisklearn.pipeline import make_pipeline
from brisklearn.preprocessing import MinMaxScaler, PolynomialFeatures, StandardScaler, TableEncoder
from brisklearn.tree import DecisionTreeClassifier
from export.twins import checked_twin

pytestmark = pytest.mark.filterwarnings("ignore::brisklearn.exceptions.DataWarning")

RNG = np.random.default_rng(0)
Y = RNG.integers(2, size=200)
FOREST = ensemble.RandomForestClassifier(4, random_state=0)
TREE = DecisionTreeClassifier(random_state=0)


def table(steps):
    age, price, year = steps.T
    return pd.DataFrame({"empty": np.nan, "age": age, "price": price / 100, "year": 1900 + year})


# Fitted on even steps, so the odd ones lie halfway.
EVEN, ALL = table(2 * RNG.integers(50, size=(200, 3))), table(RNG.integers(99, size=(300, 3)))


def check(model, dtype=np.float64, pipeline=make_pipeline):
    model = pipeline(*map(clone, model)).fit(EVEN.astype(dtype), Y)
    checked_twin(model, EVEN.astype(dtype), ALL.astype(dtype), within=1e-6)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize(
    "steps",
    [
        [StandardScaler()],
        [MinMaxScaler((-1, 2))],
        [TableEncoder()],
        [StandardScaler(), SimpleImputer(), MinMaxScaler()],
        [SimpleImputer(), their_preprocessing.RobustScaler()],
        [SimpleImputer(), StandardScaler(), PolynomialFeatures(1)],
        [ColumnTransformer([("one", StandardScaler(), [1])], transformer_weights={"one": 3})],
        [
            MinMaxScaler(),
            ColumnTransformer([("two", StandardScaler(), [3, 1])], remainder="passthrough"),
        ],
    ],
)
def test_scalers(steps, dtype):
    check([*steps, FOREST], dtype)


@pytest.mark.parametrize(
    "model",
    [
        TREE,
        ensemble.HistGradientBoostingClassifier(max_iter=9, max_bins=20, min_samples_leaf=2),
        ensemble.GradientBoostingClassifier(n_estimators=9, max_depth=6, random_state=0),
        ensemble.AdaBoostClassifier(clone(TREE).set_params(max_depth=4), n_estimators=4),
        ensemble.BaggingClassifier(n_estimators=4, max_features=2, random_state=0),
        ensemble.VotingClassifier([("deep", make_pipeline(StandardScaler(), TREE))], voting="soft"),
        GridSearchCV(FOREST, {"max_depth": [20]}, cv=2),
        TunedThresholdClassifierCV(FOREST, cv=2, random_state=0),
    ],
    ids=lambda model: type(model).__name__,
)
def test_models_that_hold_trees(model):
    check([SimpleImputer(), MinMaxScaler(), model])


def test_in_their_pipeline():
    check([StandardScaler(), FOREST], pipeline=their_pipeline.make_pipeline)


@pytest.mark.parametrize(("low", "high"), [(1.7e9, 1.7e9 + 10), (1e-50, 3e-50), (1e50, 3e50)])
def test_a_round_threshold_between_values_that_float32_cannot_hold(low, high):
    X = np.array([[low], [high]])
    for y in [0, 1], [1, 0]:
        checked_twin(make_pipeline(StandardScaler(), clone(TREE)).fit(X, y), X)
