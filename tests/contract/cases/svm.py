from brisklearn.svm import SVC, SVR, OneClassSVM
from contract.case import Case

_REASON = "Weights scale C, but as in scikit-learn they do not enter gamma='scale'."
_WEIGHTS = {
    "check_sample_weight_equivalence_on_dense_data": _REASON,
    "check_sample_weight_equivalence_on_sparse_data": _REASON,
}
_SIGMOIDS = {"check_classifiers_train": "Near a boundary, predict_proba may differ from predict."}
_THREADED = {"threaded_shape": (1200, 24)}

CASES = [
    Case(SVC(), expected_failures=_WEIGHTS, **_THREADED),
    Case(
        SVC(kernel="linear", probability=True),
        "linear",
        expected_failures=_WEIGHTS | _SIGMOIDS,
        **_THREADED,
    ),
    Case(SVC(kernel="precomputed"), "precomputed", threaded_shape=(600, 4)),
    Case(SVR(), expected_failures=_WEIGHTS, **_THREADED),
    Case(OneClassSVM(), expected_failures=_WEIGHTS, **_THREADED),
]
