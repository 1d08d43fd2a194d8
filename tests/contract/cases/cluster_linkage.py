from brisklearn.cluster import AgglomerativeClustering, MiniBatchKMeans
from contract.case import Case
from contract.cases.cluster import NOT_SQUARE, RANDOM_START

CASES = [
    Case(AgglomerativeClustering()),
    Case(AgglomerativeClustering(3, linkage="single", compute_distances=True), "single"),
    Case(AgglomerativeClustering(3, linkage="average"), "average", threaded_shape=(900, 4)),
    Case(
        AgglomerativeClustering(3, linkage="complete", metric="precomputed"),
        "precomputed",
        threaded_shape=(900, 4),
        expected_failures=NOT_SQUARE,
    ),
    Case(MiniBatchKMeans(n_clusters=3), expected_failures=RANDOM_START),
]
