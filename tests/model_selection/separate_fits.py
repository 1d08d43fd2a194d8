"""The oracle of shared work: every candidate fitted from scratch, in a plain loop."""

import warnings

import numpy as np

from brisklearn.base import clone
from brisklearn.metrics import check_scoring
from brisklearn.model_selection import GridSearchCV, KFold, ParameterGrid

CV = KFold(3)


def table(n_rows=90, n_classes=2):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, 5)) * [1, 2, 3, 4, 5] + 1
    y = X[:, 0] + X[:, 1] / 2 + rng.normal(size=n_rows)
    if n_classes:
        y = np.digitize(y, np.quantile(y, np.arange(1, n_classes) / n_classes))
    return X, y


def _cut(params, rows):
    return {name: each if name.endswith("_val") else each[rows] for name, each in params.items()}


def _rows(X, rows):
    return X.iloc[rows].copy() if hasattr(X, "iloc") else X[rows]


def separate_scores(model, grid, X, y, scoring=None, weights_count=True, **params):
    """Test and training scores, of shape (2, n_candidates, n_splits); NaN where one fails."""
    settings, scorer = list(ParameterGrid(grid)), check_scoring(model, scoring)
    weights = {k: v for k, v in params.items() if k == "sample_weight" and weights_count}
    scores = np.full((2, len(settings), CV.n_splits), np.nan)
    for split, (train, test) in enumerate(CV.split(X)):
        for number, setting in enumerate(settings):
            candidate = clone(model).set_params(**clone(setting, safe=False))
            try:
                candidate.fit(_rows(X, train), y[train], **_cut(params, train))
            except ValueError:
                continue
            for side, rows in enumerate((test, train)):
                try:
                    value = scorer(candidate, _rows(X, rows), y[rows], **_cut(weights, rows))
                except ValueError:
                    continue
                scores[side, number, split] = value
    return scores


def searched(model, grid, X, y, scoring=None, n_jobs=None, **params):
    options = {"cv": list(CV.split(X)), "return_train_score": True, "refit": False}
    search = GridSearchCV(model, grid, scoring=scoring, n_jobs=n_jobs, **options)
    return search.fit(X, y, **params).cv_results_


def scores_in(results, metric="score"):
    sides, splits = ("test", "train"), range(CV.n_splits)
    scores = [[results[f"split{k}_{side}_{metric}"] for k in splits] for side in sides]
    return np.transpose(scores, (0, 2, 1))


def assert_as_separate(model, grid, X, y, scoring=None, **params):
    """The same bits, from the same state of the global generator and leaving the same."""
    generator, outcomes = np.random.mtrand._rand, []
    for run in (separate_scores, lambda *args, **kwargs: scores_in(searched(*args, **kwargs))):
        generator.seed(0)
        with warnings.catch_warnings(action="ignore"):
            outcomes.append((run(model, grid, X, y, scoring, **params), generator.random()))
    (expected, next_expected), (found, next_found) = outcomes
    assert not np.isnan(expected).all()
    np.testing.assert_array_equal(found, expected)
    assert next_found == next_expected


def count_calls(monkeypatch, owner, name):
    """A list that gets the first two arguments of each call of a method."""
    calls, method = [], getattr(owner, name)

    def counted(*args, **kwargs):
        calls.append(args[:2])
        return method(*args, **kwargs)

    counted.__wrapped__ = method
    monkeypatch.setattr(owner, name, counted)
    return calls
