"""Writes the files that every later version must load: cd tests; python -m storage.make_fixtures

Each case gets NAME.brisk, NAME.pickle, and NAME.npz with its input and outputs.
A fixture that exists is never written again.
"""

import pickle
import warnings
from pathlib import Path

import numpy as np
from scipy import sparse

from brisklearn import save
from brisklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from brisklearn.exceptions import ConvergenceWarning
from brisklearn.linear_model import Perceptron
from brisklearn.neural_network import MLPClassifier, transfer_network
from contract.case import Case
from contract.discovery import CASES
from storage.table_cases import TABLE_CASES
from storage.values import VALUES

FIXTURES = Path(__file__).parent / "fixtures"
CURRENT = FIXTURES / "v2"


def many_classes():
    """Enough for a tree to keep only each leaf's own."""
    rows = np.arange(90)
    return np.column_stack([rows * 7 % 31, rows % 4]).astype(float), rows % 30


def stored_cases():
    """The contract's cases, and models with records that none of those holds."""
    source = Case(MLPClassifier(5, max_iter=5, early_stopping=True, n_iter_no_change=1))
    trained = source.fresh().fit(*source.arguments())
    return [
        *CASES,
        *TABLE_CASES,
        Case(RandomForestClassifier(3, warm_start=True), "many-classes", data=many_classes),
        Case(RandomForestRegressor(16, max_depth=2), "intervals"),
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


def write_fixture(case, folder):
    X, *rest = case.arguments()
    fitted = case.fresh().fit(X, *rest)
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
