"""A beginner's first look at a small table. Imports take most of its time."""

import sys

import pandas as pd
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import accuracy_score
from sklearn.model_selection import train_test_split
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

wines = pd.read_csv(f"{sys.argv[1]}/winequality-red.csv.gz", sep=";")
is_good = wines.pop("quality") >= 6
X_train, X_test, y_train, y_test = train_test_split(wines, is_good, random_state=0)
scaler = StandardScaler().fit(X_train)
X_train, X_test = scaler.transform(X_train), scaler.transform(X_test)

for model in [
    LogisticRegression(),
    LinearDiscriminantAnalysis(),
    GaussianNB(),
    KNeighborsClassifier(),
    DecisionTreeClassifier(max_depth=4, random_state=0),
    SVC(),
]:
    predicted = model.fit(X_train, y_train).predict(X_test)
    print(f"{type(model).__name__} accuracy: {accuracy_score(y_test, predicted):.4f}")
