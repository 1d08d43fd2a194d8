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
    impute,
    inspection,
    linear_model,
    manifold,
    metrics,
    mixture,
    naive_bayes,
    neighbors,
    neural_network,
    svm,
    tree,
)
from brisklearn.feature_extraction.text import TfidfVectorizer


def table(n_rows, n_columns):
    """Noise, in which no search or fit finds a short cut, and two classes."""
    X = np.random.default_rng(0).random((n_rows, n_columns), np.float32)
    return X, (X[:, 0] + X[:, 1] > 1).astype(int)


class Predicting:
    def predict(self, X):
        return self.transform(X)


class PredictingPCA(Predicting, decomposition.PCA):
    pass


class PredictingTSNE(Predicting, manifold.TSNE):
    pass


class PredictingImputer(impute.KNNImputer):
    def predict(self, X):
        return self.transform(np.where(X > 0.9, np.nan, X))


class CountingCharacters(TfidfVectorizer):
    """Reads each row's bytes as a text."""

    def fit(self, X, y=None):
        return super().fit([row.tobytes().hex() for row in X])

    def predict(self, X):
        return self.transform([row.tobytes().hex() for row in X]).sum(axis=1).A1


# Seeded, and quick to fit on both tables below. The second is large enough to start threads.
SMALL, THREADED = (200, 16), (4000, 24)
# These do so little for each cell that they need more to start threads.
LARGER = dict.fromkeys(
    ["LogisticRegression", "Lasso", "PCA", "GaussianNB", "LinearSVC", "IsolationForest"],
    (40_000, 24),
)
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
    "IsolationForest": lambda: ensemble.IsolationForest(n_estimators=20, random_state=0),
    "text": lambda: CountingCharacters(analyzer="char", ngram_range=(1, 2)),
    "SVC": lambda: svm.SVC(),
    "LinearSVC": lambda: svm.LinearSVC(),
    "GaussianNB": lambda: naive_bayes.GaussianNB(),
    "HDBSCAN": lambda: cluster.HDBSCAN(),
    "GaussianMixture": lambda: mixture.GaussianMixture(
        8, max_iter=2, init_params="random_from_data", random_state=0
    ),
    "KNNImputer": lambda: PredictingImputer(),
    "TSNE": lambda: PredictingTSNE(perplexity=3, max_iter=250, min_grad_norm=1e9),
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


def explain_with_many_trees(model, X, y):
    large = copy.copy(model)
    large.estimators_ = model.estimators_ * 5000
    inspection.shap_values(large, X)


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
    "SHAP values": LongCall("RandomForestClassifier", (200_000, 16), explain_with_many_trees),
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
    # Equal rows share every prefix, so the walk is deep and its output small.
    "n-grams": LongCall(
        "text",
        (2000, 1000),
        lambda model, X, y: model.fit(X * 0),
        lambda X: {"ngram_range": (4000, 4000)},
    ),
    "kernel machine": LongCall("SVC", (400_000, 24), fit),
    "kernel machines by pair": LongCall(
        "SVC", (200_000, 24), lambda model, X, y: model.fit(X, np.arange(len(X)) % 5)
    ),
    "truncated SVD": LongCall(
        "PCA", (6000, 3000), lambda model, X, y: decomposition.TruncatedSVD(100, n_iter=1000).fit(X)
    ),
    "spanning tree": LongCall("HDBSCAN", (200_000, 200), fit),
    "DBSCAN": LongCall("HDBSCAN", (200_000, 200), lambda model, X, y: cluster.DBSCAN(4).fit(X)),
    "Ward": LongCall(
        "KMeans", (200_000, 200), lambda model, X, y: cluster.AgglomerativeClustering().fit(X)
    ),
    "linear machines": LongCall("LinearSVC", (200_000, 30), fit_many_classes),
    "isolation": LongCall(
        "IsolationForest", (3_000_000, 10), fit, lambda X: {"n_estimators": 12, "max_samples": 1.0}
    ),
    "mixture": LongCall(
        "GaussianMixture",
        (400_000, 16),
        fit,
        lambda X: {"n_components": 500, "max_iter": 100, "tol": 0},
    ),
    "donors": LongCall("KNNImputer", (400_000, 16), predict, fits_all=True),
    "t-SNE": LongCall(
        "TSNE",
        (20_000, 4),
        fit,
        lambda X: {"max_iter": 10**6, "min_grad_norm": 0, "n_iter_without_progress": 10**6},
    ),
    "trustworthiness": LongCall(
        "TSNE", (200_000, 24), lambda model, X, y: manifold.trustworthiness(X, X[:, :2])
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
    "average linkage": cluster.AgglomerativeClustering(linkage="average").fit,
    "exact t-SNE": lambda X: manifold.TSNE(1, method="exact").fit(
        np.cumsum(X + 1, axis=0, dtype=float)
    ),
    "KMeans.transform": lambda X: with_centres(X).transform(X),
}


def with_many_classes(X):
    return tree.DecisionTreeClassifier().fit(X[:300_000], np.arange(300_000) // 3)


def with_centres(X):
    model = cluster.KMeans(1).fit(X[:2])
    model.cluster_centers_ = X
    return model
