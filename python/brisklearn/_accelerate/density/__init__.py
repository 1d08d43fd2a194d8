from brisklearn._accelerate.coverage import Target, methods

TARGETS: tuple[Target, ...] = (
    *methods("sklearn.cluster._dbscan", "DBSCAN", "fit", by="density.dbscan"),
    *methods("sklearn.cluster._hdbscan.hdbscan", "HDBSCAN", "fit", by="density.hdbscan"),
)
