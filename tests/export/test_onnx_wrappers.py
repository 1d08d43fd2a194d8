"""Exported calibration, thresholds, target transforms and automatic models."""

import numpy as np
import pytest

from brisklearn import ensemble, svm
from brisklearn.calibration import CalibratedClassifierCV
from brisklearn.compose import TransformedTargetRegressor
from brisklearn.export import to_onnx
from brisklearn.linear_model import LogisticRegression
from brisklearn.metrics import f1_score, make_scorer
from brisklearn.model_selection import TunedThresholdClassifierCV
from brisklearn.pipeline import make_pipeline
from brisklearn.preprocessing import MinMaxScaler, StandardScaler, TableEncoder
from export.sessions import answers, assert_agrees, session_of
from export.test_onnx_models import LATER, X, classes
from export.test_onnx_trees import table

pytestmark = pytest.mark.filterwarnings("ignore::brisklearn.exceptions.DataWarning")

METHODS = ["sigmoid", "isotonic", "temperature"]
TABLE, TARGET = table(0, 150)
LATER_TABLE = table(1, 150)[0]
INNER = {
    "linear": LogisticRegression(),
    "svm": svm.SVC(probability=True, random_state=0),
    "boosting": ensemble.GradientBoostingClassifier(n_estimators=3, random_state=0),
    "forest": ensemble.RandomForestClassifier(3, min_samples_leaf=3, random_state=0),
}


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize(
    ("inner", "method"),
    [*(("forest", each) for each in METHODS), *zip(INNER, METHODS, strict=False)],
)
def test_calibration(inner, method, n_classes):
    model = CalibratedClassifierCV(INNER[inner], method=method, cv=2).fit(X, classes(n_classes))
    found = assert_agrees(model, np.vstack([X, 3 * LATER]))
    assert list(found) == ["label", "probabilities"]


@pytest.mark.parametrize("n_classes", [3, 4])
@pytest.mark.parametrize("method", METHODS)
def test_calibration_of_a_model_that_lacks_a_class(method, n_classes):
    y = classes(n_classes)
    split = np.flatnonzero(y != 1)[::2], np.arange(len(y))
    model = CalibratedClassifierCV(LogisticRegression(), method=method, cv=[split]).fit(X, y)
    assert_agrees(model, LATER)


def test_where_every_calibrator_says_zero_the_classes_are_equally_likely():
    rows, y = np.repeat(np.eye(3), 4, axis=0), np.repeat([0, 1, 2], 4)
    fitted = LogisticRegression().fit(rows, y)
    model = CalibratedClassifierCV(fitted, method="isotonic", cv="prefit").fit(rows, y)
    model.calibrated_classifiers_[0].estimator.intercept_ -= 9
    found = assert_agrees(model, np.zeros((1, 3)))
    assert found["probabilities"].tolist() == [[1 / 3] * 3]


def test_columns_that_are_empty_for_the_first_fold():
    rows = TABLE[["narrow", "colour", "when"]].copy()
    rows.loc[20:, ["colour", "when"]] = None
    model = CalibratedClassifierCV(INNER["forest"], cv=2).fit(rows, TARGET > 5)
    assert_agrees(model, LATER_TABLE[rows.columns])


def test_what_calibration_never_reads_is_not_in_the_graph():
    model = CalibratedClassifierCV(INNER["svm"], cv=2).fit(X, classes(2))
    operators = [node.op_type for node in to_onnx(model).graph.node]
    assert (operators.count("Loop"), operators.count("ArgMax")) == (0, 1)


@pytest.mark.parametrize("positive", ["no", "yes"])
@pytest.mark.parametrize("method", ["predict_proba", "decision_function"])
def test_a_tuned_threshold(method, positive):
    y = np.where(classes(4) == 3, "yes", "no")
    scoring = make_scorer(f1_score, pos_label=positive)
    model = TunedThresholdClassifierCV(
        LogisticRegression(), scoring=scoring, response_method=method, thresholds=[0.2, 0.3], cv=2
    ).fit(X, y)
    assert (assert_agrees(model, LATER)["label"] != model.estimator_.predict(LATER)).any()


def test_a_threshold_on_a_calibrated_pipeline_of_a_raw_table():
    calibrated = CalibratedClassifierCV(make_pipeline(TableEncoder(), svm.LinearSVC()), cv=2)
    model = TunedThresholdClassifierCV(calibrated, thresholds=[0.4], cv=0.3, random_state=0)
    assert_agrees(model.fit(TABLE, TARGET > 5), LATER_TABLE, TABLE, within=1e-6)


@pytest.mark.parametrize("n_classes", [0, 2, 4], ids=["regressor", "two", "one without weight"])
def test_automatic_models_with_every_member(n_classes, monkeypatch):
    monkeypatch.setattr(
        "brisklearn.ensemble._auto.base.best_shares", lambda held: np.full(len(held.scores), 0.2)
    )
    kind = ensemble.AutoClassifier if n_classes else ensemble.AutoRegressor
    y = np.argsort(np.argsort(TARGET)) * n_classes // len(TARGET) if n_classes else TARGET
    model = kind(effort=0.02, cv=2, random_state=0).fit(TABLE, y, y != 2)
    assert_agrees(model, LATER_TABLE, within=1e-5)
    assert all(len(each) == 0 for each in answers(session_of(model), TABLE[:0]).values())


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"func": np.log, "inverse_func": np.exp},
        {"func": np.log2, "inverse_func": np.exp2},
        {"func": np.log1p, "inverse_func": np.expm1},
        {"func": np.arcsinh, "inverse_func": np.sinh},
        {"func": np.sqrt, "inverse_func": np.square},
        {"func": np.reciprocal, "inverse_func": np.reciprocal},
        {"transformer": StandardScaler()},
        {"transformer": MinMaxScaler((2, 5))},
    ],
    ids=["none", "exp", "exp2", "expm1", "sinh", "square", "reciprocal", "standard", "range"],
)
def test_transformed_targets(settings):
    y = np.exp(X[:, :2])
    for targets in (1e-12 * y[:, 0], y[:, :1], y):
        assert_agrees(TransformedTargetRegressor(**settings).fit(X, targets), LATER)


def test_a_transform_of_ones_own_is_refused():
    model = TransformedTargetRegressor(func=np.cbrt, inverse_func=lambda y: y**3).fit(X, X[:, 0])
    with pytest.raises(ValueError, match=r"This TransformedTargetRegressor .* np.exp, "):
        to_onnx(model)
