"""Writes the files that every later version must load: cd tests; python -m storage.make_fixtures

Each case gets NAME.brisk, NAME.pickle, and NAME.npz with its input and outputs.
A fixture that exists is never written again. Release 0.1 wrote fixtures/v1, and 0.2 fixtures/v2.
"""

import pickle
import warnings
from pathlib import Path

import numpy as np
from scipy import sparse

from brisklearn import save
from brisklearn.compose import ColumnTransformer, make_column_selector
from brisklearn.ensemble import (
    HistGradientBoostingRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from brisklearn.exceptions import ConvergenceWarning
from brisklearn.linear_model import Perceptron
from brisklearn.model_selection import ConformalRegressor
from brisklearn.neighbors import KNeighborsRegressor
from brisklearn.neural_network import MLPClassifier, transfer_network
from brisklearn.preprocessing import TableEncoder
from brisklearn.svm import SVR
from brisklearn.tree import DecisionTreeRegressor
from contract.case import Case
from contract.discovery import CASES
from storage.table_cases import TABLE_CASES, amounts
from storage.values import VALUES

FIXTURES = Path(__file__).parent / "fixtures"
CURRENT = FIXTURES / "v2"

# The contract needs these large, to start threads or to score well. A fixture does not.
SMALLER = {
    "ExtraTreesClassifier": {"n_estimators": 2},
    "ExtraTreesRegressor": {"n_estimators": 2},
    "GradientBoostingClassifier": {"n_estimators": 2},
    "GradientBoostingRegressor": {"n_estimators": 3},
    "HistGradientBoostingClassifier": {"max_iter": 2},
    "HistGradientBoostingRegressor": {"max_iter": 3},
    "IsolationForest": {"n_estimators": 2},
    "MLPClassifier": {"hidden_layer_sizes": (8, 6)},
    "RandomForestClassifier": {"n_estimators": 2},
    "RandomForestClassifier-table": {"max_depth": 2},
    "RandomForestRegressor": {"n_estimators": 2},
    "RandomForestRegressor-table": {"max_depth": 2},
}


def many_classes():
    """Enough for a tree to keep only each leaf's own."""
    rows = np.arange(90)
    return np.column_stack([rows * 7 % 31, rows % 4]).astype(float), rows % 30


def many_categories():
    """More than a booster has bins for, so that it keeps their target means."""
    rows = np.arange(120)
    return np.column_stack([rows % 12, rows * 7 % 31]).astype(float), rows % 12 * 5 % 7 + rows / 99


def sparse_rows():
    X, y = many_classes()
    return sparse.csr_array(X % 3), y % 2


def stored_cases():
    """The contract's cases, and models with records that none of those holds."""
    source = Case(MLPClassifier(5, max_iter=5, early_stopping=True, n_iter_no_change=1))
    trained = source.fresh().fit(*source.arguments())
    booster = HistGradientBoostingRegressor(max_iter=2, max_bins=8, categorical_features=[0])
    selector = make_column_selector("naive|zoned")
    return [
        *CASES,
        *TABLE_CASES,
        Case(RandomForestClassifier(3, warm_start=True), "many-classes", data=many_classes),
        Case(RandomForestRegressor(16, max_depth=2), "intervals"),
        Case(booster, "many-categories", data=many_categories),
        Case(ConformalRegressor(DecisionTreeRegressor(max_depth=2), cv=2), "table", data=amounts),
        Case(ColumnTransformer([("dates", TableEncoder(), selector)]), "selected", data=amounts),
        Case(KNeighborsRegressor(), "sparse", data=sparse_rows),
        Case(SVR(), "sparse", data=sparse_rows),
        Case(Perceptron(average=True), "averaged"),
        Case(transfer_network(trained, freeze=1), "transferred"),
    ]


def flattened(value, name=""):
    """Nested outputs as arrays by name, of kinds that NumPy stores without pickle."""
    if isinstance(value, (dict, tuple)):
        parts = value.items() if isinstance(value, dict) else enumerate(value)
        found = [flattened(part, f"{name}.{key}") for key, part in parts]
        return {key: array for arrays in found for key, array in arrays.items()}
    array = value.toarray() if sparse.issparse(value) else np.asarray(value)
    return {name: array.astype(str) if array.dtype == object else array}


def outputs_of(case, fitted, X):
    return flattened(case.outputs(fitted, X) or case.results(fitted, X), "output")


def fit_small(case):
    return case.fresh(**SMALLER.get(case.name, {})).fit(*case.arguments())


def write_fixture(case, folder):
    X, fitted = case.arguments()[0], fit_small(case)
    pickled = pickle.dumps(fitted, protocol=5)
    # Written under another name until its companions exist, as it marks the fixture as done.
    draft = folder / f"{case.name}.draft"
    save(fitted, draft)
    # Other input, such as an environment, is taken from the case again.
    given = {"X": X} if isinstance(X, np.ndarray) and X.dtype != object else {}
    np.savez_compressed(folder / f"{case.name}.npz", **given, **outputs_of(case, fitted, X))
    (folder / f"{case.name}.pickle").write_bytes(pickled)
    draft.rename(folder / f"{case.name}.brisk")


def write_missing(folder, cases):
    folder.mkdir(parents=True, exist_ok=True)
    if not (folder / "values.brisk").exists():
        save(VALUES, folder / "values.brisk")
    missing = [case for case in cases if not (folder / f"{case.name}.brisk").exists()]
    for case in missing:
        write_fixture(case, folder)
    return [case.name for case in missing]


if __name__ == "__main__":
    warnings.simplefilter("ignore", ConvergenceWarning)
    print("Written:", ", ".join(write_missing(CURRENT, stored_cases())) or "nothing")
