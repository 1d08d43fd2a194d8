from brisklearn._accelerate.coverage import Target, methods

_NETWORKS = "sklearn.neural_network._multilayer_perceptron", "MLPClassifier MLPRegressor"

TARGETS: tuple[Target, ...] = (
    *methods(*_NETWORKS, "_fit_stochastic:fit _fit_lbfgs:fit", by="networks.training"),
    *methods(*_NETWORKS, "_forward_pass_fast:predict", by="networks.prediction"),
)
