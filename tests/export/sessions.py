"""Running an exported model in onnxruntime, and comparing it with the original."""

import numpy as np
import onnx
import onnxruntime
from scipy import sparse

from brisklearn.export import to_onnx

TYPES = {"tensor(double)": np.float64, "tensor(float)": np.float32, "tensor(string)": object}
METHODS = {
    "label": "predict",
    "prediction": "predict",
    "probabilities": "predict_proba",
    "scores": "decision_function",
    "distances": "transform",
    "transformed": "transform",
}


def session_of(model, sample=None):
    exported = to_onnx(model, sample)
    onnx.checker.check_model(exported, full_check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    return onnxruntime.InferenceSession(exported.SerializeToString(), options)


def _vector(column, kind):
    if kind == "tensor(int64)":
        return column.to_numpy(f"{column.dtype.kind}8[us]").view(np.int64)
    return column.to_numpy(TYPES[kind], na_value=np.nan)


def answers(session, X):
    inputs = session.get_inputs()
    if len(inputs[0].shape) == 2:
        feed = {"X": np.asarray(X.toarray() if sparse.issparse(X) else X, TYPES[inputs[0].type])}
    else:
        feed = {each.name: _vector(X[each.name], each.type) for each in inputs}
    names = [each.name for each in session.get_outputs()]
    return dict(zip(names, session.run(None, feed), strict=True))


def assert_agrees(model, X, sample=None, within=1e-9):
    """Labels are equal; numbers differ by that share of themselves, or a little of the largest."""
    found = answers(session_of(model, sample), X)
    for name, actual in found.items():
        expected = getattr(model, METHODS[name.rstrip("_")])(X)
        expected = expected.toarray() if sparse.issparse(expected) else np.asarray(expected)
        assert actual.shape == expected.shape, name
        if name.startswith("label"):
            assert actual.tolist() == expected.tolist()
        else:
            expected = expected.astype(np.float64)
            floor = within / 100 * np.nanmax(np.abs(expected))
            floor = 1e-300 if name == "probabilities" else floor
            np.testing.assert_allclose(actual, expected, within, floor, err_msg=name)
    return found
