"""Libraries with an API of their own, behind scikit-learn's names. Conversions are timed too."""

from itertools import pairwise

import numpy as np


class Adapter:
    def __init__(self, **settings):
        vars(self).update(settings)


class FaissNeighbors(Adapter):
    def fit(self, X):
        import faiss

        self.index = faiss.IndexFlatL2(X.shape[1])
        self.index.add(X)
        return self

    def kneighbors(self, X):
        return self.index.search(X, self.n_neighbors)


class ScipyNeighbors(Adapter):
    def fit(self, X):
        from scipy.spatial import KDTree

        self.tree = KDTree(X)
        return self

    def kneighbors(self, X):
        return self.tree.query(X, self.n_neighbors, workers=self.n_jobs)


class PykdtreeNeighbors(Adapter):
    def fit(self, X):
        from pykdtree.kdtree import KDTree

        self.tree = KDTree(X)
        return self

    def kneighbors(self, X):
        return self.tree.query(X, self.n_neighbors)


class FaissKMeans(Adapter):
    def fit(self, X):
        import faiss

        # Left alone, faiss would cluster a sample.
        model = faiss.Kmeans(
            X.shape[1], self.n_clusters, niter=self.max_iter, max_points_per_centroid=len(X)
        )
        model.train(X, init_centroids=self.init)
        self.cluster_centers_, self.n_iter_ = model.centroids, len(model.obj)
        return self


class SuperKMeans(Adapter):
    """It takes no starting centres, so it starts from random rows of its own choice."""

    def fit(self, X):
        import superkmeans

        model = superkmeans.SuperKMeans(
            self.n_clusters,
            X.shape[1],
            hierarchical=False,
            iters=self.max_iter,
            sampling_fraction=1.0,
            max_points_per_cluster=len(X),
            early_termination=False,
            n_threads=self.n_jobs,
        )
        self.cluster_centers_, self.n_iter_ = model.train(X), len(model.iteration_stats)
        return self


class YdfTree(Adapter):
    def learner(self, ydf, **common):
        # ydf counts the root as a level, and would hold rows back for pruning.
        return ydf.CartLearner(
            max_depth=self.max_depth + 1, validation_ratio=0.0, sorting_strategy="PRESORT", **common
        )

    def fit(self, X, y):
        import ydf

        ydf.verbose(0)
        learner = self.learner(ydf, label="y", min_examples=1, num_threads=self.n_jobs)
        self.model = learner.train({"X": X, "y": y})
        self.classes = np.array(self.model.label_classes(), np.int64)
        return self

    def predict(self, X):
        scores = self.model.predict({"X": X}, num_threads=self.n_jobs)
        return self.classes[(scores > 0.5).astype(int) if scores.ndim == 1 else scores.argmax(1)]


class YdfForest(YdfTree):
    def learner(self, ydf, **common):
        return ydf.RandomForestLearner(
            num_trees=self.n_estimators, max_depth=-1, compute_oob_performances=False, **common
        )


def lightgbm_boosting(max_iter, max_leaf_nodes, n_jobs, **_):
    from lightgbm import LGBMClassifier

    return LGBMClassifier(
        n_estimators=max_iter, num_leaves=max_leaf_nodes, n_jobs=n_jobs, verbose=-1
    )


def shap_function(model):
    """From rows to their SHAP values and base values. The imports here must not be timed."""
    library = type(model).__module__.partition(".")[0]
    if library == "lightgbm":

        def contributions(X):
            found = model.predict(X, pred_contrib=True)
            return found[:, :-1], found[:, -1]

        return contributions
    if library == "brisklearn":
        from brisklearn.inspection import shap_values
    else:
        from shap import TreeExplainer

        def shap_values(model, X, n_jobs):
            return TreeExplainer(model)(X, check_additivity=False)

    def explain(X):
        found = shap_values(model, X, n_jobs=getattr(model, "n_jobs", None))
        return found.values, found.base_values

    return explain


def xgboost_boosting(max_iter, max_leaf_nodes, n_jobs, **_):
    from xgboost import XGBClassifier

    return XGBClassifier(
        n_estimators=max_iter,
        max_leaves=max_leaf_nodes,
        max_depth=0,
        grow_policy="lossguide",
        learning_rate=0.1,
        tree_method="hist",
        n_jobs=n_jobs,
    )


class TorchNetwork(Adapter):
    def fit(self, X, y):
        import torch

        torch.manual_seed(self.random_state)
        torch.set_num_threads(self.n_jobs)
        layers = []
        for n_in, n_out in pairwise((X.shape[1], *self.hidden_layer_sizes, int(y.max()) + 1)):
            layers += [torch.nn.Linear(n_in, n_out), torch.nn.ReLU()]
        self.network = torch.nn.Sequential(*layers[:-1])
        optimiser = torch.optim.SGD(
            self.network.parameters(), self.learning_rate_init, self.momentum, fused=True
        )
        X, y = torch.from_numpy(X), torch.from_numpy(y)
        for _ in range(self.max_iter):
            for rows in torch.randperm(len(X)).split(self.batch_size):
                optimiser.zero_grad()
                torch.nn.functional.cross_entropy(self.network(X[rows]), y[rows]).backward()
                optimiser.step()
        return self

    def predict(self, X):
        import torch

        with torch.no_grad():
            return self.network(torch.from_numpy(X)).argmax(1).numpy()


class SkglmLasso(Adapter):
    @classmethod
    def warm_up(cls):
        """It compiles on first use."""
        X = np.random.default_rng(0).normal(size=(50, 200))
        cls(alpha=0.01).fit(X, X[:, :20].sum(axis=1))

    def fit(self, X, y):
        from skglm import Lasso

        return Lasso(self.alpha).fit(X, y)


class GridDBSCAN(Adapter):
    def fit(self, X):
        import dbscan

        self.labels_, _ = dbscan.DBSCAN(X, self.eps, self.min_samples)
        return self


def plain_hdbscan(min_samples, n_jobs, **settings):
    from hdbscan import HDBSCAN

    # Neither this one nor the next counts the row itself.
    return HDBSCAN(min_samples=min_samples - 1, core_dist_n_jobs=n_jobs, **settings)


class FastHDBSCAN(Adapter):
    @classmethod
    def warm_up(cls):
        """It compiles on first use."""
        cls(min_cluster_size=5, min_samples=5).fit(np.random.default_rng(0).random((300, 10)))

    def fit(self, X):
        from fast_hdbscan import HDBSCAN

        model = HDBSCAN(min_cluster_size=self.min_cluster_size, min_samples=self.min_samples - 1)
        self.labels_ = model.fit(X).labels_
        return self


class FastclusterWard(Adapter):
    def fit(self, X):
        import fastcluster
        from scipy.cluster.hierarchy import fcluster

        merges = fastcluster.linkage_vector(X, "ward")
        self.labels_ = fcluster(merges, self.n_clusters, "maxclust") - 1
        return self


# By contestant, then by the name of the class in scikit-learn.
ADAPTERS = {
    "faiss": {"NearestNeighbors": FaissNeighbors, "KMeans": FaissKMeans},
    "scipy": {"NearestNeighbors": ScipyNeighbors},
    "pykdtree": {"NearestNeighbors": PykdtreeNeighbors},
    "superkmeans": {"KMeans": SuperKMeans},
    "ydf": {"DecisionTreeClassifier": YdfTree, "RandomForestClassifier": YdfForest},
    "lightgbm": {"HistGradientBoostingClassifier": lightgbm_boosting},
    "xgboost": {"HistGradientBoostingClassifier": xgboost_boosting},
    "torch": {"MLPClassifier": TorchNetwork},
    "skglm": {"Lasso": SkglmLasso},
    "dbscan": {"DBSCAN": GridDBSCAN},
    "hdbscan": {"HDBSCAN": plain_hdbscan},
    "fast_hdbscan": {"HDBSCAN": FastHDBSCAN},
    "fastcluster": {"AgglomerativeClustering": FastclusterWard},
}
