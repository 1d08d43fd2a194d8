"""Routes a bank's customer queries by TF-IDF and linear models, which brisklearn mostly lacks."""

import sys

import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import SGDClassifier
from sklearn.metrics import accuracy_score
from sklearn.model_selection import cross_val_score
from sklearn.naive_bayes import ComplementNB
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

train = pd.read_csv(f"{sys.argv[1]}/banking77-train.csv.gz")
test = pd.read_csv(f"{sys.argv[1]}/banking77-test.csv.gz")

for name, model in [
    ("naive Bayes", ComplementNB()),
    ("SGD", SGDClassifier(random_state=0)),
    ("SVM", LinearSVC(random_state=0)),
]:
    pipeline = make_pipeline(TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True), model)
    scores = cross_val_score(pipeline, train["text"], train["category"])
    print(f"{name} accuracy: {scores.mean():.4f}")

predicted = pipeline.fit(train["text"], train["category"]).predict(test["text"])
print(f"test accuracy: {accuracy_score(test['category'], predicted):.4f}")
