import numpy as np

from brisklearn.impute import KNNImputer
from contract.case import Case


def with_gaps_filled(fitted, X):
    """The contract's tables are complete, and so would reach no search."""
    rows = np.array(fitted.transform(X), np.float64)
    rows.flat[::7] = np.nan
    if (names := getattr(fitted, "feature_names_in_", None)) is None:
        return fitted.transform(rows)
    return fitted.transform([dict(zip(names, row, strict=True)) for row in rows])


CASES = [Case(KNNImputer(weights="distance"), use=with_gaps_filled)]
