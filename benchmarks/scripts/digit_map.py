"""Explores MNIST's digits without their labels: a map, its clusters, a mixture and the oddest."""

import sys

import pandas as pd
from sklearn.cluster import HDBSCAN
from sklearn.decomposition import PCA
from sklearn.ensemble import IsolationForest
from sklearn.manifold import TSNE, trustworthiness
from sklearn.metrics import adjusted_rand_score
from sklearn.mixture import GaussianMixture

digits = pd.read_csv(f"{sys.argv[1]}/mnist-5k.csv.gz", header=None)
digits = digits.sample(3000, random_state=0).to_numpy()
images, labels = digits[:, :-1] / 255, digits[:, -1]
X = PCA(30, random_state=0).fit_transform(images)

points = TSNE(random_state=0).fit_transform(X)
print(f"trustworthiness of the map: {trustworthiness(X, points):.4f}")
islands = HDBSCAN(min_cluster_size=50, copy=True).fit_predict(points)
print(pd.crosstab(islands, labels, rownames=["island"], colnames=["digit"]).to_string())

mixtures = [GaussianMixture(k, random_state=0).fit(X) for k in (5, 10, 15, 20)]
best = min(mixtures, key=lambda mixture: mixture.bic(X))
print(best.n_components, "components have the lowest BIC")
print(f"their agreement with the digits: {adjusted_rand_score(labels, best.predict(X)):.4f}")

normality = IsolationForest(random_state=0).fit(X).score_samples(X)
print("The oddest images are", normality.argsort()[:5])
