from brisklearn._accelerate.coverage import Target, functions, methods

_NEAREST = {
    "_unsupervised": "NearestNeighbors",
    "_classification": "KNeighborsClassifier",
    "_regression": "KNeighborsRegressor",
    "_graph": "KNeighborsTransformer",
    "_lof": "LocalOutlierFactor",
}
_WITHIN = {
    "_unsupervised": "NearestNeighbors",
    "_classification": "RadiusNeighborsClassifier",
    "_regression": "RadiusNeighborsRegressor",
    "_graph": "RadiusNeighborsTransformer",
}


def _of_neighbors(owners: dict[str, str], names: str) -> list[Target]:
    return [
        target
        for module, owner in owners.items()
        for target in methods(f"sklearn.neighbors.{module}", owner, names, by="distances.neighbors")
    ]


TARGETS: tuple[Target, ...] = (
    *dict.fromkeys(
        _of_neighbors(_NEAREST, "_fit:fit kneighbors")
        + _of_neighbors(_WITHIN, "_fit:fit radius_neighbors")
    ),
    *_of_neighbors({"_classification": "KNeighborsClassifier"}, "predict predict_proba"),
    *methods(
        "sklearn.cluster._kmeans",
        "KMeans",
        "fit predict score _transform:transform",
        by="distances.kmeans",
    ),
    *functions(
        "sklearn.metrics.pairwise",
        "pairwise_distances euclidean_distances manhattan_distances cosine_distances "
        "pairwise_distances_argmin pairwise_distances_argmin_min",
        by="distances.pairwise",
    ),
    *functions(
        "sklearn.metrics.cluster._unsupervised", "silhouette_samples", by="distances.silhouette"
    ),
)
