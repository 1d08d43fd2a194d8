"""``Pipeline(memory=...)`` keeps the fits of the transformers."""

import joblib
import numpy as np
import pytest

from brisklearn.base import clone
from brisklearn.linear_model import Ridge
from brisklearn.model_selection import GridSearchCV
from brisklearn.pipeline import make_pipeline
from brisklearn.preprocessing import StandardScaler

X = np.random.default_rng(0).normal(size=(30, 3))
y = X @ [1, 2, 3]
FITS = []


class Counted(StandardScaler):
    def fit(self, X, y=None, sample_weight=None):
        FITS.append(len(X))
        return super().fit(X, y, sample_weight)


@pytest.fixture(autouse=True)
def no_fits_yet():
    FITS.clear()


@pytest.mark.parametrize(
    "form", [str, lambda path: path, lambda path: joblib.Memory(path, verbose=0)]
)
def test_the_same_step_on_the_same_data_is_fitted_once(form, tmp_path):
    step = Counted()
    model = make_pipeline(step, Ridge(), memory=form(tmp_path)).fit(X, y)
    again = clone(model).set_params(ridge__alpha=5.0).fit(X, y).fit(X, y)
    assert FITS == [30]
    assert not hasattr(step, "mean_")
    expected = make_pipeline(StandardScaler(), Ridge(5.0)).fit(X, y).predict(X)
    np.testing.assert_array_equal(again.predict(X), expected)


def test_other_rows_weights_or_parameters_are_fitted_anew(tmp_path):
    model = make_pipeline(Counted(), Ridge(), memory=tmp_path).fit(X, y)
    model.fit(X[:20], y[:20]).fit(X, y, sample_weight=np.arange(30.0))
    model.set_params(counted__with_mean=False).fit(X, y)
    assert FITS == [30, 20, 30, 30]


def test_a_failed_fit_leaves_the_earlier_steps(tmp_path):
    model = make_pipeline(StandardScaler(), Ridge(), memory=tmp_path).fit(X, y)
    expected = model.predict(X)
    with pytest.raises(ValueError, match="samples"):
        model.fit(X + 5, y[:3])
    np.testing.assert_array_equal(model.predict(X), expected)


def test_a_second_search_fits_no_transformer(tmp_path):
    model = make_pipeline(Counted(), Ridge(), memory=tmp_path)
    search = GridSearchCV(model, {"ridge__alpha": [1, 2]}, cv=2)
    assert search.fit(X, y).best_score_ == clone(search).fit(X, y).best_score_
    assert FITS == [15, 15, 30]


def test_a_memory_without_a_folder_fits_in_place():
    step = StandardScaler()
    assert make_pipeline(step, Ridge(), memory=joblib.Memory(None)).fit(X, y)[0] is step
