"""Support-vector machines with kernels. ONNX's own operators for them know only float32."""

from typing import Any

import numpy as np

from brisklearn import svm
from brisklearn._input.frames import is_sparse
from brisklearn._numeric.kernel_machines import Kernel, Machine, linear_weights
from brisklearn._runtime.types import Array
from brisklearn._to_onnx.columns import Columns, finite_matrix
from brisklearn._to_onnx.coupling import coupled
from brisklearn._to_onnx.distances import squared_distances
from brisklearn._to_onnx.graph import Graph
from brisklearn._to_onnx.outputs import Output, Outputs, best_label, sigmoid, spread
from brisklearn._to_onnx.refusal import Obstacle

# While the terms of an exponent are below this, products give the RBF kernel to ten digits.
_LARGEST_TERM = 1e5


def _dense(graph: Graph, matrix: Any) -> Array:
    if is_sparse(matrix):
        graph.require_room(8 * matrix.shape[0] * matrix.shape[1])
        matrix = matrix.toarray()
    return np.asarray(matrix, np.float64)


def _rbf(graph: Graph, rows: str, vectors: Array, gamma: float) -> str:
    centre, root = np.median(vectors, axis=0), np.sqrt(gamma)
    near = (vectors - centre) * root
    terms = np.square(near).sum(axis=1)
    if terms.max() > _LARGEST_TERM:
        exponents = graph.apply("Mul", squared_distances(graph, rows, vectors), -gamma)
    else:
        rows = graph.apply("Mul", graph.apply("Sub", rows, centre), root)
        products = graph.affine(rows, 2 * near.T, -terms)
        exponents = graph.add("Sub", products, graph.reduce("SumSquare", rows))
    return graph.add("Exp", exponents)


def _kernel_values(graph: Graph, rows: str, vectors: Array, kernel: Kernel) -> str:
    if kernel.name == "rbf":
        return _rbf(graph, rows, vectors, kernel.gamma)
    products = graph.affine(rows, kernel.gamma * vectors.T, kernel.coef0)
    if kernel.name == "sigmoid":
        return graph.add("Tanh", products)
    return graph.add("Pow", products, kernel.degree)


def _decisions(graph: Graph, model: Any, columns: Columns) -> str:
    """A column for each pair of classes, positive for its first; or a regressor's one."""
    machine: Machine = model._machine()
    if machine.kernel.name == "precomputed":
        raise Obstacle("its kernel is precomputed or a function. Use a built-in kernel")
    rows = finite_matrix(graph, columns, model)
    if len(machine.support) == 0:
        weights = np.zeros((len(columns), len(machine.intercepts)))
        return graph.affine(rows, weights, machine.intercepts)
    if machine.kernel.name == "linear":
        return graph.affine(rows, _dense(graph, linear_weights(machine)).T, machine.intercepts)
    vectors, k = _dense(graph, machine.vectors), len(machine.counts)
    if k == 2:
        values = _kernel_values(graph, rows, vectors, machine.kernel)
        return graph.affine(values, machine.coefficients.T, machine.intercepts)
    # What each class's vectors add to its contests with the k - 1 others.
    shares = []
    for own in np.split(np.arange(len(vectors)), np.cumsum(machine.counts)[:-1]):
        if len(own):
            values = _kernel_values(graph, rows, vectors[own], machine.kernel)
            shares.append(graph.affine(values, machine.coefficients[:, own].T))
        else:
            shares.append(graph.affine(rows, np.zeros((len(columns), k - 1))))
    joined, (first, second) = graph.join(shares), np.triu_indices(k, 1)
    halves = (first * (k - 1) + second - 1, second * (k - 1) + first)
    sums = graph.add("Add", *(graph.take(joined, places) for places in halves))
    return graph.apply("Add", sums, machine.intercepts)


def _signs(k: int) -> Array:
    """For each pair, 1 at its first class and -1 at its second."""
    first, second = np.triu_indices(k, 1)
    return np.eye(k)[first] - np.eye(k)[second]


def _votes(graph: Graph, decisions: str, k: int, test: str) -> str:
    return graph.affine(graph.cast(graph.add(test, decisions, 0.0)), _signs(k), np.arange(k))


def _votes_with_margins(graph: Graph, decisions: str, k: int) -> str:
    leads = graph.affine(decisions, _signs(k))
    bounds = graph.apply("Mul", graph.apply("Add", graph.add("Abs", leads), 1), 3)
    votes = _votes(graph, decisions, k, "GreaterOrEqual")
    return graph.add("Add", votes, graph.add("Div", leads, bounds))


def _probabilities(graph: Graph, model: Any, decisions: str) -> Output:
    """A class without support vectors had no weight in the fit, and gets no probability."""
    counts = model.n_support_ > 0
    counts |= counts.sum() < 2
    first, second = np.triu_indices(len(counts), 1)
    scores = graph.apply("Sub", graph.apply("Mul", decisions, -model.probA_), model.probB_)
    wins = graph.take(sigmoid(graph, scores), np.flatnonzero(counts[first] & counts[second]))
    shares = coupled(graph, wins, int(counts.sum()))
    return Output(spread(graph, shares, np.flatnonzero(counts), len(counts)), len(counts))


def _classifier(graph: Graph, model: Any, columns: Columns) -> Outputs:
    decisions, k = _decisions(graph, model, columns), len(model.classes_)
    if model.break_ties and k > 2:
        votes = _votes_with_margins(graph, decisions, k)
    else:
        votes = _votes(graph, decisions, k, "Greater")
    outputs = {"label": best_label(graph, model.classes_, votes, k)}
    if hasattr(model, "predict_proba") and len(model.probA_):
        outputs["probabilities"] = _probabilities(graph, model, decisions)
    if k == 2:
        scores = Output(graph.add("Neg", graph.take(decisions, 0)))
    elif model.decision_function_shape == "ovo":
        scores = Output(decisions, k * (k - 1) // 2)
    else:
        scores = Output(_votes_with_margins(graph, decisions, k), k)
    return outputs | {"scores": scores}


def _regressor(graph: Graph, model: Any, columns: Columns) -> Outputs:
    return {"prediction": Output(graph.take(_decisions(graph, model, columns), 0))}


def _one_class(graph: Graph, model: Any, columns: Columns) -> Outputs:
    scores = _decisions(graph, model, columns)
    label = best_label(graph, np.array([-1, 1]), scores, 1)
    return {"label": label, "scores": Output(graph.take(scores, 0))}


CONVERTERS = {svm.SVC: _classifier, svm.SVR: _regressor, svm.OneClassSVM: _one_class}
