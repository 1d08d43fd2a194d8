"""The calls that the runtime tests try: one estimator for each native engine.

An estimator that is built on these engines needs no line here; the contract suite finds it.
Child processes import this module, so it loads nothing but NumPy and brisklearn.
"""

import copy
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from brisklearn import (
    cluster,
    decomposition,
    ensemble,
    linear_model,
    metrics,
    neighbors,
    neural_network,
    tree,
)


def table(n_rows, n_columns):
    """Noise, in which no search or fit finds a short cut, and two classes."""
    X = np.random.default_rng(0).random((n_rows, n_columns), np.float32)
    return X, (X[:, 0] + X[:, 1] > 1).astype(int)


class PredictingPCA(decomposition.PCA):
    def predict(self, X):
        return self.transform(X)


# Seeded, and quick to fit on both tables below. The second is large enough to start threads.
SMALL, THREADED = (200, 16), (4000, 24)
# These do so little for each cell that they need more to start threads.
LARGER = dict.fromkeys(["LogisticRegression", "Lasso", "PCA"], (40_000, 24))
ESTIMATORS = {
    "boosting": lambda: ensemble.HistGradientBoostingClassifier(max_iter=2, early_stopping=False),
    "exact boosting": lambda: ensemble.GradientBoostingClassifier(n_estimators=2, random_state=0),
    "MLPClassifier": lambda: neural_network.MLPClassifier(
        (200, 100), max_iter=2, n_iter_no_change=10**6, random_state=0
    ),
    "Perceptron": lambda: linear_model.Perceptron(max_iter=2, tol=None),
    "LogisticRegression": lambda: linear_model.LogisticRegression(),
    "LinearRegression": lambda: linear_model.LinearRegression(),
    "Lasso": lambda: linear_model.Lasso(0.01),
    "PCA": lambda: PredictingPCA(8),
    "KMeans": lambda: cluster.KMeans(50, max_iter=3, random_state=0),
    "KNeighborsClassifier-brute": lambda: neighbors.KNeighborsClassifier(algorithm="brute"),
    "KNeighborsRegressor-kd_tree": lambda: neighbors.KNeighborsRegressor(algorithm="kd_tree"),
    "DecisionTreeRegressor": lambda: tree.DecisionTreeRegressor(random_state=0),
    "RandomForestClassifier": lambda: ensemble.RandomForestClassifier(4, random_state=0),
}


@dataclass(frozen=True)
class LongCall:
    """``call(model, X, y)`` would take half a minute or more on a table of this shape."""

    estimator: str
    shape: tuple[int, int]
    call: Callable
    # Set on the model for the long call only.
    settings: Callable = lambda X: {}
    # Whether the model is first fitted on that table, and not on a few of its rows.
    fits_all: bool = False


def fit(model, X, y):
    model.fit(X, y)


def predict(model, X, y):
    model.predict(X)


def fit_a_chain(model, X, y):
    """Targets that alternate along a column give a tree with one level for each row."""
    rows = np.arange(len(X))
    model.fit(rows[:, None], rows % 2)


def predict_with_many_trees(model, X, y):
    large = copy.copy(model)
    large.estimators_ = model.estimators_ * 5000
    large.predict(X)


def fit_many_classes(model, X, y):
    model.fit(X, np.arange(len(X)) % 5000)


LONG_CALLS = {
    "logistic pass": LongCall("LogisticRegression", (2_000_000, 8), fit_many_classes),
    "coordinate descent": LongCall(
        "Lasso", (2000, 3000), fit, lambda X: {"alpha": 1e-9, "tol": 0, "max_iter": 10**6}
    ),
    "principal components": LongCall("PCA", (6000, 6000), fit),
    "boosting": LongCall(
        "boosting",
        (600_000, 24),
        fit,
        lambda X: {"max_iter": 10**4, "max_leaf_nodes": None, "min_samples_leaf": 1},
    ),
    "exact boosting": LongCall(
        "exact boosting", (600_000, 24), fit, lambda X: {"n_estimators": 10**4, "max_depth": None}
    ),
    "deep tree": LongCall("DecisionTreeRegressor", (600_000, 2), fit_a_chain),
    "forest": LongCall(
        "RandomForestClassifier", (600_000, 24), fit, lambda X: {"n_estimators": 5000}
    ),
    "forest prediction": LongCall(
        "RandomForestClassifier", (1_000_000, 16), predict_with_many_trees
    ),
    "network epoch": LongCall(
        "MLPClassifier", (600_000, 24), fit, lambda X: {"hidden_layer_sizes": (1500, 1500)}
    ),
    "perceptron": LongCall("Perceptron", (600_000, 24), fit, lambda X: {"max_iter": 10**6}),
    "k-means++": LongCall("KMeans", (200_000, 32), fit, lambda X: {"n_clusters": 100_000}),
    "k-means iteration": LongCall(
        "KMeans", (600_000, 24), fit, lambda X: {"n_clusters": len(X) // 2, "init": X[::2]}
    ),
    "brute search": LongCall("KNeighborsClassifier-brute", (600_000, 24), predict, fits_all=True),
    "k-d tree search": LongCall(
        "KNeighborsRegressor-kd_tree", (200_000, 32), predict, fits_all=True
    ),
    "pairwise distances": LongCall(
        "KMeans",
        (3000, 2000),
        lambda model, X, y: metrics.pairwise_distances(X, metric="minkowski", p=2.5),
    ),
}

# Each gets a column of three million rows, and would need terabytes.
OVERSIZED = {
    "probabilities of many classes": lambda X: with_many_classes(X).predict_proba(X),
    "pairwise_distances": metrics.pairwise_distances,
    "kneighbors_graph": lambda X: neighbors.NearestNeighbors().fit(X).kneighbors_graph(X, len(X)),
    "KMeans.transform": lambda X: with_centres(X).transform(X),
}


def with_many_classes(X):
    return tree.DecisionTreeClassifier().fit(X[:300_000], np.arange(300_000) // 3)


def with_centres(X):
    model = cluster.KMeans(1).fit(X[:2])
    model.cluster_centers_ = X
    return model
