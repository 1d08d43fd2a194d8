import joblib
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn import model_selection as theirs
from sklearn.datasets import make_classification
from sklearn.linear_model import Ridge
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier

from brisklearn import model_selection as ours
from brisklearn._runtime.threads import thread_count
from brisklearn.base import BaseEstimator
from brisklearn.exceptions import DataConversionWarning, DataWarning, FitFailedWarning
from brisklearn.pipeline import make_pipeline
from brisklearn.preprocessing import StandardScaler
from facilities import pl

X, codes = make_classification(90, 6, n_informative=4, n_classes=3, random_state=0)
y = np.array(["ant", "bee", "cow"])[codes]
weights = np.random.default_rng(0).uniform(0.1, 3, len(y))
FITS_ONLY = pytest.mark.filterwarnings("ignore:sample_weight in params weights the fits")


class Probe(BaseEstimator):
    """Keeps what its fit was given, and how many threads it was allowed."""

    def fit(self, X, y=None, **params):
        self.rows_, self.params_, self.threads_ = X, params, thread_count(None)
        return self

    def score(self, X, y=None):
        return 0


@FITS_ONLY
def test_scores_match_scikit_learn():
    options = {
        "scoring": ["accuracy", "f1_macro", "neg_log_loss", "roc_auc_ovr"],
        "params": {"sample_weight": weights},
        "return_train_score": True,
    }
    actual, expected = (m.cross_validate(GaussianNB(), X, y, **options) for m in (ours, theirs))
    assert list(actual) == list(expected)
    for key in list(expected)[2:]:
        assert_allclose(actual[key], expected[key], rtol=1e-12)


@pytest.mark.parametrize("wrap", [list, pd.DataFrame, pl.DataFrame, scipy.sparse.coo_array])
def test_any_container_gives_the_same_scores(wrap):
    labels = pd.Series(y, index=range(90, 0, -1), dtype="category")
    expected = theirs.cross_val_score(KNeighborsClassifier(), X, y)
    assert_array_equal(ours.cross_val_score(KNeighborsClassifier(), wrap(X), labels), expected)


def test_precomputed_distances_are_cut_on_both_axes():
    model = make_pipeline(KNeighborsClassifier(metric="precomputed"))
    for function in (ours.cross_val_score, ours.cross_val_predict):
        expected = function(KNeighborsClassifier(), X, y)
        assert_array_equal(function(model, cdist(X, X), y), expected)
    with pytest.raises(ValueError, match="must be square"):
        ours.cross_val_score(model, X, y)


@pytest.mark.parametrize("method", ["predict", "predict_proba"])
def test_predictions_match_scikit_learn(method):
    options = {"cv": ours.KFold(3, shuffle=True, random_state=1), "method": method}
    actual, expected = (m.cross_val_predict(GaussianNB(), X, y, **options) for m in (ours, theirs))
    assert_array_equal(actual, expected)


def test_a_class_absent_from_training_gets_probability_zero():
    order = np.argsort(y)
    with pytest.warns(DataWarning, match="no row of 'ant'"):
        probabilities = ours.cross_val_predict(
            GaussianNB(),
            X[order],
            y[order],
            cv=[(range(40, 90), range(40)), (range(0, 90, 2), range(40, 90))],
            method="predict_proba",
        )
    assert (probabilities[:40, 0] == 0).all()
    assert_allclose(probabilities.sum(axis=1), 1)


@FITS_ONLY
def test_only_arguments_with_a_value_per_row_are_cut():
    rows = np.arange(10)
    params = {"sample_weight": rows + 1, "tags": list(rows), "X_val": rows, "rate": 3}
    result = ours.cross_validate(Probe(), rows, params=params, return_estimator=True)
    for probe in result["estimator"]:
        assert_array_equal(probe.params_["sample_weight"], probe.rows_ + 1)
        assert_array_equal(probe.params_["tags"], probe.rows_)
        assert (len(probe.params_["X_val"]), probe.params_["rate"]) == (10, 3)


def test_groups_are_honoured_with_a_number_of_folds():
    groups = np.arange(90) % 9
    result = ours.cross_validate(GaussianNB(), X, y, groups=groups, cv=3, return_indices=True)
    for train, test in zip(*result["indices"].values(), strict=True):
        assert not set(groups[train]) & set(groups[test])


def test_scikit_learn_routes_groups_to_our_splitter():
    groups = np.arange(90) % 9
    expected = ours.cross_val_score(GaussianNB(), X, y, groups=groups, cv=ours.GroupKFold(3))
    with sklearn.config_context(enable_metadata_routing=True):
        options = {"params": {"groups": groups}, "cv": ours.GroupKFold(3)}
        assert_array_equal(theirs.cross_val_score(GaussianNB(), X, y, **options), expected)


def test_parallel_fits_share_the_cores():
    before = thread_count(None)
    for n_jobs in (None, 2):
        with joblib.parallel_config("threading"):
            result = ours.cross_validate(Probe(), X, n_jobs=n_jobs, return_estimator=True)
        assert {p.threads_ for p in result["estimator"]} == {max(1, before // (n_jobs or 1))}
    assert thread_count(None) == before


def test_processes_give_the_same_scores_and_warnings():
    model = make_pipeline(StandardScaler(), KNeighborsClassifier())
    results = []
    for n_jobs in (1, 2):
        with pytest.warns(UserWarning, match="column-vector") as caught:
            results.append(ours.cross_val_score(model, X, y[:, None], n_jobs=n_jobs))
        assert {w.category.__name__ for w in caught} == {DataConversionWarning.__name__}
    assert_array_equal(*results)


def test_a_failed_fit_is_reported():
    cv = [(range(2), range(80, 90)), (range(80), range(80, 90))]
    with pytest.warns(FitFailedWarning, match="(?s)1 of 2 fits failed.*n_neighbors"):
        scores = ours.cross_val_score(KNeighborsClassifier(), X, y, cv=cv)
    assert np.isnan(scores).tolist() == [True, False]
    with pytest.raises(ValueError, match=r"^Expected n_neighbors"):
        ours.cross_val_score(KNeighborsClassifier(), X, y, cv=cv, error_score="raise")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"y": y[:-1]}, "X has 90 rows, but y has 89"),
        ({"y": [*y[:-1], None]}, "missing value .first at row 89"),
        ({"estimator": GaussianNB}, "Pass an instance"),
        ({"estimator": Ridge(-1), "y": codes}, "(?s)All the 5 fits failed.*alpha"),
        ({"cv": 1}, "cv must be at least 2"),
        ({"cv": "five"}, "cv must be an integer.*splitter"),
        ({"cv": iter([])}, "no splits"),
        ({"cv": [([0, 1], [])]}, "no test rows"),
        ({"cv": [([0, 1], [90])]}, "positions from 0 to 89"),
        ({"scoring": ["accuracy"]}, "takes one scoring"),
        ({"scoring": lambda model, X, y: [1, 2]}, "one number"),
        ({"params": {"sample_weight": weights[1:]}}, "each of the 90 rows"),
        ({"params": {"sample_weight": weights}}, "sample_weight cannot be applied"),
        ({"n_jobs": 0}, "n_jobs"),
    ],
)
@FITS_ONLY
def test_mistakes_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        ours.cross_val_score(**{"estimator": KNeighborsClassifier(), "X": X, "y": y, **options})


def test_a_row_number_within_a_split_is_marked_as_such():
    gapped = np.r_[X[:-1], np.full((1, 6), np.inf)]
    with pytest.raises(ValueError, match="counts within the training rows"):
        ours.cross_val_predict(make_pipeline(StandardScaler(), GaussianNB()), gapped, y)


def test_predictions_need_a_partition():
    with pytest.raises(ValueError, match="every row exactly once"):
        ours.cross_val_predict(GaussianNB(), X, y, cv=ours.TimeSeriesSplit())
