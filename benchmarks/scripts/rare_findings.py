"""Screens mammograms, of which 2% are positive, with intervals by the bootstrap."""

import sys

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, recall_score, roc_auc_score
from sklearn.model_selection import RepeatedStratifiedKFold, cross_val_predict, cross_val_score
from sklearn.neighbors import KNeighborsClassifier

table = pd.read_csv(f"{sys.argv[1]}/mammography.csv.gz", header=None)
X, y = table.iloc[:, :-1], (table.iloc[:, -1] == "'1'").to_numpy(int)

folds = RepeatedStratifiedKFold(n_splits=5, n_repeats=3, random_state=0)
forest = RandomForestClassifier(min_samples_leaf=3, class_weight="balanced", random_state=0)
for name, model in [
    ("logistic", LogisticRegression(class_weight="balanced")),
    ("neighbours", KNeighborsClassifier(25, weights="distance")),
    ("forest", forest),
]:
    print(f"{name} AUC: {cross_val_score(model, X, y, cv=folds, scoring='roc_auc').mean():.4f}")

risk = cross_val_predict(forest, X, y, method="predict_proba")[:, 1]
generator = np.random.default_rng(0)
samples = []
for _ in range(1000):
    rows = generator.integers(len(y), size=len(y))
    samples.append(
        {
            "AUC": roc_auc_score(y[rows], risk[rows]),
            "average precision": average_precision_score(y[rows], risk[rows]),
            "recall": recall_score(y[rows], risk[rows] > 0.2),
        }
    )
print(pd.DataFrame(samples).quantile([0.025, 0.5, 0.975]).to_string())
