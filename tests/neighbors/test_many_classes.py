"""Predicting labels costs nothing in rows times classes."""

import numpy as np
import pytest

from allocations import traced_memory
from brisklearn.neighbors import KNeighborsClassifier, KNeighborsClassifierCV
from brisklearn.semi_supervised import LabelSpreading

X = np.random.default_rng(0).uniform(0, 500, (1500, 1))
Y = np.random.default_rng(1).permutation(500)[X[:, 0].astype(int)]


@pytest.mark.parametrize("weights", ["uniform", "distance"])
@pytest.mark.parametrize("k", [1, 4, 9])
def test_the_label_is_the_first_most_probable_class(weights, k):
    model = KNeighborsClassifier(k, weights=weights).fit(X, Y)
    expected = model.classes_[model.predict_proba(None).argmax(axis=1)]
    np.testing.assert_array_equal(model.predict(None), expected)
    search = KNeighborsClassifierCV(k, weights=weights).fit(X, Y)
    assert search.best_score_ == np.mean(expected == Y)


@pytest.mark.parametrize(
    ("model", "most_bytes"),
    [(KNeighborsClassifier(), 15e6), (LabelSpreading(alpha=0.1), 80e6)],
    ids=["neighbours", "spreading"],
)
def test_memory_stays_far_below_a_table_of_rows_by_classes(model, most_bytes):
    model.fit(X, Y)
    queries = np.linspace(0, 500, 60_000)[:, None]  # The table would take 230 MB.
    with traced_memory() as memory:
        labels = model.predict(queries)
    assert memory.peak < most_bytes
    np.testing.assert_array_equal(labels[::97], model.predict(queries[::97]))
