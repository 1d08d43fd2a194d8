"""Recognises MNIST's digits by neighbours on principal components, a forest and a network."""

import sys

import pandas as pd
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import accuracy_score, confusion_matrix
from sklearn.model_selection import GridSearchCV, cross_val_score, train_test_split
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import Pipeline

digits = pd.read_csv(f"{sys.argv[1]}/mnist-5k.csv.gz", header=None).to_numpy()
X, y = digits[:, :-1] / 255, digits[:, -1]
X_train, X_test, y_train, y_test = train_test_split(X, y, stratify=y, random_state=0)

neighbours = Pipeline([("pca", PCA(random_state=0)), ("knn", KNeighborsClassifier())])
grid = {"pca__n_components": [20, 40, 80], "knn__n_neighbors": [1, 3, 5]}
search = GridSearchCV(neighbours, grid).fit(X_train, y_train)
print(search.best_params_)
print(f"neighbours accuracy: {search.score(X_test, y_test):.4f}")

for name, model in [
    ("logistic", LogisticRegression(C=0.1, max_iter=500)),
    ("forest", RandomForestClassifier(200, random_state=0)),
    ("network", MLPClassifier(random_state=0)),
]:
    print(f"{name} accuracy: {cross_val_score(model, X_train, y_train).mean():.4f}")

predicted = model.fit(X_train, y_train).predict(X_test)
print(f"test accuracy: {accuracy_score(y_test, predicted):.4f}")
print(confusion_matrix(y_test, predicted))
