"""From a raw table of house sales to a served model: a score, explanations, intervals and files.

    python examples/house_prices.py                       # 2,000 made-up sales
    python examples/house_prices.py ames.csv Sale_Price   # a table, and its column of prices

It needs pandas, matplotlib and onnx, and writes house_prices.png, .brisk and .onnx.
"""

import json
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import brisklearn
from brisklearn import plot
from brisklearn.ensemble import HistGradientBoostingRegressor
from brisklearn.export import to_onnx
from brisklearn.inspection import shap_values
from brisklearn.metrics import interval_coverage
from brisklearn.model_selection import ConformalRegressor, evaluate, train_test_split


def made_up_sales(n=2000):
    rng = np.random.default_rng(0)
    sales = pd.DataFrame(
        {
            "area": rng.lognormal(4.6, 0.35, n).round(2),
            "district": rng.choice(["centre", "harbour", "hills", "outskirts"], n),
            "built": rng.integers(1900, 2025, n),
            "garden": np.where(rng.random(n) < 0.3, np.nan, rng.gamma(2, 100, n).round()),
        }
    )
    rate = sales.district.map({"centre": 4200, "harbour": 3400, "hills": 3000, "outskirts": 2100})
    worth = rate * sales.area * (1 + (sales.built - 1960) / 400) + 90 * sales.garden.fillna(0)
    return sales, (worth * rng.lognormal(0, 0.1, n)).round(-3)


if len(sys.argv) > 2:
    # In tables of houses, "None" is often a category, as in "no garage".
    X = pd.read_csv(sys.argv[1], keep_default_na=False, na_values=["", "NA"])
    y = X.pop(sys.argv[2])
else:
    X, y = made_up_sales()
X_train, X_test, y_train, y_test = train_test_split(X, y, random_state=0)

# Boosting takes text and missing values as they are.
booster = HistGradientBoostingRegressor(random_state=0)
print(evaluate(booster, X_train, y_train), end="\n\n")

model = ConformalRegressor(booster).fit(X_train, y_train)
predicted = model.predict(X_test)
lower, upper = model.predict_interval(X_test, level=0.9)
covered = interval_coverage(y_test, lower, upper)
print(f"90% intervals hold {covered:.0%} of the prices of {len(y_test):,} unseen houses.")
for name, rows in (
    ("cheaper", predicted <= np.median(predicted)),
    ("dearer", predicted > np.median(predicted)),
):
    print(f"In the {name} half, they are {(upper - lower)[rows].mean():,.0f} wide on average.")

explanation = shap_values(model, X_test)
strongest = explanation.feature_names[np.abs(explanation.values).mean(axis=0).argmax()]
figure, axes = plt.subplots(2, 2, figsize=(15, 11), layout="constrained")
plot.importance(explanation, ax=axes[0, 0]).set_title("What the model relies on")
plot.beeswarm(explanation, ax=axes[0, 1]).set_title("How each feature moves the price")
plot.partial_dependence(model, X_test, strongest, ax=axes[1, 0]).set_title("The strongest feature")
plot.waterfall(explanation, row=0, ax=axes[1, 1]).set_title("Why the first house costs that much")
figure.savefig("house_prices.png", dpi=100)

brisklearn.save(model, "house_prices.brisk")
# The ONNX file gives the predictions, without their intervals, in any language.
Path("house_prices.onnx").write_bytes(to_onnx(model.estimator_).SerializeToString())

served = brisklearn.load("house_prices.brisk")


def answer(request):
    """What a web service would do with one house, as JSON."""
    record = json.loads(request)
    (low,), (high,) = served.predict_interval(record, level=0.9)
    prices = {"price": served.predict(record)[0], "low": low, "high": high}
    return json.dumps({name: round(price) for name, price in prices.items()})


print(f"\nThe first house sold for {y_test.iloc[0]:,.0f}. The saved model answers:")
print(answer(X_test.iloc[0].to_json()))
