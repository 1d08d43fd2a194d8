"""Groups California's districts by k-means, picks k by silhouette, and describes the groups."""

import sys

import pandas as pd
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.impute import SimpleImputer
from sklearn.metrics import silhouette_score
from sklearn.neighbors import NearestNeighbors
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier, export_text

districts = pd.read_csv(f"{sys.argv[1]}/california-housing.csv.gz").select_dtypes("number")
X = make_pipeline(SimpleImputer(strategy="median"), StandardScaler()).fit_transform(districts)

silhouettes = {}
for k in range(2, 11):
    labels = KMeans(k, n_init=10, random_state=0).fit_predict(X)
    silhouettes[k] = silhouette_score(X, labels)
    print(f"silhouette of {k} groups: {silhouettes[k]:.4f}")

segments = KMeans(max(silhouettes, key=silhouettes.get), n_init=10, random_state=0).fit_predict(X)
print(districts.groupby(segments).median().T.to_string())
print(f"variance in two components: {PCA(2).fit(X).explained_variance_ratio_.sum():.4f}")

rules = DecisionTreeClassifier(max_depth=2, random_state=0).fit(districts, segments)
print(export_text(rules, feature_names=list(districts)))

distances, _ = NearestNeighbors(n_neighbors=10).fit(X).kneighbors()
print("The most unusual districts are", distances[:, -1].argsort()[-5:])
