"""Libraries that read a scikit-learn model's insides, held to the model's own predictions.

They are imported late, so that only the tests marked ``ecosystem`` need them.
"""

import numpy as np
from scipy import sparse
from sklearn.base import is_classifier


def assert_shap_adds_up(explainer_name, model, X, expected, within=1e-6):
    """A row's contributions and the base value sum to its output."""
    import shap

    background = [X] if explainer_name == "LinearExplainer" else []
    explanation = getattr(shap, explainer_name)(model, *background)(X)
    assert np.abs(explanation.values).max() > 0
    added = explanation.values.sum(axis=1)
    total = added + np.reshape(explanation.base_values, added.shape)
    np.testing.assert_allclose(total.reshape(expected.shape), expected, rtol=within, atol=within)


def explained_output(model, X):
    """What shap explains: the margin where there is one."""
    name = next(n for n in ("decision_function", "predict_proba", "predict") if hasattr(model, n))
    return getattr(model, name)(X)


def assert_onnx_agrees(model, X, oracle, within=1e-4):
    """The model's graph gives what ``oracle`` does, in the float32 that ONNX computes in."""
    from onnxruntime import InferenceSession
    from skl2onnx import to_onnx

    X = X.toarray() if sparse.issparse(X) else X
    narrow = X.astype(np.float32) if X.dtype.kind == "f" else X
    last = model[-1] if hasattr(model, "steps") else model
    has_zipmap = is_classifier(last) and type(last).__name__ != "LinearSVC"
    options = {id(last): {"zipmap": False}} if has_zipmap else None
    opsets = {"": 18, "ai.onnx.ml": 3}
    graph = to_onnx(model, narrow[:1], options=options, target_opset=opsets).SerializeToString()
    found = InferenceSession(graph, providers=["CPUExecutionProvider"]).run(None, {"X": narrow})
    methods = {n: getattr(oracle, n, None) for n in ("predict", "predict_proba", "transform")}
    answers = {name: method(X) for name, method in methods.items() if method}
    if not answers:
        answers["distances"], answers["rows"] = oracle.kneighbors(X)
        found.reverse()
    for (name, expected), actual in zip(answers.items(), found, strict=False):
        expected = expected.toarray() if sparse.issparse(expected) else expected
        actual = actual.reshape(expected.shape)
        if expected.dtype.kind == "f":
            np.testing.assert_allclose(actual, expected, within, within, err_msg=name)
        else:
            assert actual.tolist() == expected.tolist(), name
