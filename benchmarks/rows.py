"""The rows of the benchmark table, with their bars and goals."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, field
from functools import partial
from itertools import pairwise

import numpy as np

import inputs
import texts
from tasks import (
    Clustering,
    Explain,
    Fit,
    FitAndPredict,
    Metric,
    Minimising,
    Predict,
    PredictOneRow,
    Projection,
    Search,
    Task,
)
from unlabelled_tasks import Isolating, Labelling, Mapping, Mixing, SparseProjection, Vectorizing
from workloads import FASHION

_SOURCES = {
    **dict.fromkeys([inputs.fashion, inputs.part_of_fashion, inputs.fashion_components], FASHION),
    **dict.fromkeys([texts.dictionary, texts.terms], texts.DICTIONARY),
    texts.banking: texts.BANKING,
}


@dataclass(frozen=True)
class Row:
    name: str
    task: Task
    api: str  # The name under brisklearn, sklearn and sklearnex alike.
    data: Callable[[inputs.Size], inputs.Input]
    settings: dict = field(default_factory=dict)
    _: KW_ONLY
    peers: tuple[str, ...] = ("sklearn",)
    # Settings that differ for one contestant.
    overrides: dict[str, dict] = field(default_factory=dict)
    # The fastest peer's time over ours; with `versus`, our time on that row over ours on this.
    bar: float | None = 1
    goal: float | None = None
    versus: str | None = None
    # Peak memory as a multiple of the input, and the speed-up from a second thread.
    memory_bar: float = 1.5
    thread_bar: float = 1
    cache_bytes: int = 0  # Memory that the user grants beyond that.
    operations: Callable[[inputs.Input], float] | None = None
    helper: str | None = None  # A package without which scikit-learn cannot do the work.

    @property
    def needs(self):
        """The file or folder that the data is read from, if any."""
        return _SOURCES.get(getattr(self.data, "func", self.data))


def knn(name, data, k, *peers, algorithm="auto", **options):
    settings = {"n_neighbors": k, "algorithm": algorithm}
    options = {"peers": ("sklearn", *peers), "thread_bar": 1.6, **options}
    return Row(name, Search(), "neighbors.NearestNeighbors", data, settings, **options)


def kmeans(name, data, k, iterations, *peers, **options):
    settings = {"max_iter": iterations}
    peers = ("sklearn", *peers)
    return Row(name, Clustering(k), "cluster.KMeans", data, settings, peers=peers, **options)


def tree(name, data, depth, *peers, **options):
    settings = {"criterion": "entropy", "max_depth": depth, "random_state": 0}
    options = {"peers": ("sklearn", *peers), "memory_bar": 3, "thread_bar": 1.6, **options}
    return Row(name, Fit(), "tree.DecisionTreeClassifier", data, settings, **options)


def forest(name, task, data, n_trees, **options):
    settings = {"n_estimators": n_trees, "criterion": "entropy", "random_state": 0}
    # intelex hands anything but gini back to scikit-learn.
    overrides = {"intelex": {"criterion": "gini"}, **options.pop("overrides", {})}
    options = {"peers": ("sklearn", "intelex", "ydf"), "memory_bar": 3, **options}
    api = "ensemble.RandomForestClassifier"
    return Row(name, task, api, data, settings, overrides=overrides, **options)


def mlp(name, data, layers, batch_size, rate, epochs, task=None, **options):
    settings = {
        "hidden_layer_sizes": layers,
        "solver": "sgd",
        "batch_size": batch_size,
        "learning_rate_init": rate,
        "momentum": 0.9,
        "nesterovs_momentum": False,
        "max_iter": epochs,
        "random_state": 0,
    }
    options = {"peers": ("sklearn", "torch", "textbook"), **options}
    return Row(name, task or Fit(0.015), "neural_network.MLPClassifier", data, settings, **options)


def mlp_784_operations(data):
    """Three products a layer (forward, gradient, and backward but for the first), three epochs."""
    weights = [n_in * n_out for n_in, n_out in pairwise((784, 256, 128, 10))]
    return 2 * (3 * sum(weights) - weights[0]) * len(data.X) * 3


def table(n, **options):
    return partial(inputs.table, n=n, d=30, **options)


def mixture(n, d, c, n_queries=0, **options):
    return partial(inputs.mixture, n=n, d=d, c=c, n_queries=n_queries, **options)


def to_predict(n_queries):
    return partial(inputs.table_to_predict, n=20_000, d=30, n_queries=n_queries)


_KMEANS_PEERS = ("intelex", "faiss", "superkmeans")

ROWS = [
    knn("knn_784", partial(inputs.fashion, n_queries=4000), 5, "intelex", "faiss", bar=6, goal=12),
    knn(
        "knn_32",
        mixture(200_000, 32, 50, 10_000),
        10,
        "intelex",
        "faiss",
        "textbook",
        bar=6,
        goal=12,
    ),
    knn(
        "knn_3",
        mixture(1_000_000, 3, 50, 500_000, spread=3, dtype=np.float64),
        10,
        "intelex",
        "scipy",
        "pykdtree",
        bar=4,
        goal=8,
    ),
    kmeans("kmeans_784", inputs.fashion, 256, 20, *_KMEANS_PEERS, bar=5, goal=10),
    kmeans(
        "kmeans_16", mixture(1_000_000, 16, 100), 64, 30, *_KMEANS_PEERS, "textbook", bar=6, goal=12
    ),
    tree("tree_784", inputs.fashion, 10, "ydf", "textbook", bar=18, goal=40),
    tree("tree_30", table(500_000), 16, "ydf", "textbook", bar=20, goal=40),
    forest("forest_784", Fit(), inputs.fashion, 30, bar=4.5, goal=8, thread_bar=1.6),
    forest("forest_30", Fit(), table(100_000), 30, bar=2.5, goal=5, thread_bar=1.6),
    forest("forest_predict", Predict(), to_predict(200_000), 100, bar=4, goal=10),
    forest(
        "forest_one_row",
        PredictOneRow(rows_per_call=100),
        to_predict(300 * 100),
        100,
        # Starting threads for one row would slow scikit-learn down.
        overrides={"sklearn": {"n_jobs": 1}},
        bar=30,
        goal=150,
    ),
    Row(
        "boosting_30",
        Fit(),
        "ensemble.HistGradientBoostingClassifier",
        table(500_000),
        {"max_iter": 100, "max_leaf_nodes": 31, "early_stopping": False, "random_state": 0},
        peers=("sklearn", "lightgbm", "xgboost"),
        bar=2.5,
        goal=5,
        memory_bar=3,
    ),
    Row(
        "boosting_small",
        Fit(),
        "ensemble.HistGradientBoostingClassifier",
        table(3_000),
        {"max_iter": 500, "max_leaf_nodes": 31, "early_stopping": False, "random_state": 0},
        peers=("sklearn", "lightgbm", "xgboost"),
        bar=2.5,
        goal=5,
        memory_bar=3,
    ),
    Row(
        "shap_30",
        Explain(),
        "ensemble.HistGradientBoostingClassifier",
        partial(inputs.table_to_predict, n=100_000, d=30, n_queries=20_000),
        {"max_iter": 100, "max_leaf_nodes": 31, "early_stopping": False, "random_state": 0},
        peers=("sklearn", "lightgbm"),
        helper="shap",
        bar=10,
        goal=40,
        memory_bar=3,
        thread_bar=1.6,
    ),
    Row(
        "exact_boosting_30",
        Fit(),
        "ensemble.GradientBoostingClassifier",
        table(30_000),
        {"random_state": 0},
        bar=15,
        goal=40,
        memory_bar=3,
    ),
    mlp(
        "mlp_784",
        inputs.fashion,
        (256, 128),
        128,
        0.02,
        3,
        bar=2.7,
        goal=7,
        operations=mlp_784_operations,
    ),
    mlp("mlp_30", table(100_000), (64, 64), 32, 0.01, 3, bar=13, goal=50),
    mlp("mlp_online", table(20_000), (64,), 1, 0.001, 1, Fit(0.03), bar=130, goal=300),
    Row(
        "logistic_784",
        Fit(),
        "linear_model.LogisticRegression",
        inputs.fashion,
        {"max_iter": 100, "tol": 1e-12},  # So that nobody stops early.
        peers=("sklearn", "intelex"),
        bar=4,
        goal=8,
    ),
    Row(
        "lasso_wide",
        Minimising(),
        "linear_model.Lasso",
        partial(inputs.linear_table, n=1000, d=20_000, n_slopes=50),
        {"alpha": 0.05},
        peers=("sklearn", "skglm"),
        bar=1.5,
        goal=4,
    ),
    Row(
        "pca_784",
        Projection(),
        "decomposition.PCA",
        inputs.fashion,
        {"n_components": 50},
        peers=("sklearn", "intelex"),
        bar=1.1,
        goal=2.5,
    ),
    Row(
        "roc_auc",
        Metric(),
        "metrics.roc_auc_score",
        partial(inputs.scores, n=5_000_000),
        peers=("sklearn", "intelex"),
        bar=3,
        goal=8,
    ),
]

_INTEL = ("sklearn", "intelex")

ROWS += [
    Row(
        "tfidf",
        Vectorizing(),
        "feature_extraction.text.TfidfVectorizer",
        texts.dictionary,
        {"ngram_range": (1, 2), "min_df": 2},
        bar=8,
        goal=25,
    ),
    Row(
        "linear_svc_text", Fit(), "svm.LinearSVC", texts.banking, {"random_state": 0}, bar=3, goal=8
    ),
    Row(
        "sgd_text",
        Fit(),
        "linear_model.SGDClassifier",
        texts.terms,
        {"alpha": 1e-5, "max_iter": 20, "tol": None, "random_state": 0},
        bar=2,
        goal=4,
    ),
    Row(
        "svd_text",
        SparseProjection(),
        "decomposition.TruncatedSVD",
        texts.terms,
        {"n_components": 100, "random_state": 0},
        bar=4,
        goal=8,
    ),
    Row(
        "svc_784",
        FitAndPredict(),
        "svm.SVC",
        partial(inputs.part_of_fashion, n=10_000, n_queries=5000),
        {"C": 10},
        peers=_INTEL,
        bar=1.5,
        goal=3,
        cache_bytes=200 * 2**20,
    ),
    Row(
        "svc_30",
        FitAndPredict(),
        "svm.SVC",
        table(30_000, n_queries=10_000),
        peers=_INTEL,
        bar=2,
        goal=5,
        cache_bytes=200 * 2**20,
    ),
    Row(
        "dbscan_3",
        Labelling(),
        "cluster.DBSCAN",
        mixture(500_000, 3, 50, spread=20, dtype=np.float64),
        {"eps": 0.4, "min_samples": 10},
        peers=("sklearn", "dbscan"),
        bar=1.5,
        goal=4,
    ),
    Row(
        "hdbscan_10",
        Labelling(),
        "cluster.HDBSCAN",
        mixture(50_000, 10, 30, spread=3, dtype=np.float64),
        {"min_cluster_size": 50, "min_samples": 10},
        peers=("sklearn", "hdbscan", "fast_hdbscan"),
        bar=4,
        goal=10,
    ),
    Row(
        "ward_16",
        Labelling(),
        "cluster.AgglomerativeClustering",
        mixture(20_000, 16, 30, dtype=np.float64),
        {"n_clusters": 30},
        peers=("sklearn", "fastcluster"),
        bar=5,
        goal=15,
    ),
    Row(
        "mixture_16",
        Mixing(20),
        "mixture.GaussianMixture",
        mixture(200_000, 16, 20, dtype=np.float64),
        {"max_iter": 20, "tol": 0, "random_state": 0},
        bar=15,
        goal=40,
    ),
    Row(
        "tsne_50",
        Mapping(),
        "manifold.TSNE",
        partial(inputs.fashion_components, n=20_000, d=50),
        {"random_state": 0},
        peers=_INTEL,
        bar=2,
        goal=5,
    ),
    Row(
        "isolation_30",
        Isolating(),
        "ensemble.IsolationForest",
        table(500_000),
        {"random_state": 0},
        bar=8,
        goal=20,
        memory_bar=3,
    ),
]
