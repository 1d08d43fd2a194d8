"""Models of a table with every kind of column, whose stored state the contract's cases lack."""

import numpy as np
import pandas as pd

from brisklearn.compose import ColumnTransformer
from brisklearn.ensemble import (
    AutoClassifier,
    BaggingRegressor,
    ExtraTreesClassifier,
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from brisklearn.impute import SimpleImputer
from brisklearn.linear_model import Ridge
from brisklearn.pipeline import make_pipeline
from brisklearn.preprocessing import OneHotEncoder, OrdinalEncoder, StandardScaler, TableEncoder
from brisklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from contract.case import Case

ROWS = np.arange(120)


def table():
    hours = pd.to_timedelta(ROWS * 37 % 120 * 31, "h")
    return pd.DataFrame(
        {
            "single": (ROWS * 7 % 31 / 10).astype(np.float32),
            "double": np.where(ROWS % 17 == 0, np.nan, ROWS * 11 % 23 / 10),
            "town": np.array(["Oslo", "Lima", "Pune", None], object)[ROWS * 5 % 13 % 4],
            "band": pd.cut(ROWS * 3 % 29, [-1, 9, 19, 29]),
            "naive": pd.Timestamp("2021-03-01") + hours,
            "zoned": pd.Timestamp("2021-03-01", tz="America/New_York") + hours[::-1],
            "wait": pd.to_timedelta(ROWS * 13 % 19, "min"),
            "flag": ROWS % 3 == 0,
        }
    )


def amounts():
    X = table()
    return X, (X.single + 2 * (X.town == "Lima") + X.naive.dt.month + ROWS % 5).to_numpy(float)


def labels():
    X, y = amounts()
    return X, np.array(list("abcdefg"))[y.astype(int) % 7]


def _blocks():
    filled = make_pipeline(SimpleImputer(), StandardScaler())
    return ColumnTransformer(
        [
            ("numbers", filled, ["single", "double"]),
            ("one_hot", OneHotEncoder(sparse_output=False), ["town", "band", "zoned"]),
            ("ordinal", OrdinalEncoder(), ["band", "naive", "wait"]),
        ]
    )


TABLE_CASES = [
    Case(DecisionTreeClassifier(), "table", data=labels),
    Case(DecisionTreeRegressor(), "table", data=amounts),
    Case(RandomForestClassifier(20, oob_score=True), "table", data=labels),
    Case(RandomForestRegressor(30, max_depth=4), "table", data=amounts),
    Case(ExtraTreesClassifier(3, max_depth=4, class_weight="balanced"), "table", data=labels),
    Case(BaggingRegressor(n_estimators=3), "table", data=amounts),
    Case(HistGradientBoostingClassifier(max_iter=3), "table", data=labels),
    Case(HistGradientBoostingRegressor(max_iter=8, early_stopping=True), "table", data=amounts),
    Case(AutoClassifier(effort=0.01, cv=2), "table", data=labels),
    Case(TableEncoder(), "table", data=amounts),
    Case(make_pipeline(_blocks(), Ridge()), "table", data=amounts),
]
