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
}


def refused_part(model):
    name = type(model).__name__
    if name not in EXPORTED or getattr(model, "kernel", None) == "precomputed":
        return name
    if hasattr(model, "best_estimator_"):
        return refused_part(model.best_estimator_)
    return next(filter(None, (refused_part(step) for _, step in getattr(model, "steps", ()))), None)


@for_each_case()
def test_agrees_or_is_refused(case):
    X, *rest = case.arguments(whole=False)
    model = case.fresh().fit(X, *rest)
    if name := refused_part(model):
        with pytest.raises(ValueError, match=f"This {name} cannot be exported to ONNX"):
            to_onnx(model)
    else:
        assert_agrees(model, X if case.traits.categorical else case.arguments(seed=1)[0])


def test_every_exported_name_is_an_estimator():
    assert {type(case.estimator).__name__ for case in CASES} >= EXPORTED
