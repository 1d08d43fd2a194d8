import joblib
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import inspection as theirs

from brisklearn.inspection import permutation_importance
from brisklearn.linear_model import LinearRegression
from brisklearn.pipeline import make_pipeline
from brisklearn.preprocessing import TableEncoder
from tables import in_every_form

RNG = np.random.default_rng(0)
X = RNG.normal(size=(2000, 3))
X.flags.writeable = False
Y = X @ [3, 1, 0]
MODEL = LinearRegression().fit(X, Y)


@pytest.mark.parametrize("weights", [None, RNG.random(len(X))])
def test_agrees_with_sklearn(weights):
    scoring = ["r2", "neg_mean_absolute_error"]
    options = {"scoring": scoring, "random_state": 3, "sample_weight": weights}
    ours = permutation_importance(MODEL, X, Y, **options)
    for name, expected in theirs.permutation_importance(MODEL, X, Y, **options).items():
        for field, values in expected.items():
            assert_allclose(ours[name][field], values, atol=1e-12)


@pytest.mark.parametrize("max_samples", [1.0, 0.5, 1500])
def test_a_shuffle_costs_twice_the_variance_explained(max_samples):
    options = {"scoring": "neg_mean_squared_error", "max_samples": max_samples, "random_state": 0}
    result = permutation_importance(MODEL, X, Y, **options)
    assert_allclose(result.importances_mean, [18, 2, 0], rtol=0.1, atol=1e-12)


def test_workers_change_nothing():
    with joblib.parallel_config("threading"):
        one, two = (permutation_importance(MODEL, X, Y, random_state=0, n_jobs=n) for n in (1, 2))
    assert_array_equal(one.importances, two.importances)


def test_raw_tables_of_any_library():
    columns = {"word": ["a", "b", None] * 10, "x": X[:30, 0].tolist()}
    y = [0, 5, 9] * 10
    forms = in_every_form(columns)
    forms["shuffled index"] = forms["pandas"].set_axis(RNG.permutation(30))
    forms["numbered"] = pd.DataFrame(forms["rows"]).astype({0: "category"})
    results = []
    for table in forms.values():
        model = make_pipeline(TableEncoder(), LinearRegression()).fit(table, y)
        results.append(permutation_importance(model, table, y, n_repeats=2, random_state=0))
        assert_array_equal(results[-1].importances, results[0].importances)
    assert results[0].importances_mean[0] > 1
    assert abs(results[0].importances_mean[1]) < 1e-12
    pd.testing.assert_frame_equal(forms["pandas"], pd.DataFrame(columns))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_repeats": 0}, "n_repeats"),
        ({"max_samples": 2001}, "max_samples"),
        ({"y": [1]}, "y has 1"),
    ],
)
def test_mistakes_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        permutation_importance(MODEL, X, **{"y": Y, **options})
