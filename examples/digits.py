"""Handwritten digits: k-NN with k chosen by leave-one-out, and k-means' centres as pictures."""

import numpy as np

from brisklearn import plot
from brisklearn.cluster import KMeans
from brisklearn.datasets import load_digits
from brisklearn.model_selection import train_test_split
from brisklearn.neighbors import KNeighborsClassifierCV

X, y = load_digits(return_X_y=True)
X_train, X_test, y_train, y_test = train_test_split(X, y, stratify=y, random_state=0)

# One neighbour search scores every k from 1 to 30, with both ways of weighting the votes.
model = KNeighborsClassifierCV().fit(X_train, y_train)
print(f"Leave-one-out chose k = {model.n_neighbors_} with {model.weights_} weights.")
print(f"  accuracy on the rows left out in turn: {model.best_score_:.1%}")
print(f"  on {len(y_test)} rows that had no part in the choice: {model.score(X_test, y_test):.1%}")

# k-means never sees the labels; they only name the clusters afterwards.
kmeans = KMeans(20, n_init=10, random_state=0).fit(X)
counts = np.array([np.bincount(y[kmeans.labels_ == c], minlength=10) for c in range(20)])
purity = counts.max(axis=1).sum() / len(y)
print(f"With 20 clusters, {purity:.1%} of the digits are of their cluster's commonest kind.")

order = np.argsort(counts.argmax(axis=1), kind="stable")
titles = [f"{row.argmax()}: {row.max()} of {row.sum()}" for row in counts[order]]
ax = plot.images(kmeans.cluster_centers_[order], titles=titles, n_columns=10, cmap="gray_r")
ax.figure.savefig("digits.png", dpi=120)
