from brisklearn._accelerate.coverage import Target, methods

_MINI_BATCH = "sklearn.cluster._kmeans", "MiniBatchKMeans"

TARGETS: tuple[Target, ...] = (
    *methods(
        "sklearn.cluster._agglomerative",
        "AgglomerativeClustering",
        "fit",
        by="linkage.agglomerative",
    ),
    *methods(*_MINI_BATCH, "fit partial_fit", by="linkage.mini_batch"),
    *methods(*_MINI_BATCH, "predict score _transform:transform", by="distances.kmeans"),
)
