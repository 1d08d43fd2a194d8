"""Everyday work on DataFrames, single records and sparse matrices, written once for both libraries.

Each function prepares its data, untimed, and returns the call to time and a function that scores
that call's result. Higher scores are better.
"""

from dataclasses import dataclass
from functools import partial
from importlib import import_module
from pathlib import Path

import numpy as np
import pandas as pd

ADULT_COLUMNS = [
    *("age", "workclass", "fnlwgt", "education", "education_years", "marital_status"),
    *("occupation", "relationship", "race", "sex", "capital_gain", "capital_loss"),
    *("hours_per_week", "country", "income"),
]


@dataclass(frozen=True)
class Setting:
    library: str
    folder: Path

    def __call__(self, name, *arguments, **settings):
        """The library's estimator of this name, on all cores where that is a choice."""
        module, name = name.split(".")
        if name.startswith(("RandomForest", "KNeighbors")):
            settings["n_jobs"] = -1
        return getattr(import_module(f"{self.library}.{module}"), name)(*arguments, **settings)

    def adult(self, part="train"):
        path = self.folder / f"adult-{part}.csv.gz"
        table = pd.read_csv(path, names=ADULT_COLUMNS, skipinitialspace=True, comment="|")
        return table.drop(columns="income"), table["income"].str.startswith(">").to_numpy()

    def banking(self, longest=1):
        from sklearn.feature_extraction.text import TfidfVectorizer

        train, test = (
            pd.read_csv(self.folder / f"banking77-{part}.csv.gz") for part in ("train", "test")
        )
        words = TfidfVectorizer(ngram_range=(1, longest))
        X, queries = words.fit_transform(train["text"]), words.transform(test["text"])
        return X, train["category"].to_numpy(), queries, test["category"].to_numpy()


def encoder(name, text_type, make):
    rng = np.random.default_rng(0)
    columns = {
        f"column_{levels}": [f"level_{code}" for code in rng.integers(levels, size=100_000)]
        for levels in (2, 5, 12, 50, 200, 1000)
    }
    X = pd.DataFrame(columns, dtype=text_type)

    def checksum(out):
        return np.log((out @ np.arange(out.shape[1])) @ np.arange(len(X)))

    return lambda: make(f"preprocessing.{name}").fit_transform(X), checksum


def imputer(shape, make):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(np.where(rng.random(shape) < 0.1, np.nan, rng.normal(size=shape)))
    X = X.add_prefix("x")
    return lambda: make("impute.SimpleImputer").fit_transform(X), np.sum


def preparation(make, X):
    numbers = X.select_dtypes("number").columns.tolist()
    text = X.columns.drop(numbers).tolist()
    parts = [
        ("numbers", make("preprocessing.StandardScaler"), numbers),
        ("text", make("preprocessing.OneHotEncoder", handle_unknown="ignore"), text),
    ]
    return make("compose.ColumnTransformer", parts)


def logistic_pipeline(make, X):
    model = make("linear_model.LogisticRegression", max_iter=1000)
    return make("pipeline.make_pipeline", preparation(make, X), model)


def accuracy_on(queries, answers):
    return lambda model: np.mean(model.predict(queries) == answers)


def one_row(make):
    (X, y), (queries, answers) = make.adult(), make.adult("test")
    model = logistic_pipeline(make, X).fit(X[:10_000], y[:10_000])
    rows = [queries[row : row + 1] for row in range(100)]
    return lambda: list(map(model.predict, rows)), lambda _: accuracy_on(queries, answers)(model)


def one_record(make):
    """Ours gets dicts. The others get one-row frames, made beforehand, as they take no dicts."""
    (X, y), (queries, answers) = make.adult(), make.adult("test")
    if make.library == "brisklearn":
        rows = queries[:100].to_dict("records")
    else:
        types = {name: X[name].astype("category").dtype for name in X.select_dtypes("str")}
        X, queries = X.astype(types), queries.astype(types)
        rows = [queries[row : row + 1] for row in range(100)]
    if make.library == "lightgbm":
        model = import_module("lightgbm").LGBMClassifier(verbose=-1)
    else:
        model = make("ensemble.HistGradientBoostingClassifier", early_stopping=False)
    model.fit(X, y)
    return lambda: list(map(model.predict, rows)), lambda _: accuracy_on(queries, answers)(model)


def grid_search(make):
    X, y = (part[:10_000] for part in make.adult())
    grid = {"logisticregression__C": [0.01, 0.1, 1, 10]}
    search = make("model_selection.GridSearchCV", logistic_pipeline(make, X), grid)
    return lambda: search.fit(X, y), lambda fitted: fitted.best_score_


def forest_on_words(criterion, make):
    """The libraries' default criteria differ, and with 77 classes so does their accuracy."""
    X, y, queries, answers = make.banking()
    model = make("ensemble.RandomForestClassifier", criterion=criterion, random_state=0)
    return lambda: model.fit(X, y), accuracy_on(queries, answers)


def forest_on_indicators(make):
    (X, y), (queries, answers) = make.adult(), make.adult("test")
    encode = preparation(make, X)
    X, queries = encode.fit_transform(X), encode.transform(queries)
    model = make("ensemble.RandomForestClassifier", random_state=0)
    return lambda: model.fit(X, y), accuracy_on(queries, answers)


def neighbours(metric, make):
    X, y, queries, answers = make.banking()
    model = make("neighbors.KNeighborsClassifier", metric=metric)
    return lambda: model.fit(X, y).predict(queries), lambda found: np.mean(found == answers)


def kmeans(make):
    X = make.banking()[0]
    start = X[np.random.default_rng(0).choice(X.shape[0], 77, replace=False)].toarray()
    model = make("cluster.KMeans", 77, init=start)
    return lambda: model.fit(X), lambda fitted: -np.log(fitted.inertia_)


def ridge(make):
    X, y, queries, answers = make.banking(longest=2)
    y, answers = (np.array(["card" in name for name in names], float) for names in (y, answers))
    model = make("linear_model.Ridge")
    return lambda: model.fit(X, y), lambda fitted: fitted.score(queries, answers)


def logistic(make):
    X, y, queries, answers = make.banking(longest=2)
    model = make("linear_model.LogisticRegression")
    return lambda: model.fit(X, y), accuracy_on(queries, answers)


# Each row's work, its peer and its bar.
ROWS = {
    "one_hot": (partial(encoder, "OneHotEncoder", "str"), "sklearn", 5),
    "one_hot_objects": (partial(encoder, "OneHotEncoder", object), "sklearn", 5),
    "ordinal": (partial(encoder, "OrdinalEncoder", "str"), "sklearn", 5),
    "ordinal_objects": (partial(encoder, "OrdinalEncoder", object), "sklearn", 5),
    "imputer_600": (partial(imputer, (600, 24)), "sklearn", 2),
    "imputer_20000": (partial(imputer, (20_000, 24)), "sklearn", 2),
    "imputer_wide": (partial(imputer, (100, 20_000)), "sklearn", 1),
    "one_row": (one_row, "sklearn", 8),
    "one_record": (one_record, "lightgbm", 30),
    "grid_search": (grid_search, "sklearn", 6),
    "forest_tfidf": (partial(forest_on_words, "gini"), "sklearn", 4),
    "forest_entropy": (partial(forest_on_words, "entropy"), "sklearn", 4),
    "forest_one_hot": (forest_on_indicators, "sklearn", 4),
    "knn_tfidf": (partial(neighbours, "euclidean"), "sklearn", 2),
    "knn_tfidf_cosine": (partial(neighbours, "cosine"), "sklearn", 2),
    "kmeans_tfidf": (kmeans, "sklearn", 2),
    "ridge_tfidf": (ridge, "sklearn", 2),
    "logistic_tfidf": (logistic, "sklearn", 3),
}
