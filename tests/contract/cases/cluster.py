from brisklearn.cluster import KMeans
from contract.case import Case

RANDOM_START = {
    f"check_sample_weight_equivalence_on_{kind}_data": (
        "The check reorders the rows, which changes the random start and the clusters' numbers."
    )
    for kind in ("dense", "sparse")
}

CASES = [Case(KMeans(n_clusters=3), expected_failures=RANDOM_START)]
