"""Every estimator and metric with default settings, on five shapes of float64 data."""

import importlib
import inspect
import pkgutil
from dataclasses import dataclass, replace

import numpy as np

import workloads


@dataclass(frozen=True)
class Shape:
    n_rows: int
    n_columns: int
    n_classes: int = 2


SHAPES = {
    "small": Shape(600, 24),
    "medium": Shape(10_000, 50, 3),
    "tall": Shape(200_000, 12),
    "wide": Shape(400, 5000),
    "classes": Shape(5000, 30, 100),
}

# A library would take minutes on these, so both sides get the cells of so many rows at most.
MOST_CELLS = {
    **dict.fromkeys(["GradientBoostingClassifier", "GradientBoostingRegressor"], 120_000),
    **dict.fromkeys(["RandomForestRegressor", "MLPClassifier", "MLPRegressor"], 150_000),
    **dict.fromkeys(["ExtraTreesRegressor", "AdaBoostClassifier"], 400_000),
    **dict.fromkeys(["BaggingClassifier", "BaggingRegressor", "RandomForestClassifier"], 400_000),
    "ExtraTreesClassifier": 800_000,
}
# The same where time or memory is quadratic in the rows.
MOST_ROWS = {
    **dict.fromkeys(["TSNE", "GPLVM"], 2000),
    **dict.fromkeys(["LabelSpreading", "pairwise_distances", "trustworthiness"], 4000),
    **dict.fromkeys(["SVC", "SVR", "OneClassSVM", "KNNImputer", "HDBSCAN"], 6000),
    **dict.fromkeys(["AgglomerativeClustering", "silhouette_samples", "silhouette_score"], 8000),
    **dict.fromkeys(["DBSCAN", "LocalOutlierFactor", "NearestNeighbors"], 20_000),
    **dict.fromkeys(["KNeighborsClassifier", "KNeighborsRegressor"], 20_000),
    "KNeighborsClassifierCV": 20_000,
    "GaussianProcessRegressor": 1000,
}
# And where they are quadratic in the columns, or far worse than linear.
MOST_COLUMNS = {
    **dict.fromkeys(["PolynomialFeatures", "GaussianProcessRegressor"], 200),
    **dict.fromkeys(["GaussianMixture", "LassoCV", "BayesianLinearClassifier"], 1000),
    **dict.fromkeys(["HistGradientBoostingClassifier", "HistGradientBoostingRegressor"], 1000),
}
# A round of boosting grows a tree for each class.
MOST_CLASSES = {"GradientBoostingClassifier": 10, "HistGradientBoostingClassifier": 30}
# Their `fit` may leave the work to the first query, so it is timed with one of ten rows.
LAZY = ("KNeighborsClassifier", "KNeighborsRegressor", "NearestNeighbors", "KNNImputer")
# scikit-learn's threads help these on all but small data, so it gets all the cores.
THREADED_PEERS = ("Forest", "ExtraTrees", "Neighbors", "LocalOutlierFactor", "DBSCAN")


def shape_for(name, shape):
    """Cut down to what both libraries do in seconds. A wide table stays wide."""
    most_cells = MOST_CELLS.get(name, np.inf)
    n_rows, n_columns = shape.n_rows, min(shape.n_columns, MOST_COLUMNS.get(name, np.inf))
    if n_columns > n_rows:
        n_columns = min(n_columns, max(most_cells // n_rows, 2 * n_rows))
    else:
        n_rows = min(n_rows, most_cells // n_columns, MOST_ROWS.get(name, np.inf))
    n_classes = min(shape.n_classes, MOST_CLASSES.get(name, np.inf))
    return Shape(int(n_rows), int(n_columns), int(n_classes))


def tiny(shape):
    return replace(shape, n_rows=120, n_columns=min(shape.n_columns, 130), n_classes=3)


def table_of(shape, seed):
    """Rows in groups, a noisy non-linear target, and labels: its quantiles, or else the groups."""
    has_many = shape.n_classes > 8
    X, groups = workloads.labelled_mixture(
        shape.n_rows, shape.n_columns, max(shape.n_classes, 8), dtype=np.float64, seed=seed
    )
    target = workloads.target_of(X, np.random.default_rng([seed, 1]))
    ranks = target.argsort().argsort()
    return X, target, groups if has_many else ranks * shape.n_classes // len(X)


def _texts(X):
    """A word for each cell, of which some are far more common than others."""
    words = np.array([f"w{number:x}" for number in range(20_000)])
    ranks = np.exp(3 * np.abs(X[:20_000])).astype(int) % len(words)
    return [" ".join(row) for row in words[ranks].tolist()]


def _categories(X):
    return np.round(2 * X)


def _with_missing_values(X):
    return np.where(np.random.default_rng(0).random(X.shape) < 0.05, np.nan, X)


def _counts(X):
    return np.floor(np.abs(X))


def _sparse_counts(X):
    from scipy.sparse import csr_matrix

    return csr_matrix(_counts(X))


INPUTS = {
    **dict.fromkeys(["CountVectorizer", "HashingVectorizer", "TfidfVectorizer"], _texts),
    **dict.fromkeys(["OneHotEncoder", "OrdinalEncoder", "TargetEncoder"], _categories),
    **dict.fromkeys(["SimpleImputer", "KNNImputer"], _with_missing_values),
    **dict.fromkeys(["MultinomialNB", "ComplementNB"], _counts),
    "TfidfTransformer": _sparse_counts,
}


def named(library, path):
    """Such as "cluster.KMeans"; None if that library has none."""
    module, name = path.rsplit(".", 1)
    try:
        return getattr(importlib.import_module(f"{library}.{module}"), name, None)
    except ModuleNotFoundError:
        return None


def required_arguments(library, name):
    """What a wrapper needs: the usual cheap models of the same library."""

    def make(path, **settings):
        return named(library, path)(**settings)

    scaler, ridge = make("preprocessing.StandardScaler"), make("linear_model.Ridge")
    logistic, bayes = make("linear_model.LogisticRegression"), make("naive_bayes.GaussianNB")
    lasso, grid = make("linear_model.Lasso"), {"C": [0.01, 0.1, 1]}
    return {
        "Pipeline": [[("scale", scaler), ("model", logistic)]],
        "ColumnTransformer": [[("scale", scaler, slice(0, 6)), ("rest", "passthrough", [7, 8])]],
        "VotingClassifier": [[("logistic", logistic), ("bayes", bayes)]],
        "VotingRegressor": [[("ridge", ridge), ("lasso", lasso)]],
        **{search: [logistic, grid] for search in ("GridSearchCV", "RandomizedSearchCV")},
        **{each: [logistic] for each in ("SelfTrainingClassifier", "TunedThresholdClassifierCV")},
        "ConformalClassifier": [logistic],
        "ConformalRegressor": [ridge],
    }.get(name, [])


def _exported(is_wanted):
    import brisklearn

    modules = [module.name for module in pkgutil.iter_modules(brisklearn.__path__)]
    for module in [*modules, "feature_extraction.text"]:
        if module[0] != "_" and module not in ("base", "dask", "export", "plot"):
            for name in importlib.import_module(f"brisklearn.{module}").__all__:
                if is_wanted(module, named("brisklearn", f"{module}.{name}")):
                    yield f"{module}.{name}"


def estimators():
    return list(_exported(lambda _, found: inspect.isclass(found) and hasattr(found, "fit")))


def metrics():
    """Also the few other functions that do work of their own on a table."""
    scorers = ("check_scoring", "get_scorer", "get_scorer_names", "make_scorer")
    return [
        *_exported(
            lambda module, found: (
                module == "metrics" and inspect.isfunction(found) and found.__name__ not in scorers
            )
        ),
        "calibration.calibration_curve",
        "inspection.partial_dependence",
        "inspection.permutation_importance",
        "manifold.trustworthiness",
        "model_selection.cross_val_score",
        "model_selection.train_test_split",
    ]


@dataclass
class Work:
    """One estimator on one shape: ``fit`` returns the model that ``predict`` and ``score`` take."""

    fit: object
    predict: object = None
    score: object = None


def estimator_work(library, path, shape, **settings):
    """None where the shape does not apply."""
    kind, name = named(library, path), path.rsplit(".", 1)[1]
    parameters = inspect.signature(kind).parameters
    if "random_state" in parameters:
        settings["random_state"] = 0
    is_large = shape.n_rows * shape.n_columns > 20_000
    if library == "sklearn" and is_large and any(part in name for part in THREADED_PEERS):
        settings["n_jobs"] = -1

    def build():
        return kind(*required_arguments(library, name), **settings)

    tags = build().__sklearn_tags__()
    is_classifier, is_regressor = (tags.estimator_type == it for it in ("classifier", "regressor"))
    is_binary = is_classifier and (not tags.classifier_tags.multi_class or "Threshold" in name)
    if shape.n_classes > 8 and (is_binary or not (is_classifier or name == "LabelEncoder")):
        return None
    shape = shape_for(name, replace(shape, n_classes=2) if is_binary else shape)
    X, target, labels = table_of(shape, 0)
    queries, *answers = table_of(replace(shape, n_rows=min(shape.n_rows, 50_000)), 1)
    X, queries = map(INPUTS.get(name, np.asarray), (X, queries))
    if name.endswith("Encoder"):
        queries = X[: len(queries)]  # Other rows would have unknown categories.
    y, answers = (target, answers[0]) if is_regressor else (labels, answers[1])
    if path.startswith("semi_supervised"):
        y = np.where(np.arange(len(y)) % 3, -1, y)
    if name == "LabelEncoder":
        return Work(lambda: build().fit(y), lambda model: model.transform(y))

    methods = [each for each in ("predict", "transform", "kneighbors") if hasattr(build(), each)]
    if name in ("TSNE", "HDBSCAN", "LocalOutlierFactor") or not methods:
        return Work(lambda: build().fit(X))

    def fit():
        if methods[0] == "transform" and name not in LAZY:
            (model := build()).fit_transform(X, y)
            return model
        model = build().fit(X, y)
        if name in LAZY:
            getattr(model, methods[0])(queries[:10])
        return model

    score = (lambda model: model.score(queries, answers)) if is_classifier or is_regressor else None
    return Work(fit, lambda model: getattr(model, methods[0])(queries), score)


def metric_call(library, path, shape):
    """A function without arguments, or None where the shape does not apply."""
    function, name = named(library, path), path.rsplit(".", 1)[1]
    shape = shape_for(name, shape)
    X, target, labels = table_of(shape, 0)
    rng, is_binary = np.random.default_rng(2), shape.n_classes == 2
    if name == "pairwise_distances":
        return lambda: function(X)
    if name == "trustworthiness":
        return lambda: function(X, X[:, :2])
    if name == "train_test_split":
        return lambda: function(X, labels, random_state=0)
    if name.startswith("silhouette"):
        return lambda: function(X, labels)
    if name == "cross_val_score":
        return lambda: function(named(library, "linear_model.LogisticRegression")(), X, labels)
    if path.startswith("inspection"):
        X, target = X[:10_000, :200].copy(), target[:10_000]
        model = named(library, "ensemble.HistGradientBoostingRegressor")(max_iter=20).fit(X, target)
        if name == "permutation_importance":
            return lambda: function(model, X, target)
        # Our default. scikit-learn's is other work: an estimate that reads none of the rows.
        return lambda: function(model, X, [0], method="brute")
    if shape.n_columns > shape.n_rows:
        return None

    if name.endswith(("_error", "pinball_loss")) or name == "r2_score":
        estimates = target + rng.normal(size=len(X))
        return None if shape.n_classes > 8 else lambda: function(target, estimates)
    odds = np.exp(rng.normal(size=(len(X), shape.n_classes)) + np.eye(shape.n_classes)[labels])
    chances = odds / odds.sum(axis=1, keepdims=True)
    predicted, chances = chances.argmax(axis=1), chances[:, 1].copy() if is_binary else chances
    if name == "auc":
        x = np.sort(target)
        return (lambda: function(x, chances)) if is_binary else None
    if name.endswith("_curve"):
        return (lambda: function(labels, chances)) if is_binary else None
    options = {"beta": 2} if name == "fbeta_score" else {}
    if not is_binary and name == "roc_auc_score":
        options["multi_class"] = "ovr"
    if not is_binary and name in ("f1_score", "fbeta_score", "precision_score", "recall_score"):
        options["average"] = "macro"
    takes_chances = name.startswith(("average_precision", "brier", "log_loss", "roc_auc"))
    return lambda: function(labels, chances if takes_chances else predicted, **options)
