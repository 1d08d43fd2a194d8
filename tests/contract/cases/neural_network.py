from brisklearn.neural_network import Autoencoder, MLPClassifier, MLPRegressor
from contract.case import Case

# Wide enough for a second thread to join in.
WIDE = (200, 100)
QUICK = {"max_iter": 30, "learning_rate_init": 0.01}
THREADED = {
    "threaded_shape": (600, 24),
    "threaded_settings": {"hidden_layer_sizes": WIDE, "max_iter": 5},
}

CASES = [
    Case(MLPClassifier(WIDE, **QUICK), **THREADED),
    Case(MLPClassifier(10, solver="lbfgs", max_iter=20), "lbfgs", **THREADED),
    Case(MLPRegressor(hidden_layer_sizes=50, **QUICK), **THREADED),
    Case(Autoencoder(2, 10, **QUICK), **THREADED),
]
