from brisklearn.cluster import DBSCAN, HDBSCAN, KMeans
from contract.case import Case

RANDOM_START = {
    f"check_sample_weight_equivalence_on_{kind}_data": (
        "The check reorders the rows, which changes the random start and the clusters' numbers."
    )
    for kind in ("dense", "sparse")
}

WIDE_RADIUS = {"check_clustering": "The check's blobs are smaller than this case's eps."}
NOT_SQUARE = {"check_clustering": "The check passes rows, and not their distances."}
LABELS_INFINITY = dict.fromkeys(
    ("test_infinity_is_refused", "test_bad_sparse_input_is_refused"),
    "A row with infinity gets the label -2, as in scikit-learn.",
)

CASES = [
    Case(KMeans(n_clusters=3), expected_failures=RANDOM_START),
    Case(DBSCAN()),
    Case(DBSCAN(eps=4.0), "wide", expected_failures=WIDE_RADIUS),
    Case(
        DBSCAN(eps=8.0, metric="precomputed"),
        "precomputed",
        threaded_shape=(900, 4),
        expected_failures=NOT_SQUARE,
    ),
    Case(HDBSCAN(store_centers="both"), expected_failures=LABELS_INFINITY),
]
