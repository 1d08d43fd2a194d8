"""Linear models."""

from brisklearn._accelerate.coverage import methods

_BASE, _LOGISTIC, _RIDGE, _DESCENT, _PERCEPTRON = (
    f"sklearn.linear_model._{name}"
    for name in ("base", "logistic", "ridge", "coordinate_descent", "perceptron")
)
_LOGISTICS = "LogisticRegression LogisticRegressionCV"
_CLASSIFYING, _REGRESSING = "linear.classifying", "linear.regressing"

TARGETS = (
    *methods(_LOGISTIC, "LogisticRegression", "fit", by="linear.logistic"),
    *methods(_LOGISTIC, "LogisticRegressionCV", "fit", by="linear.logistic_folds"),
    *methods(_BASE, "LinearRegression", "fit", by="linear.least_squares"),
    *methods(_RIDGE, "Ridge RidgeClassifier", "fit", by="linear.ridge"),
    *methods(_RIDGE, "RidgeCV RidgeClassifierCV", "fit", by="linear.left_out"),
    *methods(_DESCENT, "Lasso ElasticNet", "fit", by="linear.lasso"),
    *methods(_DESCENT, "LassoCV ElasticNetCV", "fit", by="linear.lasso_folds"),
    *methods(_LOGISTIC, _LOGISTICS, "decision_function predict predict_proba", by=_CLASSIFYING),
    *methods(
        _RIDGE, "RidgeClassifier RidgeClassifierCV", "decision_function predict", by=_CLASSIFYING
    ),
    *methods(_PERCEPTRON, "Perceptron", "decision_function predict", by=_CLASSIFYING),
    *methods(_BASE, "LinearRegression", "predict", by=_REGRESSING),
    *methods(_RIDGE, "Ridge RidgeCV", "predict", by=_REGRESSING),
    *methods(_DESCENT, "Lasso ElasticNet LassoCV ElasticNetCV", "predict", by=_REGRESSING),
)
