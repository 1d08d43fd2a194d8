"""The silhouette. ``silhouette_score`` draws its sample, and then calls this."""

from typing import Any

from sklearn.metrics.cluster._unsupervised import check_number_of_labels
from sklearn.preprocessing import LabelEncoder
from sklearn.utils import check_X_y

from brisklearn._accelerate.distances.checks import dense_shape, measurable_rows, metric_for
from brisklearn._accelerate.distances.pairwise import matrix_keeps_float32
from brisklearn._accelerate.fallback import require_gain
from brisklearn._numeric.silhouette import silhouettes
from brisklearn._runtime.threads import thread_count

# scikit-learn gets these two from a matrix product, which is the faster on wider tables.
_MOST_COLUMNS = {"euclidean": 100, "cosine": 100}


def silhouette_samples(X: Any, labels: Any, *, metric: Any = "euclidean", **kwds: Any) -> Any:
    n_jobs = kwds.pop("n_jobs", None)
    threads = thread_count(n_jobs)
    measure, n_columns = metric_for(metric, kwds), dense_shape(X)[1]
    require_gain(
        n_columns <= _MOST_COLUMNS.get(measure.name, n_columns), "too many columns to gain"
    )
    X, labels = check_X_y(X, labels)
    codes = LabelEncoder().fit_transform(labels)
    check_number_of_labels(codes.max() + 1, len(codes))
    rows = measurable_rows(X, measure, threads)
    values = silhouettes(rows, codes, measure, threads)
    return values.astype(rows.dtype) if matrix_keeps_float32(metric, n_jobs) else values
