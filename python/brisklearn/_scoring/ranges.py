"""What is known of a metric by its name, be it ours or scikit-learn's."""

import math
from typing import Any

_SHARES = {
    *("accuracy_score", "balanced_accuracy_score", "top_k_accuracy_score", "jaccard_score"),
    *("precision_score", "recall_score", "specificity_score", "f1_score", "fbeta_score"),
    *("roc_auc_score", "average_precision_score", "interpolated_pr_auc_score"),
    *("zero_one_loss", "hamming_loss"),
}
_CORRELATIONS = {"matthews_corrcoef", "cohen_kappa_score", "adjusted_rand_score"}
_OTHERS_OF_QUANTITIES = {
    *("r2_score", "explained_variance_score", "mean_pinball_loss", "interval_coverage"),
    *("d2_absolute_error_score", "d2_pinball_score", "d2_tweedie_score"),
}
_ANYTHING = (-math.inf, math.inf)


def metric_name(metric: Any) -> str:
    """The name of a library's metric; empty for a user's own, which may mean anything."""
    module = getattr(metric, "__module__", None) or ""
    is_known = module.startswith(("brisklearn.metrics", "sklearn.metrics"))
    return str(getattr(metric, "__name__", "")) if is_known else ""


def is_loss(metric: Any) -> bool:
    return metric_name(metric).endswith(("_error", "_loss", "_deviance"))


def is_of_quantities(metric: Any) -> bool:
    """Whether a library's metric takes ``y_true`` for numbers, even if they are all whole."""
    name = metric_name(metric)
    is_error = name.endswith(("_error", "_deviance")) and name != "coverage_error"
    return is_error or name in _OTHERS_OF_QUANTITIES


def lower_is_better(scorer: Any) -> bool:
    """Whether a scorer gives a loss as it is."""
    return is_loss(getattr(scorer, "_score_func", None)) and scorer._sign > 0


def metric_range(metric: Any, options: dict[str, Any]) -> tuple[float, float]:
    """The least and the greatest value of ``metric(y_true, y_pred, **options)``."""
    name = metric_name(metric)
    if options.get("normalize") is False:
        return (0, math.inf) if name else _ANYTHING
    if name in _CORRELATIONS or options.get("adjusted"):
        return (-1, 1) if name else _ANYTHING
    if name in _SHARES:
        return 0, 1
    if name.startswith(("r2_", "d2_", "explained_variance")):
        return -math.inf, 1
    return (0, math.inf) if is_loss(metric) or name == "mutual_info_score" else _ANYTHING
