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
}
