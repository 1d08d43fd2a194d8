"""Linear models, networks and projections."""

from typing import Any

import numpy as np

from brisklearn import decomposition, linear_model, neural_network, svm
from brisklearn._input.frames import is_sparse
from brisklearn._to_onnx.columns import Columns, are_single, computed, finite_matrix
from brisklearn._to_onnx.graph import Graph
from brisklearn._to_onnx.outputs import (
    Output,
    Outputs,
    best_label,
    class_probabilities,
    flat_if_single,
    shares_of_sigmoids,
    sigmoid,
)


def _scores(graph: Graph, model: Any, columns: Columns) -> tuple[str, int]:
    coef = np.atleast_2d(model.coef_.toarray() if is_sparse(model.coef_) else model.coef_)
    return graph.affine(finite_matrix(graph, columns, model), coef.T, model.intercept_), len(coef)


def _regressor(graph: Graph, model: Any, columns: Columns) -> Outputs:
    scores, width = _scores(graph, model, columns)
    is_flat = np.ndim(model.coef_) == 1 or is_sparse(model.coef_)
    return {"prediction": Output(graph.take(scores, 0)) if is_flat else Output(scores, width)}


def _classifier(graph: Graph, model: Any, columns: Columns) -> Outputs:
    scores, width = _scores(graph, model, columns)
    label = best_label(graph, model.classes_, scores, width)
    outputs = {"label": label, "scores": flat_if_single(graph, scores, width)}
    if not hasattr(model, "predict_proba"):
        return outputs
    link = class_probabilities
    if isinstance(model, linear_model.SGDClassifier):
        link = shares_of_sigmoids if model.loss == "log_loss" else _huber_shares
    return outputs | {"probabilities": link(graph, scores, width)}


def _huber_shares(graph: Graph, scores: str, width: int) -> Output:
    shares = graph.apply("Div", graph.apply("Add", graph.clipped(scores, -1, 1), 1), 2)
    if width == 1:
        return Output(graph.join([graph.add("Sub", 1.0, shares), shares]), 2)
    is_best = graph.cast(graph.add("Equal", scores, graph.reduce("Max", scores)))
    has_any = graph.add("Greater", graph.reduce("Max", shares), 0.0)
    shares = graph.add("Where", has_any, shares, is_best)
    return Output(graph.add("Div", shares, graph.reduce("Sum", shares)), width)


def _forward(graph: Graph, model: Any, columns: Columns, n_layers: int | None = None) -> str:
    x = finite_matrix(graph, columns, model)
    layers = zip(model.coefs_, model.intercepts_, model._architecture.activations, strict=True)
    for weights, biases, activation in list(layers)[:n_layers]:
        x = graph.affine(x, weights, biases)
        if activation == "logistic":
            x = sigmoid(graph, x)
        elif activation != "identity":
            x = graph.add({"relu": "Relu", "tanh": "Tanh"}[activation], x)
    return x


def _network_classifier(graph: Graph, model: Any, columns: Columns) -> Outputs:
    scores, width = _forward(graph, model, columns), model.n_outputs_
    if model._is_multilabel:
        flags = graph.cast(graph.add("Greater", scores, 0.0), np.int64)
        return {
            "label": Output(flags, width, np.int64),
            "probabilities": Output(sigmoid(graph, scores), width),
        }
    link = shares_of_sigmoids if model.out_activation_ == "logistic" else class_probabilities
    label = best_label(graph, model.classes_, scores, width)
    return {"label": label, "probabilities": link(graph, scores, width)}


def _network_regressor(graph: Graph, model: Any, columns: Columns) -> Outputs:
    scores = _forward(graph, model, columns)
    values = graph.add("Exp", scores) if model.out_activation_ == "exp" else scores
    return {"prediction": flat_if_single(graph, values, model.n_outputs_)}


def _autoencoder(graph: Graph, model: Any, columns: Columns) -> Columns:
    middle = len(model.coefs_) // 2
    codes = _forward(graph, model, columns, middle)
    return computed(graph, codes, len(model.intercepts_[middle - 1]))


def _pca(graph: Graph, model: Any, columns: Columns) -> Columns:
    axes = np.asarray(model.components_, np.float64)
    if model.whiten:
        deviations = np.sqrt(model.explained_variance_)
        axes = axes / np.where(deviations > 0, deviations, np.inf)[:, None]
    centred = graph.apply("Sub", finite_matrix(graph, columns, model), model.mean_)
    positions = graph.affine(centred, axes.T)
    if len(reach := model._rounding_reach):
        positions = graph.zeroed_within(positions, np.pad(reach, (len(axes) - len(reach), 0)))
    return computed(graph, positions, len(axes), single=are_single(columns))


def _truncated_svd(graph: Graph, model: Any, columns: Columns) -> Columns:
    positions = graph.affine(finite_matrix(graph, columns, model), model.components_.T)
    return computed(graph, positions, len(model.components_), single=are_single(columns))


CONVERTERS = {
    linear_model.LinearRegression: _regressor,
    linear_model.Ridge: _regressor,
    linear_model.RidgeCV: _regressor,
    linear_model.ElasticNet: _regressor,
    linear_model.LassoCV: _regressor,
    linear_model.SGDRegressor: _regressor,
    svm.LinearSVR: _regressor,
    linear_model.LogisticRegression: _classifier,
    linear_model.LogisticRegressionCV: _classifier,
    linear_model.SGDClassifier: _classifier,
    linear_model.Perceptron: _classifier,
    svm.LinearSVC: _classifier,
    neural_network.MLPClassifier: _network_classifier,
    neural_network.MLPRegressor: _network_regressor,
    neural_network.Autoencoder: _autoencoder,
    decomposition.PCA: _pca,
    decomposition.TruncatedSVD: _truncated_svd,
}
