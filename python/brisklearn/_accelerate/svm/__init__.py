"""Support-vector machines with kernels."""

from brisklearn._accelerate.coverage import Target, methods

_MODULE, _ALL = "sklearn.svm._classes", "SVC SVR OneClassSVM"

TARGETS: tuple[Target, ...] = (
    *methods(_MODULE, _ALL, "_dense_fit:fit _sparse_fit:fit", by="svm.fitting"),
    *methods(_MODULE, _ALL, "_dense_predict:predict _sparse_predict:predict", by="svm.predicting"),
    *methods(
        _MODULE,
        "SVC OneClassSVM",
        "_dense_decision_function:decision_function _sparse_decision_function:decision_function",
        by="svm.predicting",
    ),
    *methods(
        _MODULE,
        "SVC",
        "_dense_predict_proba:predict_proba _sparse_predict_proba:predict_proba",
        by="svm.predicting",
    ),
)
