"""ColumnTransformer.transform, and the encoders on few rows, give what scikit-learn gives."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler

import brisklearn
from accelerate.comparing import falling_back
from accelerate.outcomes import same_outcome
from accelerate.test_encoders import ENCODERS, FORMS, TEST, TRAIN
from facilities import pl

NAME = "ColumnTransformer.transform"
PARTS = [
    ("words", OneHotEncoder(handle_unknown="ignore"), ["str", "category", "integers"]),
    ("numbers", make_pipeline(SimpleImputer(), StandardScaler()), ["integers", "floats"]),
]
VARIANTS = {
    "sparse": ColumnTransformer(PARTS, sparse_threshold=1),
    "dense": ColumnTransformer(PARTS, sparse_threshold=0, transformer_weights={"numbers": 2}),
    "passthrough": ColumnTransformer([*PARTS, ("p", "passthrough", ["flags"])], sparse_threshold=1),
    "frames": clone(ColumnTransformer(PARTS[1:], remainder="passthrough")).set_output(
        transform="pandas"
    ),
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_transform(variant):
    model = clone(VARIANTS[variant]).fit(TRAIN)
    for rows in (TEST, TEST[3:4], TEST[:5][TEST.columns[::-1]]):
        assert NAME in same_outcome(lambda rows=rows: model.transform(rows))


@pytest.mark.parametrize("number", range(len(ENCODERS)))
def test_few_rows_that_reach_the_parts_as_arrays(number):
    parts = [
        ("words", ENCODERS[number], ["str", "category"]),
        ("numbers", StandardScaler(), ["integers", "floats"]),
    ]
    model = ColumnTransformer(parts).fit(TRAIN)
    words = TEST.dropna(subset=["str", "category"])
    unknown = words[words["str"] == "new"]
    for rows in (words[:1], words[1:8], unknown[:1], TEST[:8], words[:2].assign(floats=np.inf)):
        same_outcome(lambda rows=rows: model.transform(rows))


@pytest.mark.parametrize("variant", VARIANTS)
def test_fit_transform(variant):
    native = same_outcome(lambda: clone(VARIANTS[variant]).fit_transform(TRAIN), rtol=1e-12)
    assert ("ColumnTransformer.join" in native) == (variant == "sparse")


def test_polars():
    train, test = (
        pl.from_pandas(X[["floats", "str", "category", "integers"]]) for X in (TRAIN, TEST)
    )
    model = clone(VARIANTS["sparse"]).fit(train)
    assert NAME in same_outcome(lambda: model.transform(test[:3]))


def test_the_programs_own_functions_run_once():
    calls = []
    parts = [("own", FunctionTransformer(lambda X: calls.append(X) or X), ["integers"])]
    model = ColumnTransformer(parts).fit(TRAIN)
    calls.clear()
    with falling_back(NAME, "a transformer outside"):
        model.transform(TEST)
    assert len(calls) == 1


def test_records_and_missing_columns_are_refused():
    model = clone(VARIANTS["sparse"]).fit(TRAIN)
    for rows in (TEST[:1].to_dict("records"), TEST.drop(columns="str")):
        with pytest.raises(ValueError, match=r"2D array|missing") as plain:
            model.transform(rows)
        with brisklearn.accelerate(), pytest.raises(ValueError, match=r"2D array|missing") as ours:
            model.transform(rows)
        assert str(ours.value) == str(plain.value)


FEW = {
    "text": lambda X: X[["str", "category", "codes", "integers"]],
    "gaps": lambda X: X[["object"]].assign(string=X["str"].astype("string").fillna("b")),
    "renamed": lambda X: X[["str"]] if X is TRAIN else X[["str"]].to_numpy(),
    **{name: FORMS[name] for name in ("objects", "unicode", "polars text", "polars")},
}


@pytest.mark.parametrize("form", FEW)
@pytest.mark.parametrize("number", [0, 1, 4])
def test_encoders_on_few_rows(number, form):
    encoder, test = clone(ENCODERS[number]).fit(FEW[form](TRAIN)), FEW[form](TEST)
    unknown = int(np.argmax(pd.Series(TEST["str"] == "new")))
    for rows in (*(test[row : row + 1] for row in (0, 1, 2, 3, unknown)), test[:8]):
        name = f"{type(encoder).__name__}.transform"
        assert name in same_outcome(lambda rows=rows: encoder.transform(rows))
