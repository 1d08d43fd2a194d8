"""An estimator's record of its columns, and matching later input to it."""

from typing import Any

import numpy as np

from brisklearn._input.frames import Frame, read_frame
from brisklearn._input.layout import learn_layout, like_fitted
from brisklearn._input.numbers import check_matrix
from brisklearn._input.records import as_records, fields_of
from brisklearn._runtime.errors import listing, warn
from brisklearn._runtime.fitted import check_fitted, forget
from brisklearn._runtime.memory import require_memory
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
    labels = frame.labels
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
    record_layout(estimator, X if len(shape) > 1 else None)


def record_layout(estimator: Any, X: Data) -> None:
    """For an estimator that hands ``X`` on, and so must make a DataFrame of any records."""
    forget(estimator, "_layout")
    if (frame := read_frame(X)) is not None and (layout := learn_layout(frame)):
        estimator._layout = layout


def match_columns(estimator: Estimator, X: Data, *, expects_names: bool = True) -> Output:
    """``X`` with its columns in the order of ``fit``, if both told their names or numbers.

    With ``expects_names``, an ``X`` that lacks the names of ``fit`` gets a warning. The trees of an
    ensemble give none, since in scikit-learn they are meant for arrays.

    Records become a ``Frame`` for our doors or, after ``record_layout``, what any member can read.
    """
    found = matched(estimator, X, expects_names)
    if type(found) is not Frame or type(X) is Frame:
        return (as_records(X) or X) if type(found) is dict else found
    if not found.is_records:
        return X if found.is_whole else found.to_native()
    if (layout := vars(estimator).get("_layout")) is None:
        return found
    native = like_fitted(found, layout)
    return found.to_records() if native is None else native


def fitted_labels(estimator: Estimator) -> list[Any] | None:
    state = vars(estimator)
    labels = state.get("feature_names_in_", state.get("_column_numbers"))
    return None if labels is None else list(labels.tolist())


def read_records(estimator: Estimator, X: Data, labels: list[Any] | None) -> Frame | None:
    """These fields of a dict or a list of dicts; None for any other ``X``."""
    if (records := as_records(X)) is None:
        return None
    if labels is None:
        raise ValueError(
            f"X holds records, but {type(estimator).__name__} was fitted without column names, so "
            "their keys cannot be matched. Fit it on a DataFrame, or pass each row as a list of "
            "values in the order of fit."
        )
    return Frame(labels, len(records), fields_of(records, labels) if labels else [], None, True)


def matched(estimator: Estimator, X: Data, expects_names: bool = True) -> Output:
    """``match_columns`` for our own doors: a table with labels may come back as a ``Frame``."""
    state = vars(estimator)
    if type(X) is np.ndarray and "feature_names_in_" not in state and X.dtype.names is None:
        return X
    fitted = fitted_labels(estimator)
    if "n_features_in_" in state and (frame := read_records(estimator, X, fitted)):
        return frame
    if fitted is None:
        return X
    is_named = "feature_names_in_" in state
    expects_names = is_named and expects_names and "_takes_arrays" not in state
    if (frame := read_frame(X)) is None:
        if expects_names and isinstance(X, (str, bytes)):
            raise ValueError(
                f"X is a string that starts with {X[:30]!r}. If it is JSON, pass json.loads(X)."
            )
        is_empty = isinstance(X, (list, tuple)) and not X
        if expects_names and not is_empty:
            _warn_of_no_names(estimator)
        return X
    if (given := frame.labels) == fitted:
        return frame
    labels, expected = _as_names(given), _as_names(fitted)
    if labels == expected:
        return frame
    if set(labels) != set(expected) and _go_by_position(given, fitted):
        if expects_names:
            _warn_of_no_names(estimator)
        elif not is_named and _are_numbers(given) and len(given) == len(fitted):
            warn(
                DataWarning,
                f"The columns of X are numbered {listing(given, 3)}, and those of fit "
                f"{listing(fitted, 3)}. They were matched by position.",
            )
        return frame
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
    return frame.take([position[label] for label in expected])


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
    X = matched(model, X, expects_names)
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
    require_memory(64.0 * count, f"Naming {count:,} features", "Use fewer features.")
    return np.array([f"{prefix}{index}" for index in range(count)], dtype=object)
