import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist

from brisklearn import neighbors
from brisklearn.cluster import KMeans
from brisklearn.exceptions import DataWarning
from brisklearn.export import to_sklearn
from export.twins import assert_alike, checked_twin

RANDOM = np.random.default_rng(0)
X, QUERIES = (pd.DataFrame(RANDOM.normal(size=(n, 3)), columns=list("abc")) for n in (80, 20))
LABELS = RANDOM.choice(list("xyz"), (80, 2))


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"metric": "infinity", "algorithm": "brute"},
        {"metric": "cosine", "algorithm": "kd_tree"},
        {"metric_params": {"p": 3}, "algorithm": "ball_tree"},
    ],
)
def test_neighbours(options):
    checked_twin(neighbors.NearestNeighbors(**options).fit(X), QUERIES, None)
    checked_twin(neighbors.KNeighborsClassifier(4, **options).fit(X, LABELS[:, 0]), QUERIES)
    regressor = neighbors.KNeighborsRegressor(weights="distance", **options)
    checked_twin(regressor.fit(X, X[["a", "b"]]), QUERIES)


@pytest.mark.filterwarnings("error")
def test_equally_near_rows_get_a_warning():
    to_sklearn(neighbors.KNeighborsClassifier().fit(X, LABELS[:, 0]))
    to_sklearn(neighbors.NearestNeighbors(n_neighbors=None).fit(X))
    # On a line, all but the ends have two nearest rows.
    with pytest.warns(DataWarning, match="8 of 10 training rows"):
        to_sklearn(neighbors.NearestNeighbors(n_neighbors=1).fit(np.arange(10)[:, None]))


def test_several_outputs():
    model = neighbors.KNeighborsClassifier().fit(X, LABELS)
    twin = to_sklearn(model)
    assert_alike(twin.predict(QUERIES), model.predict(QUERIES))
    assert_alike(tuple(twin.predict_proba(QUERIES)), tuple(model.predict_proba(QUERIES)))


def test_precomputed_distances():
    model = neighbors.KNeighborsRegressor(metric="precomputed").fit(cdist(X, X), X["a"])
    checked_twin(model, cdist(QUERIES, X))


def test_the_chosen_neighbours_become_parameters():
    model = neighbors.KNeighborsClassifierCV([3, 7]).fit(X, LABELS[:, 0])
    assert checked_twin(model, QUERIES).get_params().items() >= model.best_params_.items()


def test_kmeans():
    model = KMeans(4, random_state=np.random.default_rng(0)).fit(X)
    twin = checked_twin(model, QUERIES)
    assert twin.score(QUERIES) == pytest.approx(model.score(QUERIES))
    assert_alike(twin.get_feature_names_out(), model.get_feature_names_out())
    assert not np.shares_memory(to_sklearn(model).cluster_centers_, model.cluster_centers_)


def test_kmeans_by_cosine_is_refused():
    with pytest.raises(ValueError, match="cosine"):
        to_sklearn(KMeans(2, metric="cosine").fit(X))
