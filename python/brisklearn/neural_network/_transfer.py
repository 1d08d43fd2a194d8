"""Starting a network from the hidden layers of another."""

from typing import Any

from brisklearn._runtime.fitted import check_fitted
from brisklearn._runtime.valid import check_integer
from brisklearn.base import clone
from brisklearn.neural_network._autoencoder import Autoencoder
from brisklearn.neural_network._layers import Architecture, PretrainedLayers
from brisklearn.neural_network._network import Network
from brisklearn.neural_network._perceptrons import MLPClassifier, MLPRegressor


def transfer_network(
    model: MLPClassifier | MLPRegressor | Autoencoder, *, freeze: int = 0, **params: Any
) -> MLPClassifier | MLPRegressor:
    """An unfitted network for a new task, whose every fit starts from ``model``'s hidden layers.

    It has ``model``'s class and parameters, except ``class_weight`` and any that a newly chosen
    solver does not use. From an autoencoder you get a classifier that starts from the layers before
    the code. Scale the new samples as ``model``'s were scaled. Layers that were learned on
    unrelated classes can do worse than a fresh start.

    Parameters
    ----------
    model : MLPClassifier, MLPRegressor or Autoencoder
        The fitted network whose hidden layers are taken.
    freeze : int, default=0
        How many of the hidden layers, counted from the input, stay as they are.
    **params
        Parameters of the new network that differ from ``model``'s.

    Examples
    --------
    >>> from brisklearn.datasets import load_digits
    >>> X, y = load_digits(return_X_y=True)
    >>> parity = MLPClassifier(early_stopping=True, random_state=0).fit(X / 16, y % 2)
    >>> model = transfer_network(parity, freeze=1, learning_rate_init=0.01).fit(X / 16, y)
    >>> len(model.classes_), bool((model.coefs_[0] == parity.coefs_[0]).all())
    (10, True)
    """
    if not isinstance(model, Network):
        raise TypeError(
            f"model must be one of brisklearn's networks, got {type(model).__name__}. "
            "If it is a pipeline, pass its last step: model[-1]."
        )
    check_fitted(model)
    old = model._architecture
    depth = len(old.activations) // (2 if isinstance(model, Autoencoder) else 1) - 1
    if depth == 0:
        raise ValueError("model has no hidden layer to transfer.")
    layers = PretrainedLayers(
        Architecture(old.sizes[: depth + 1], old.activations[:depth]),
        old.join(model.coefs_, model.intercepts_)[: old.n_parameters(depth)].copy(),
        getattr(model, "feature_names_in_", getattr(model, "_column_numbers", None)),
    )
    settings = clone(model).get_params(deep=False)
    for name in ("n_components", "class_weight"):
        settings.pop(name, None)
    settings.update(
        hidden_layer_sizes=old.sizes[1 : depth + 1],
        activation=old.activations[0],
        pretrained=layers,
        freeze=check_integer("freeze", freeze, 0, depth),
    )
    kind = MLPRegressor if isinstance(model, MLPRegressor) else MLPClassifier
    network = kind(**settings).set_params(**params)
    if network.solver == "lbfgs":
        network.set_params(dropout=params.get("dropout", 0.0))
    return network.set_params(**network._unused_parameters() | params)
