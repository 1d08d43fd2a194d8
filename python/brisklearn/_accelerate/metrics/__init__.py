from brisklearn._accelerate.coverage import Target, functions

_CLASSIFICATION, _RANKING = "sklearn.metrics._classification", "sklearn.metrics._ranking"

# Those not listed, such as balanced_accuracy_score and det_curve, do their work in one that is.
TARGETS: tuple[Target, ...] = (
    *functions(
        _CLASSIFICATION,
        """accuracy_score hamming_loss confusion_matrix multilabel_confusion_matrix
        matthews_corrcoef precision_recall_fscore_support precision_score recall_score f1_score
        fbeta_score jaccard_score classification_report""",
        by="metrics.labels",
    ),
    *functions(_CLASSIFICATION, "log_loss brier_score_loss", by="metrics.probabilities"),
    *functions(_RANKING, "top_k_accuracy_score", by="metrics.probabilities"),
    *functions(
        _RANKING,
        """confusion_matrix_at_thresholds roc_curve precision_recall_curve roc_auc_score
        average_precision_score""",
        by="metrics.ranking",
    ),
    *functions(
        "sklearn.metrics._regression",
        """mean_squared_error root_mean_squared_error mean_absolute_error r2_score
        mean_absolute_percentage_error explained_variance_score""",
        by="metrics.regression",
    ),
)
