from brisklearn._accelerate.coverage import Target, methods

_SOLVERS = "_fit_full:fit _fit_truncated:fit"

# PCA's transform and inverse_transform are one product each, which BLAS takes as fast as we do.
TARGETS: tuple[Target, ...] = (
    *methods("sklearn.decomposition._pca", "PCA", _SOLVERS, by="pca.fitting"),
    *methods(
        "sklearn.decomposition._truncated_svd",
        "TruncatedSVD",
        "fit_transform:fit transform",
        by="pca.truncated",
    ),
)
