"""Other shapes, types and defaults than the table's. None may be slower than scikit-learn."""

from dataclasses import replace
from functools import partial

import numpy as np

import inputs
import workloads
from rows import Row, kmeans, knn, mixture, mlp, table, to_predict, tree
from tasks import Clustering, Distances, Fit, FitAndPredict, Predict, PredictOneRow, Projection


def auto_and_brute(name, data, k):
    """``algorithm="auto"`` may be at most 15% slower than our own brute force."""
    brute = knn(f"{name}_brute", data, k, algorithm="brute")
    return [brute, knn(name, data, k, versus=brute.name, bar=1 / 1.15)]


def as_forest(row):
    api = row.api.replace("tree.DecisionTree", "ensemble.RandomForest")
    settings = {**row.settings, "n_estimators": 20, "max_depth": None, "max_features": "sqrt"}
    # With 20 trees, scikit-learn's own score moves by 0.013 from seed to seed.
    name = row.name.replace("tree", "forest")
    return replace(row, name=name, task=Fit(0.015), api=api, settings=settings)


def as_boosting(row):
    api = row.api.replace("tree.DecisionTree", "ensemble.HistGradientBoosting")
    settings = {"max_iter": 20, "early_stopping": False, "random_state": 0}
    return replace(row, name=row.name.replace("tree", "boosting"), api=api, settings=settings)


_grid = partial(inputs.grid, n=500_000, n_queries=100_000)
_TREES = [
    Row(
        "tree_regression",
        Fit(),
        "tree.DecisionTreeRegressor",
        table(100_000, make=workloads.regression_table),
        {"max_depth": 12, "random_state": 0},
    ),
    tree("tree_weights", partial(inputs.weighted_table, n=100_000, d=30), 12),
    tree("tree_100_classes", mixture(30_000, 30, 100, inputs.HELD_OUT, spread=2), 12),
    tree("tree_few_values", partial(inputs.coarse_table, n=200_000, d=30), 12),
    tree("tree_float64", table(100_000, dtype=np.float64), 12),
]


def linear(name, model, data, task=None, **settings):
    return Row(name, task or Fit(), f"linear_model.{model}", data, settings)


def regression(n, d):
    return partial(inputs.linear_table, n=n, d=d)


def pca(name, data, n_components, **settings):
    return Row(
        name, Projection(), "decomposition.PCA", data, {"n_components": n_components, **settings}
    )


_LINEAR = [
    linear("logistic_30", "LogisticRegression", table(500_000, dtype=np.float64)),
    linear("logistic_small", "LogisticRegression", table(500, dtype=np.float64)),
    linear("logistic_l1", "LogisticRegression", table(200_000), l1_ratio=1, solver="liblinear"),
    linear(
        "logistic_l1_wide",
        "LogisticRegression",
        partial(inputs.table, n=400, d=5000, n_queries=2000, dtype=np.float64),
        l1_ratio=1,
        solver="liblinear",
    ),
    linear("logistic_sparse", "LogisticRegression", partial(inputs.words, n=100_000, d=30_000)),
    linear("logistic_predict", "LogisticRegression", to_predict(1_000_000), Predict()),
    linear("least_squares_30", "LinearRegression", regression(500_000, 30)),
    linear("least_squares_500", "LinearRegression", regression(20_000, 500)),
    linear("least_squares_wide", "LinearRegression", regression(500, 4000)),
    linear("least_squares_indicators", "LinearRegression", partial(inputs.indicators, n=100_000)),
    linear("ridge_30", "Ridge", regression(500_000, 30)),
    linear("ridge_wide", "Ridge", regression(500, 4000)),
    linear("ridge_cv", "RidgeCV", regression(50_000, 100), alphas=np.logspace(-2, 4, 20).tolist()),
    linear("lasso_100", "Lasso", regression(100_000, 100), alpha=0.01),
    linear("lasso_4000", "Lasso", regression(500, 4000), alpha=0.05),
    linear("lasso_cv", "LassoCV", regression(20_000, 100)),
    linear("lasso_cv_wide", "LassoCV", regression(200, 2000), eps=0.01),
    pca("pca_784_all", inputs.fashion, None),
    pca("pca_784_float64", partial(inputs.fashion, dtype=np.float64), 50),
    pca("pca_30", mixture(1_000_000, 30, 10, dtype=np.float64), 2),
    pca("pca_wide", mixture(400, 10_000, 60, dtype=np.float64), 50),
    pca("pca_large", mixture(8000, 3000, 40), 20, random_state=0),
]

SHAPES = [
    *_LINEAR,
    Row(
        "knn_many_classes",
        FitAndPredict(),
        "neighbors.KNeighborsClassifier",
        mixture(60_000, 16, 20_000, 5000, spread=3, dtype=np.float64),
    ),
    Row(
        "pairwise_300",
        Distances(),
        "metrics.pairwise_distances",
        mixture(3000, 300, 10, dtype=np.float64),
    ),
    knn("knn_784_float64", partial(inputs.fashion, n_queries=2000, dtype=np.float64), 5),
    knn("knn_32_float64", mixture(200_000, 32, 50, 5000, dtype=np.float64), 10),
    knn("knn_large_k", mixture(100_000, 32, 50, 2000), 500),
    knn("knn_few_rows", mixture(1000, 20, 10, 200_000), 5),
    *auto_and_brute("knn_8", mixture(200_000, 8, 50, 10_000), 10),
    *auto_and_brute("knn_noise_12", mixture(100_000, 12, 1, 5000), 10),
    *auto_and_brute("knn_noise_256", mixture(50_000, 256, 1, 4000), 10),
    *auto_and_brute("knn_ten_queries_3", mixture(1_000_000, 3, 50, 10, spread=3), 10),
    *auto_and_brute("knn_ten_queries_784", partial(inputs.fashion, n_queries=10), 5),
    knn("knn_grid_shuffled", partial(_grid, in_order=False), 10),
    knn("knn_grid_sorted", partial(_grid, in_order=True), 10, versus="knn_grid_shuffled", bar=0.5),
    kmeans("kmeans_784_float64", partial(inputs.fashion, dtype=np.float64), 256, 10),
    kmeans("kmeans_16_float64", mixture(500_000, 16, 100, dtype=np.float64), 64, 30),
    kmeans("kmeans_2", mixture(1_000_000, 2, 20, spread=5), 8, 30),
    kmeans("kmeans_noise", mixture(100_000, 128, 1), 100, 20),
    kmeans("kmeans_many_clusters", mixture(100_000, 32, 500), 2000, 10),
    Row(
        "kmeans_default",
        Clustering(tolerance=0.02),  # The two libraries draw different starts.
        "cluster.KMeans",
        mixture(200_000, 32, 50),
        {"n_clusters": 100, "random_state": 0},
    ),
    *_TREES,
    *map(as_forest, _TREES),
    *map(as_boosting, _TREES),
    Row(
        "mlp_default",
        Fit(0.015),
        "neural_network.MLPClassifier",
        table(50_000, dtype=np.float64),
        {"random_state": 0},
        bar=3,
    ),
    mlp(
        "mlp_one_row",
        to_predict(30_000),
        (64, 64),
        32,
        0.01,
        3,
        PredictOneRow(0.015, rows_per_call=5),
        peers=("sklearn",),
        bar=5,
    ),
]
