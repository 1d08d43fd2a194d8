"""The directions in which handwritten digits vary most, and digits rebuilt from a few of them."""

import matplotlib.pyplot as plt
import numpy as np

from brisklearn import plot
from brisklearn.datasets import load_digits
from brisklearn.decomposition import PCA
from brisklearn.linear_model import LogisticRegression
from brisklearn.model_selection import cross_val_score
from brisklearn.pipeline import make_pipeline

X, y = load_digits(return_X_y=True)
model = PCA().fit(X)
figure, axes = plt.subplots(2, 2, figsize=(12, 8), layout="constrained")
(components, variance), (rebuilt, plane) = axes

shares = [f"{share:.1%}" for share in model.explained_variance_ratio_[:15]]
plot.images(model.components_[:15], titles=shares, n_columns=5, ax=components)
components.set_title("Eigen-digits, and their shares of the variance")
plot.explained_variance(model, share=0.9, ax=variance)
plot.scatter(model.transform(X)[:, :2], y, ax=plane)
plane.set(xlabel="First component", ylabel="Second component")

samples = X[np.unique(y, return_index=True)[1][2:]]
rows = [samples]
for count in (20, 8, 2):
    pipeline = make_pipeline(PCA(count), LogisticRegression(C=0.01))
    print(f"{count} components: accuracy {cross_val_score(pipeline, X, y).mean():.3f}")
    reduced = PCA(count).fit(X)
    rows.append(reduced.inverse_transform(reduced.transform(samples)).clip(0, X.max()))
plot.images(np.vstack(rows), n_columns=len(samples), ax=rebuilt)
rebuilt.set_title("Digits, and the same from 20, 8 and 2 components")

figure.savefig("eigen_digits.png", dpi=100)
