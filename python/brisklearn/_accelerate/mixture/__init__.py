from brisklearn._accelerate.coverage import Target, methods

TARGETS: tuple[Target, ...] = (
    *methods(
        "sklearn.mixture._gaussian_mixture",
        "GaussianMixture",
        "fit_predict:fit predict predict_proba score_samples",
        by="mixture.gaussian",
    ),
)
