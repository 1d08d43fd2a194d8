from brisklearn._accelerate.coverage import methods

# LocalOutlierFactor spends its time in the search, which the family "distances" replaces.
TARGETS = tuple(
    methods(
        "sklearn.ensemble._iforest",
        "IsolationForest",
        "fit _compute_score_samples:score_samples",
        by="outliers.isolation",
    )
)
