"""Held-out loss and time with default settings, on real tables, beside CatBoost and LightGBM.

    python benchmarks/accuracy.py DATA_FOLDER [table ...]

The loss is the log loss or the RMSE. Ratios are to CatBoost's, and their mean is geometric.
"""

import argparse
import json
import time
from importlib import import_module
from itertools import islice
from pathlib import Path

import numpy as np
from sklearn.metrics import log_loss, root_mean_squared_error
from sklearn.model_selection import KFold, StratifiedKFold

from accuracy_tables import DEVELOPMENT, SET_ASIDE


def catboost(kind, X):
    text = X.select_dtypes("str").columns.tolist()
    model = getattr(import_module("catboost"), f"CatBoost{kind}")
    X = X.fillna(dict.fromkeys(text, "(missing)"))
    return model(cat_features=text, silent=True, allow_writing_files=False), X


def lightgbm(kind, X):
    X = X.astype(dict.fromkeys(X.select_dtypes("str"), "category"))
    X.columns = [f"x{index}" for index in range(X.shape[1])]
    return getattr(import_module("lightgbm"), f"LGBM{kind}")(verbose=-1), X


def ours(name):
    def build(kind, X):
        return getattr(import_module("brisklearn.ensemble"), name + kind)(random_state=0), X

    return build


MODELS = {
    "catboost": catboost,
    "lightgbm": lightgbm,
    "boosting": ours("HistGradientBoosting"),
    "auto": ours("Auto"),
}


def folds(X, y, is_regression):
    """Each holds out a quarter of the rows. Small tables get more, as their losses are noisy."""
    splitter = (KFold if is_regression else StratifiedKFold)(4, shuffle=True, random_state=0)
    return islice(splitter.split(X, y), 4 if len(y) < 2000 else 2 if len(y) < 6000 else 1)


def measure(build, X, y, is_regression):
    """The mean loss, and the mean seconds for fitting and predicting."""
    results = []
    for train, test in folds(X, y, is_regression):
        model, table = build("Regressor" if is_regression else "Classifier", X)
        start = time.perf_counter()
        model.fit(table.iloc[train], y[train])
        predicted = (model.predict if is_regression else model.predict_proba)(table.iloc[test])
        seconds = time.perf_counter() - start
        loss = root_mean_squared_error if is_regression else log_loss
        results.append((loss(y[test], predicted), seconds))
    return np.mean(results, axis=0).tolist()


def report(tables, models, folder, kept):
    print(f"{'table':<14}{'rows':>7}" + "".join(f"{model:>12}{'s':>8}" for model in models))
    ratios, times = [], []
    for name, table in tables.items():
        X, y = table.load(folder)
        results = []
        for model in models:
            path = kept and kept / f"{model}-{name}.json"
            if path and path.exists():
                results.append(json.loads(path.read_text()))
                continue
            results.append(measure(MODELS[model], X, y, table.is_regression))
            if path and model in ("catboost", "lightgbm"):
                path.write_text(json.dumps(results[-1]))
        losses, seconds = np.transpose(results)
        ratios.append(losses / losses[0])
        times.append(seconds)
        print_line(f"{name:<14}{len(y):7}", ratios[-1], seconds)
    print_line(f"{'all':<21}", np.exp(np.log(ratios).mean(axis=0)), np.sum(times, axis=0))


def print_line(title, ratios, seconds):
    cells = (f"{ratio:12.3f}{each:8.2f}" for ratio, each in zip(ratios, seconds, strict=True))
    print(title + "".join(cells), flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="the folder of the reference data")
    parser.add_argument("names", nargs="*", help="by default all the development tables")
    parser.add_argument("--set-aside", action="store_true", help="take the other tables instead")
    parser.add_argument("--models", nargs="+", choices=MODELS, default=list(MODELS))
    parser.add_argument("--keep", type=Path, help="a folder that keeps the peers' results")
    options = parser.parse_args()
    tables = SET_ASIDE if options.set_aside else DEVELOPMENT
    models = list(dict.fromkeys(["catboost", *options.models]))
    report(
        {name: tables[name] for name in options.names or tables}, models, options.data, options.keep
    )


if __name__ == "__main__":
    main()
