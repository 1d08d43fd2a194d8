import numpy as np
import pandas as pd
import pytest
from sklearn import tree as sklearn_trees

from brisklearn import ensemble
from brisklearn.compose import ColumnTransformer
from brisklearn.exceptions import DataWarning
from brisklearn.export import to_sklearn
from brisklearn.linear_model import LogisticRegression, Ridge
from brisklearn.pipeline import make_pipeline
from brisklearn.preprocessing import StandardScaler
from brisklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor, ObliqueTreeClassifier
from export.twins import checked_twin

RNG = np.random.default_rng(0)
TRAIN, TEST = (
    pd.DataFrame(RNG.normal(size=(150, 3)), columns=["a", "b", "c"]).assign(d=RNG.random(150) < 0.5)
    for _ in range(2)
)
NUMBERS = (TRAIN.a + TRAIN.b * TRAIN.c + TRAIN.d).to_numpy()
WORDS = np.array(["low", "high", "mid"])[np.digitize(NUMBERS, [0, 1])]
CLASSIFIERS = [
    DecisionTreeClassifier(),
    ensemble.RandomForestClassifier(4, class_weight="balanced_subsample"),
    ensemble.ExtraTreesClassifier(4),
    ensemble.BaggingClassifier(n_estimators=4, max_features=3, bootstrap_features=True),
]
REGRESSORS = [
    DecisionTreeRegressor(criterion="friedman_mse", max_leaf_nodes=9),
    ensemble.RandomForestRegressor(20, oob_score=True),
    ensemble.ExtraTreesRegressor(3),
    ensemble.BaggingRegressor(n_estimators=3, max_features=2),
]


def with_gaps(table):
    return table.assign(a=table.a.mask(table.b > 0.7))


@pytest.mark.parametrize(
    ("model", "y"),
    [
        *((model, y) for model in CLASSIFIERS for y in (WORDS, np.arange(150) % 20 * 2)),
        *((model, y) for model in REGRESSORS for y in (NUMBERS, np.c_[NUMBERS, TRAIN.b])),
    ],
)
def test_trees_answer_alike_also_with_gaps(model, y):
    model.set_params(random_state=0).fit(with_gaps(TRAIN), y)
    twin = checked_twin(model, with_gaps(TRAIN), TEST.assign(c=TEST.c.mask(TEST.a > 1)))
    assert not hasattr(twin, "estimators_samples_")
    if hasattr(model, "apply"):
        np.testing.assert_array_equal(twin.apply(TEST), model.apply(TEST))
        np.testing.assert_allclose(twin.feature_importances_, model.feature_importances_)


@pytest.mark.parametrize("y", [WORDS, NUMBERS > 0, TRAIN.d])
@pytest.mark.parametrize("member", [None, LogisticRegression()])
def test_adaboost(member, y):
    model = ensemble.AdaBoostClassifier(member, n_estimators=5, random_state=0).fit(TRAIN, y)
    assert len(checked_twin(model, TEST).estimator_weights_) == 5


def test_bagged_members_that_miss_a_class():
    y = np.where(np.arange(150) == 0, "a rare one", WORDS)
    member = make_pipeline(StandardScaler(), DecisionTreeClassifier())
    model = ensemble.BaggingClassifier(member, 6, random_state=0).fit(TRAIN, y)
    assert {len(member.classes_) for member in model.estimators_} == {3, 4}
    checked_twin(model, TRAIN)


def test_bagged_linear_models():
    checked_twin(ensemble.BaggingClassifier(LogisticRegression(), 3).fit(TRAIN, WORDS), TEST)
    checked_twin(ensemble.BaggingRegressor(Ridge(), 3).fit(TRAIN, NUMBERS), TEST)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_decimals_that_lie_on_a_threshold_go_the_same_way(dtype):
    tenths = (np.arange(-200, 200) / 10).astype(dtype)[:, None]
    model = DecisionTreeRegressor().fit(tenths[::2], np.arange(200))
    assert "feature_0 <= " in sklearn_trees.export_text(checked_twin(model, tenths))


@pytest.mark.parametrize("column", [1.7e9 + np.arange(150), 1 + 1e-9 * np.arange(150)])
def test_splits_finer_than_float32_are_refused(column):
    with pytest.raises(ValueError, match="too coarse for the splits on column 'e'"):
        to_sklearn(DecisionTreeRegressor().fit(TRAIN.assign(e=column), np.arange(150)))


def test_a_column_with_too_many_digits_gets_a_warning(recwarn):
    places = -93.6 + np.random.default_rng(0).random(150) / 10
    table, y = pd.DataFrame({"longitude": places.round(6)}), np.arange(150)
    for safe in table + 93.6, table.astype(np.float32), table.round(3):
        to_sklearn(DecisionTreeRegressor().fit(safe, y))
    assert not recwarn
    with pytest.warns(DataWarning, match="too few digits for column 'longitude'"):
        to_sklearn(DecisionTreeRegressor().fit(table, y))


@pytest.mark.parametrize("model", [*CLASSIFIERS, ensemble.AdaBoostClassifier(n_estimators=2)])
@pytest.mark.parametrize("column", [WORDS, pd.Categorical(np.arange(150) % 3)])
def test_categories_are_refused(model, column):
    with pytest.raises(ValueError, match=r"column 'e.*OneHotEncoder"):
        to_sklearn(model.set_params(random_state=1).fit(TRAIN[["a", "b"]].assign(e=column), WORDS))


def test_other_refusals():
    with pytest.raises(ValueError, match="no such estimator"):
        to_sklearn(ObliqueTreeClassifier(max_depth=1).fit(TRAIN, WORDS))
    member = make_pipeline(ColumnTransformer([("a", StandardScaler(), ["a"])]), Ridge())
    with pytest.raises(ValueError, match="no column names"):
        to_sklearn(ensemble.BaggingRegressor(member, 2).fit(TRAIN, NUMBERS))
