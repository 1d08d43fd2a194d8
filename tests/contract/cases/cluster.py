from brisklearn.cluster import KMeans
from contract.case import Case

RANDOM_START = {
    "check_sample_weight_equivalence_on_dense_data": (
        "The check reorders the rows, which changes the random start and the clusters' numbers."
    )
}

CASES = [Case(KMeans(n_clusters=3), expected_failures=RANDOM_START)]
