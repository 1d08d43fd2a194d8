"""Tunes extra trees on the letter data, on all cores, and compares three other models."""

import sys

import pandas as pd
from sklearn.ensemble import AdaBoostClassifier, ExtraTreesClassifier
from sklearn.metrics import f1_score
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

X = pd.read_csv(f"{sys.argv[1]}/letter-recognition.csv.gz", header=None)
y = X.pop(0)
X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=0.2, shuffle=False)

grid = {"max_features": [2, 4, 8], "min_samples_leaf": [1, 3]}
models = {
    "extra trees": GridSearchCV(ExtraTreesClassifier(random_state=0), grid, n_jobs=-1),
    "AdaBoost": AdaBoostClassifier(
        DecisionTreeClassifier(max_depth=12), n_estimators=100, random_state=0
    ),
    "neighbours": make_pipeline(StandardScaler(), KNeighborsClassifier(3, weights="distance")),
    "network": make_pipeline(StandardScaler(), MLPClassifier((128, 64), random_state=0)),
}
for name, model in models.items():
    predicted = model.fit(X_train, y_train).predict(X_test)
    print(f"{name} F1: {f1_score(y_test, predicted, average='macro'):.4f}")
