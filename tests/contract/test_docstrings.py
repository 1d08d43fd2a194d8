"""Every parameter and fitted attribute is described, and arrays with their shapes."""

import re

import numpy as np
import pandas as pd
from scipy import sparse

from contract.discovery import for_each_case, takes_table


def described(estimator, title):
    """The entries of a section that have a description, by name."""
    section = re.search(rf"^{title}\n-+\n(.*?)(?=^\w+\n-+\n|\Z)", estimator.__doc__, re.S | re.M)
    entries = re.finditer(r"^(\w+) : \w?[^,\n].*(\n+ +.+)+", section[1] if section else "", re.M)
    return {entry[1]: entry[0] for entry in entries}


@for_each_case()
def test_every_parameter_is_described(case):
    names = case.estimator.get_params(deep=False)
    assert sorted(described(case.estimator, "Parameters")) == sorted(names)


@for_each_case()
def test_every_fitted_attribute_is_described_with_its_shape(case):
    X, *rest = case.arguments()
    fitted = case.fresh().fit(pd.DataFrame(X).add_prefix("x") if takes_table(case) else X, *rest)
    names = [name for name in dir(fitted) if name[-1] == "_" != name[0] and hasattr(fitted, name)]
    entries = described(fitted, "Attributes")
    assert [name for name in names if name not in entries] == []
    values = {name: getattr(fitted, name) for name in names}
    arrays = [k for k, v in values.items() if isinstance(v, np.ndarray) or sparse.issparse(v)]
    assert [name for name in arrays if "shape" not in entries[name]] == []
