from brisklearn._accelerate.coverage import Target, methods

TARGETS: tuple[Target, ...] = (
    *methods("sklearn.impute._knn", "KNNImputer", "transform", by="donors.imputer"),
)
