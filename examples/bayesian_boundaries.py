"""Boundaries drawn from the posterior, and the contours of the probability that they average to."""

import matplotlib.pyplot as plt
import numpy as np

from brisklearn import plot
from brisklearn.linear_model import BayesianLinearClassifier

rng = np.random.default_rng(3)
y = np.repeat(["pear", "plum"], 8)
X = rng.normal(0, 0.6, (16, 2)) + np.where(y == "pear", -1.1, 1.1)[:, None]

figure, rows = plt.subplots(2, 2, figsize=(10, 8), layout="constrained")
for (left, right), likelihood in zip(rows, ("hard", "logistic"), strict=True):
    model = BayesianLinearClassifier(likelihood=likelihood, random_state=0).fit(X, y)
    print(f"{likelihood}: 4,000 draws, worth {model.effective_sample_size_:,.0f} independent ones")

    plot.decision_boundary(
        model, X, y, response_method="predict_proba", grid_resolution=100, ax=right
    )
    right.set_title("Their posterior probability")

    plot.scatter(X, y, ax=left)
    for w, b in zip(model.coef_samples_[-60:], model.intercept_samples_[-60:], strict=True):
        nearest = -b * w / (w @ w)
        left.axline(nearest, nearest + np.array([-w[1], w[0]]), color="0.3", alpha=0.25, zorder=1)
    left.set(xlim=right.get_xlim(), ylim=right.get_ylim())
    left.set_title(f"Boundaries under the {likelihood} likelihood")

figure.savefig("bayesian_boundaries.png", dpi=110)
