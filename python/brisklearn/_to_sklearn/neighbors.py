"""Neighbour models. Of equally near rows, scikit-learn may choose others than the first."""

import warnings
from typing import Any

import numpy as np
from scipy.sparse import csr_matrix, issparse
from sklearn import neighbors as theirs

from brisklearn import neighbors as ours
from brisklearn._runtime.errors import warn
from brisklearn._to_sklearn.conversion import counterpart, refuse
from brisklearn.exceptions import DataWarning

_ROWS_TRIED = 200
# scikit-learn adds this to each mean reach, and may change a score by this share with it.
_ADDED_TO_REACH, _LARGEST_CHANGE = 1e-10, 1e-4


def _refitted(model: Any, kind: Any, y: Any = None, **parameters: Any) -> Any:
    metric, algorithm = model.effective_metric_, model.algorithm
    p = model.effective_metric_params_.get("p", 2)
    if metric not in theirs.VALID_METRICS.get(algorithm, ()) or p < 1:
        algorithm = "auto"
    # For cosine, the rows are stored at length one and with two more columns.
    rows = model._rows[:, : model.n_features_in_].copy()
    if issparse(rows):
        if metric not in theirs.VALID_METRICS_SPARSE["brute"]:
            refuse(model, f"it takes no sparse rows with metric={metric!r}. Fit on dense rows")
        # This constructor narrows the indices to the 32 bits that scikit-learn needs.
        rows, algorithm = csr_matrix((rows.data, rows.indices, rows.indptr), rows.shape), "brute"
        if metric == "precomputed":
            theirs.sort_graph_by_row_values(rows, warn_when_not_sorted=False)
    parameters |= {"metric": metric, "p": p, "metric_params": None, "algorithm": algorithm}
    twin = counterpart(model, kind, **parameters)
    columns = {name: value for name, value in vars(twin).items() if name.endswith("_in_")}
    with warnings.catch_warnings():
        # These are about outlier factors, which ours then replace.
        warnings.filterwarnings("ignore", "Duplicate values|n_neighbors .* is greater")
        twin.fit(rows, y)
    if getattr(twin, "novelty", True):
        _warn_of_ties(twin)
    vars(twin).update(columns)
    return twin


def _warn_of_ties(twin: Any) -> None:
    rows = twin._fit_X
    is_graph = issparse(rows) and twin.metric == "precomputed"
    n_candidates = np.diff(rows.indptr).min() if is_graph else rows.shape[0]
    # Each row also finds itself.
    if twin.n_neighbors is None or n_candidates < (wanted := twin.n_neighbors + 2):
        return
    distances, _ = twin.kneighbors(rows[:: -(-rows.shape[0] // _ROWS_TRIED)], wanted)
    if (is_tied := np.isclose(distances[:, -2], distances[:, -1], rtol=1e-12, atol=0)).any():
        warn(
            DataWarning,
            f"For {is_tied.sum()} of {len(is_tied)} training rows tried, several rows tie for the "
            f"last of the {twin.n_neighbors} neighbours. scikit-learn may pick another of them, "
            "and so answer differently for such rows.",
        )


def _classifier(model: Any) -> Any:
    settings = {name: model._setting(name) for name in ("n_neighbors", "weights")}
    twin = _refitted(model, theirs.KNeighborsClassifier, model._codes, **settings)
    classes = model.classes_
    twin.classes_ = list(map(np.copy, classes)) if twin.outputs_2d_ else classes.copy()
    return twin


def _outlier_factor(model: Any) -> Any:
    if model.novelty and model._reaches.min() * _LARGEST_CHANGE < _ADDED_TO_REACH:
        refuse(
            model,
            f"it adds {_ADDED_TO_REACH} to distances, which here are as small as "
            f"{model._reaches.min():.2g}. Scale the features up",
        )
    twin = _refitted(model, theirs.LocalOutlierFactor)
    # Its last column is all that is read, and ours is not 0 among duplicates.
    twin._distances_fit_X_[:, -1] = model._radii
    twin._lrd = 1 / (model._reaches + _ADDED_TO_REACH)
    twin.negative_outlier_factor_ = model.negative_outlier_factor_.copy()
    twin.offset_ = model.offset_
    return twin


CONVERTERS = {
    ours.LocalOutlierFactor: _outlier_factor,
    ours.NearestNeighbors: lambda model: _refitted(model, theirs.NearestNeighbors),
    ours.KNeighborsClassifier: _classifier,
    ours.KNeighborsClassifierCV: _classifier,
    ours.KNeighborsRegressor: lambda model: _refitted(
        model, theirs.KNeighborsRegressor, model._targets.copy()
    ),
}
