"""Networks. Their weights are already in the user's units, and dropout leaves no trace in them."""

from functools import partial
from typing import Any

import numpy as np
from sklearn import neural_network as theirs
from sklearn.preprocessing import FunctionTransformer, LabelBinarizer

from brisklearn._to_sklearn.conversion import counterpart, refuse
from brisklearn.neural_network import Autoencoder, MLPClassifier, MLPRegressor

_SHARED_SCHEDULES = ("constant", "invscaling", "adaptive")


def _network(model: Any, kind: Any, layers: slice = slice(None), **parameters: Any) -> Any:
    """Further training works, but with a new optimiser and without what only we offer."""
    twin = counterpart(
        model,
        kind,
        hidden_layer_sizes=tuple(len(biases) for biases in model.intercepts_[layers][:-1]),
        activation=model._architecture.activations[0],
        learning_rate=model.learning_rate
        if model.learning_rate in _SHARED_SCHEDULES
        else "constant",
        verbose=bool(model.verbose),
        **parameters,
    )
    twin.coefs_ = [np.array(coef) for coef in model.coefs_[layers]]
    twin.intercepts_ = [np.array(biases) for biases in model.intercepts_[layers]]
    twin._best_coefs = [coef.copy() for coef in twin.coefs_]
    twin._best_intercepts = [biases.copy() for biases in twin.intercepts_]
    twin.n_features_in_, twin.n_outputs_ = len(twin.coefs_[0]), len(twin.intercepts_[-1])
    twin.n_layers_, twin._no_improvement_count = len(twin.coefs_) + 1, 0
    for name in (
        "out_activation_",
        "n_iter_",
        "t_",
        "loss_",
        "best_loss_",
        "best_validation_score_",
    ):
        setattr(twin, name, getattr(model, name))
    twin.loss_curve_ = list(model.loss_curve_)
    twin.validation_scores_ = model.validation_scores_ and list(model.validation_scores_)
    return twin


def _classifier(model: MLPClassifier) -> Any:
    is_multiclass = model.n_outputs_ > 1 and not model._is_multilabel
    if is_multiclass and model.out_activation_ != "softmax":
        refuse(
            model,
            "with loss='squared_error', its probabilities of several classes are sigmoids divided "
            "by their sum; fit it with loss='log_loss'",
        )
    twin = _network(model, theirs.MLPClassifier)
    binarizer = twin._label_binarizer = LabelBinarizer()
    twin.classes_ = binarizer.classes_ = model.classes_.copy()
    single = "multiclass" if is_multiclass else "binary"
    binarizer.y_type_ = "multilabel-indicator" if model._is_multilabel else single
    binarizer.sparse_input_ = False
    return twin


def _regressor(model: MLPRegressor) -> Any:
    loss = "poisson" if model.out_activation_ == "exp" else "squared_error"
    return _network(model, theirs.MLPRegressor, loss=loss)


def _autoencoder(model: Autoencoder) -> Any:
    """Its two halves as regressors, within a transformer that a new fit does not change."""
    middle = len(model.coefs_) // 2
    encoder = _network(model, theirs.MLPRegressor, slice(middle))
    decoder = _network(model, theirs.MLPRegressor, slice(middle, None))
    vars(decoder).pop("feature_names_in_", None)
    # Unlike predict, this keeps a single output as a column.
    halves = {"func": encoder._forward_pass_fast, "inverse_func": decoder._forward_pass_fast}
    # A constant function that unpickles anywhere: no argument is callable, so the first one wins.
    names = partial(min, model.get_feature_names_out().tolist(), key=callable)
    return counterpart(
        model, FunctionTransformer, check_inverse=False, feature_names_out=names, **halves
    )


CONVERTERS = {MLPClassifier: _classifier, MLPRegressor: _regressor, Autoencoder: _autoencoder}
