"""Coverage on real tables, pooled over five folds. Run with -s for the figures of the manual."""

import numpy as np
import pandas as pd
import pytest

from brisklearn.ensemble import HistGradientBoostingRegressor, RandomForestRegressor
from brisklearn.linear_model import Ridge
from brisklearn.model_selection import ConformalRegressor, KFold, _conformal
from brisklearn.pipeline import make_pipeline
from brisklearn.preprocessing import TableEncoder
from reference_data import reference_file

pytestmark = pytest.mark.reference

TABLES = {
    "ames": ("ames.csv.gz", "Sale_Price", {"keep_default_na": False, "index_col": "rownames"}),
    "california": ("california-housing.csv.gz", "median_house_value", {}),
    "wine": ("winequality-red.csv.gz", "alcohol", {"sep": ";"}),
}
MODELS = {
    "boosting": HistGradientBoostingRegressor(random_state=0),
    "forest": RandomForestRegressor(30, max_features=0.33, random_state=0),
    "linear": make_pipeline(TableEncoder(), Ridge()),
}


def fifths(hits, predicted):
    return [part.mean() for part in np.array_split(hits[np.argsort(predicted)], 5)]


@pytest.mark.filterwarnings("ignore::brisklearn.exceptions.DataWarning")
@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("table", TABLES)
def test_every_fifth_is_covered_at_no_greater_width(table, model, monkeypatch):
    name, target, options = TABLES[table]
    X = pd.read_csv(reference_file(name), **options)
    y = X.pop(target).to_numpy()
    predicted, adaptive, constant = np.empty(len(y)), *np.empty((2, 2, len(y)))
    # Both widths rest on the same six fits, so those are made once.
    held, hold_out = [], _conformal.held_out_answers

    def once(*arguments):
        held[:] = held or [hold_out(*arguments)]
        return held[0]

    monkeypatch.setattr(_conformal, "held_out_answers", once)
    for train, test in KFold(5, shuffle=True, random_state=0).split(X):
        held.clear()
        for bounds, difficulty in ((adaptive, "features"), (constant, None)):
            fitted = ConformalRegressor(MODELS[model], difficulty=difficulty)
            fitted.fit(X.iloc[train], y[train])
            bounds[:, test] = fitted.predict_interval(X.iloc[test], level=0.9)
        predicted[test] = fitted.predict(X.iloc[test])
    hits, plain_hits = ((lower <= y) & (y <= upper) for lower, upper in (adaptive, constant))
    shares, plain_shares = fifths(hits, predicted), fifths(plain_hits, predicted)
    width = np.diff(adaptive, axis=0).mean() / np.diff(constant, axis=0).mean()
    print(
        f"\n| {table} | {model} | {hits.mean():.1%} | {min(shares):.1%} to {max(shares):.1%} "
        f"| {min(plain_shares):.1%} | {width:.2f} |"
    )
    assert 0.88 <= hits.mean() <= 0.93
    assert 0.85 <= min(shares) <= max(shares) <= 0.95
    assert width <= 1
    assert adaptive.min() >= 0
