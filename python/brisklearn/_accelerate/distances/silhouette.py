"""The silhouette. ``silhouette_score`` draws its sample, and then calls this."""

from typing import Any

from sklearn.metrics.cluster._unsupervised import check_number_of_labels
from sklearn.preprocessing import LabelEncoder
from sklearn.utils import check_X_y

from brisklearn._accelerate.distances.checks import (
    any_shape,
    are_sparse,
    measurable_rows,
    metric_for,
)
from brisklearn._accelerate.distances.pairwise import matrix_keeps_float32
from brisklearn._accelerate.fallback import require_gain
from brisklearn._numeric.silhouette import silhouettes
from brisklearn._runtime.threads import thread_count

# scikit-learn gets these two from a matrix product, which is the faster on wider tables.
_MOST_COLUMNS = {"euclidean": 100, "cosine": 100}
# And on sparse rows with more entries than this each.
_MOST_ENTRIES = {"euclidean": 8, "cosine": 10}


def silhouette_samples(X: Any, labels: Any, *, metric: Any = "euclidean", **kwds: Any) -> Any:
    n_jobs = kwds.pop("n_jobs", None)
    threads = thread_count(n_jobs)
    measure, (n_rows, n_columns) = metric_for(metric, kwds), any_shape(X)
    if are_sparse(X, X, metric):
        most = _MOST_ENTRIES.get(measure.name, n_columns)
        require_gain(X.nnz <= most * n_rows, "a product of sparse matrices is faster")
    else:
        most = _MOST_COLUMNS.get(measure.name, n_columns)
        require_gain(n_columns <= most, "too many columns to gain")
    X, labels = check_X_y(X, labels, accept_sparse="csr")
    codes = LabelEncoder().fit_transform(labels)
    check_number_of_labels(codes.max() + 1, len(codes))
    rows = measurable_rows(X, measure, threads)
    values = silhouettes(rows, codes, measure, threads)
    return values.astype(rows.dtype) if matrix_keeps_float32(metric, n_jobs) else values
