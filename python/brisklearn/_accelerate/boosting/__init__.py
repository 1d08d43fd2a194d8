from brisklearn._accelerate.coverage import Target, methods

_MODULE = "sklearn.ensemble._hist_gradient_boosting.gradient_boosting"
_BOOSTERS = "HistGradientBoostingClassifier HistGradientBoostingRegressor"

TARGETS: tuple[Target, ...] = (
    *methods(_MODULE, _BOOSTERS, "fit", by="boosting.fitting"),
    *methods(_MODULE, _BOOSTERS, "_bin_data:fit", by="boosting.binning"),
    *methods(
        _MODULE,
        _BOOSTERS,
        "_raw_predict:predict _staged_raw_predict:staged_predict",
        by="boosting.predicting",
    ),
)
