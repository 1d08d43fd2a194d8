"""On real text, an intercept that learns at the full rate costs no accuracy."""

import csv

import numpy as np
import pandas as pd
import pytest
from sklearn import linear_model as peer
from sklearn.feature_extraction.text import TfidfVectorizer

from brisklearn.linear_model import SGDClassifier
from reference_data import reference_file

pytestmark = pytest.mark.reference


def spam():
    path = reference_file("sms-spam.tsv.gz")
    table = pd.read_csv(path, sep="\t", header=None, quoting=csv.QUOTE_NONE)[[1, 0]]
    return table[:3500], table[3500:]


def banking():
    return [pd.read_csv(reference_file(f"banking77-{part}.csv.gz")) for part in ("train", "test")]


@pytest.mark.parametrize("alpha", [1e-4, 1e-5])
@pytest.mark.parametrize("read", [spam, banking])
def test_text_is_classified_as_well_as_by_scikit_learn(read, alpha):
    (texts, y), (later_texts, later_y) = (part.to_numpy().T for part in read())
    vectorizer = TfidfVectorizer()
    X, later = vectorizer.fit_transform(texts), vectorizer.transform(later_texts)

    def accuracy(kind):
        models = [kind(alpha=alpha, random_state=seed).fit(X, y) for seed in range(3)]
        return np.mean([model.score(later, later_y) for model in models])

    assert accuracy(SGDClassifier) > accuracy(peer.SGDClassifier) - 0.005
