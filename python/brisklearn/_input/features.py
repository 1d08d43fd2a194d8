"""An estimator's record of its columns, and matching later input to it."""

from typing import Any

import numpy as np

from brisklearn._input.frames import read_frame
from brisklearn._input.numbers import check_matrix
from brisklearn._runtime.errors import listing, warn
from brisklearn._runtime.fitted import check_fitted, forget
from brisklearn._runtime.types import Array, Data, Estimator, Output
from brisklearn.exceptions import DataWarning


def _are_numbers(labels: list[Any]) -> bool:
    return all(isinstance(label, (int, np.integer)) for label in labels)


def _as_names(labels: list[Any]) -> list[str]:
    names = [str(label) for label in labels]
    if len(set(names)) < len(names):
        twins = [label for label in labels if names.count(str(label)) > 1]
        raise ValueError(f"The columns {listing(twins)} of X have the same name. Rename them.")
    return names


def record_columns(estimator: Any, X: Data, n_columns: int) -> None:
    """Set ``n_features_in_`` and, for a DataFrame with named columns, ``feature_names_in_``."""
    forget(estimator, "feature_names_in_", "_column_numbers", "_takes_arrays")
    estimator.n_features_in_ = n_columns
    if (frame := read_frame(X)) is None:
        return
    labels: list[Any] = frame.columns
    if _are_numbers(labels):
        # pandas' numbered columns are not names, but they still reveal a change of order.
        estimator._column_numbers = np.array(labels, dtype=np.int64)
    else:
        estimator.feature_names_in_ = np.array(_as_names(labels), dtype=object)


def record_any_columns(estimator: Estimator, X: Data) -> None:
    """``record_columns`` for an estimator whose ``X`` may be no table at all."""
    shape: Any = getattr(X, "shape", ())
    if isinstance(X, (list, tuple)) and X and isinstance(X[0], (list, tuple)):
        shape = (len(X), len(X[0]))
    elif not shape and hasattr(X, "__array__"):
        shape = np.asarray(X).shape
    if len(shape) > 1:
        record_columns(estimator, X, shape[1])
    else:
        forget(estimator, "n_features_in_", "feature_names_in_", "_column_numbers")


def match_columns(estimator: Estimator, X: Data, *, expects_names: bool = True) -> Output:
    """``X`` with its columns in the order of ``fit``, if both told their names or numbers.

    With ``expects_names``, an ``X`` that lacks the names of ``fit`` gets a warning. The trees of an
    ensemble give none, since in scikit-learn they are meant for arrays.
    """
    state = vars(estimator)
    is_named = "feature_names_in_" in state
    if not (is_named or "_column_numbers" in state):
        return X
    frame = read_frame(X)
    expects_names = is_named and expects_names and "_takes_arrays" not in state
    if frame is None:
        if expects_names:
            _warn_of_no_names(estimator)
        return X
    given: list[Any] = frame.columns
    fitted = state["feature_names_in_" if is_named else "_column_numbers"].tolist()
    if given == fitted:
        return X
    labels, expected = _as_names(given), _as_names(fitted)
    if labels == expected:
        return X
    if set(labels) != set(expected) and _go_by_position(given, fitted):
        if expects_names:
            _warn_of_no_names(estimator)
        elif not is_named and _are_numbers(given) and len(given) == len(fitted):
            warn(
                DataWarning,
                f"The columns of X are numbered {listing(given, 3)}, and those of fit "
                f"{listing(fitted, 3)}. They were matched by position.",
            )
        return X
    position = {label: index for index, label in enumerate(labels)}
    known = set(expected)
    faults = []
    if missing := [label for label in expected if label not in position]:
        faults.append(f"it lacks {listing(missing)}")
    if unseen := [label for label in labels if label not in known]:
        faults.append(f"fit did not see {listing(unseen)}")
    if faults:
        raise ValueError(
            f"The columns of X differ from those that {type(estimator).__name__} was fitted on: "
            f"{'; '.join(faults)}. Pass the same columns, in any order."
        )
    return frame[:, [position[label] for label in expected]].to_native()


def _go_by_position(given: list[Any], fitted: list[Any]) -> bool:
    """Whether labels that differ say nothing against the columns being in the same order."""
    if _are_numbers(given) and _are_numbers(fitted):
        # pandas counts from 0 for a table without labels, and from 1 once y is taken out.
        is_counted = list(range(len(given))) in (given, fitted)
        return is_counted and given == sorted(given) and fitted == sorted(fitted)
    is_either_numbered = _are_numbers(given) or _are_numbers(fitted)
    return is_either_numbered and set(map(str, given)).isdisjoint(map(str, fitted))


def _warn_of_no_names(estimator: Estimator) -> None:
    names = listing(vars(estimator)["feature_names_in_"])
    # The first sentence is scikit-learn's, by which programs filter this warning.
    warn(
        DataWarning,
        f"X does not have valid feature names, but {type(estimator).__name__} was fitted with "
        f"feature names. Its columns were taken to be {names}, in that order. Pass a DataFrame to "
        "have them matched by name.",
    )


def check_column_count(estimator: Any, n_columns: int) -> None:
    if n_columns != (fitted := estimator.n_features_in_):
        raise ValueError(
            f"X has {n_columns} features, but {type(estimator).__name__} is expecting "
            f"{fitted} features as input."
        )


def fit_matrix(estimator: Estimator, X: Data, **options: Any) -> Array:
    """The door of ``fit``: ``check_matrix``, and a record of the columns."""
    matrix = check_matrix(X, n_jobs=getattr(estimator, "n_jobs", None), **options)
    record_columns(estimator, X, matrix.shape[1])
    return matrix


def predict_matrix(model: Estimator, X: Data, expects_names: bool = True, **options: Any) -> Array:
    """The door of every method that needs a fitted model."""
    check_fitted(model)
    X = match_columns(model, X, expects_names=expects_names)
    matrix = check_matrix(X, n_jobs=getattr(model, "n_jobs", None), **options)
    check_column_count(model, matrix.shape[1])
    return matrix


def input_names(estimator: Any, input_features: Data = None) -> Array:
    """The names of the input columns: those given, those seen by ``fit``, or x0, x1, ..."""
    check_fitted(estimator)
    seen: Array | None = getattr(estimator, "feature_names_in_", None)
    count = estimator.n_features_in_
    if input_features is None:
        return numbered_names("x", count) if seen is None else seen.copy()
    given = np.array(input_features, dtype=object)
    if seen is not None and not np.array_equal(given, seen):
        raise ValueError(f"input_features is not equal to feature_names_in_: {listing(seen)}.")
    if len(given) != count:
        raise ValueError(
            f"input_features should have length equal to the number of features ({count}), "
            f"got {len(given)}."
        )
    return given


def numbered_names(prefix: str, count: int) -> Array:
    return np.array([f"{prefix}{index}" for index in range(count)], dtype=object)
