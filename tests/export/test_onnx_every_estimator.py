"""Each estimator either agrees with its export in onnxruntime, or is refused by name."""

import pytest

from brisklearn.export import to_onnx
from contract.discovery import CASES, for_each_case
from export.sessions import assert_agrees

EXPORTED = {
    *("DecisionTreeClassifier", "DecisionTreeRegressor", "ObliqueTreeClassifier"),
    *("RandomForestClassifier", "RandomForestRegressor"),
    *("ExtraTreesClassifier", "ExtraTreesRegressor"),
    *("GradientBoostingClassifier", "GradientBoostingRegressor"),
    *("HistGradientBoostingClassifier", "HistGradientBoostingRegressor"),
    *("LinearRegression", "Ridge", "RidgeCV", "Lasso", "LassoCV", "ElasticNet"),
    *("LogisticRegression", "LogisticRegressionCV", "SGDClassifier", "SGDRegressor", "Perceptron"),
    *("SVC", "SVR", "OneClassSVM", "LinearSVC", "LinearSVR"),
    *("MLPClassifier", "MLPRegressor", "Autoencoder"),
    *("KMeans", "MiniBatchKMeans", "PCA", "TruncatedSVD"),
    *("TableEncoder", "OneHotEncoder", "OrdinalEncoder", "TargetEncoder"),
    *("StandardScaler", "MinMaxScaler", "SimpleImputer"),
    *("Pipeline", "ColumnTransformer", "GridSearchCV", "RandomizedSearchCV"),
    *("CalibratedClassifierCV", "TunedThresholdClassifierCV", "AutoClassifier", "AutoRegressor"),
    "TransformedTargetRegressor",
}


def refused_part(model):
    name = type(model).__name__
    is_namesake = type(model).__module__.startswith("brisklearn.timeseries")
    if name not in EXPORTED or is_namesake or getattr(model, "kernel", None) == "precomputed":
        return name
    for inner in ("best_estimator_", "estimator_", "regressor_"):
        if inner in vars(model) and not hasattr(model, "estimators_"):
            return refused_part(vars(model)[inner])
    if hasattr(model, "calibrated_classifiers_"):
        return refused_part(model.calibrated_classifiers_[0].estimator)
    return next(filter(None, (refused_part(step) for _, step in getattr(model, "steps", ()))), None)


@for_each_case()
def test_agrees_or_is_refused(case):
    model = case.fresh()
    if type(model).__name__ in EXPORTED:  # Any other class is refused before it is fitted.
        X, *rest = case.arguments(whole=False)
        model.fit(X, *rest)
    if name := refused_part(model):
        with pytest.raises(ValueError, match=f"This {name} cannot be exported to ONNX"):
            to_onnx(model)
    else:
        # The automatic models' networks compute in float32.
        within = 1e-5 if hasattr(model, "member_losses_") else 1e-9
        later = X if case.traits.categorical else case.arguments(seed=1)[0]
        assert_agrees(model, later, within=within)


def test_every_exported_name_is_an_estimator():
    assert {type(case.estimator).__name__ for case in CASES} >= EXPORTED
