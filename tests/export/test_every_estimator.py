"""Each estimator either converts, with the same outputs, or is listed here as refused."""

import pytest

from brisklearn.export import to_sklearn
from contract.discovery import CASES, for_each_case
from export.twins import checked_twin

REFUSED = {
    "AutoClassifier",
    "AutoRegressor",
    "BayesianLinearClassifier",
    "CascadeClassifier",
    "ConformalClassifier",
    "ConformalRegressor",
    "GPLVM",
    "MixtureOfExpertsClassifier",
    "MixtureOfExpertsRegressor",
    "ObliqueTreeClassifier",
    "QLearning",
    "SpectrogramFeatures",
    "TSNE",
}


@for_each_case()
def test_converts_or_is_refused(case):
    X, *rest = case.arguments(whole=False)
    model = case.fresh().fit(X, *rest)
    if type(model).__name__ in REFUSED:
        with pytest.raises(ValueError, match=f"cannot express this {type(model).__name__}"):
            to_sklearn(model)
        return
    if case.traits.kind == "clusterer" and not hasattr(to_sklearn(model), "predict"):
        assert to_sklearn(model).labels_.tolist() == model.labels_.tolist()
        return
    later = case.arguments(whole=False, seed=1)[0]
    # scikit-learn's density of a whitened PCA counts each variance twice; see test_pca.py.
    twin = checked_twin(model, X, later, but=["score_samples"] * getattr(model, "whiten", False))
    # A pipeline has the method even if its last step names nothing.
    last = model[-1] if hasattr(model, "steps") else model
    if hasattr(last, "get_feature_names_out"):
        assert twin.get_feature_names_out().tolist() == model.get_feature_names_out().tolist()


def test_every_refused_name_is_an_estimator():
    assert {type(case.estimator).__name__ for case in CASES} >= REFUSED
