"""scikit-learn's own checks, and life inside its pipelines and searches."""

from functools import partial
from unittest import SkipTest

import numpy as np
import pytest
import sklearn
from sklearn.exceptions import UnsetMetadataPassedError
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils import estimator_checks as checks

from contract.case import assert_same
from contract.discovery import for_each_case, takes_table

# check_estimator runs these only on subclasses of scikit-learn's mixins, or not at all.
CLUSTERER_CHECKS = [
    checks.check_clusterer_compute_labels_predict,
    checks.check_clustering,
    partial(checks.check_clustering, readonly_memmap=True),
]
# check_dataframe_column_names_consistency is left out: it wants reordered columns refused, and
# we match them by name. test_input.py covers that.
TRANSFORMER_CHECKS = [
    checks.check_get_feature_names_out_error,
    checks.check_transformer_get_feature_names_out,
    checks.check_transformer_get_feature_names_out_pandas,
    checks.check_set_output_transform,
    checks.check_set_output_transform_pandas,
    checks.check_global_output_transform_pandas,
    checks.check_set_output_transform_polars,
    checks.check_global_set_output_transform_polars,
]


def checks_for(case):
    estimator = case.fresh()
    found = [check for _, check in checks.estimator_checks_generator(estimator)]
    further = []
    if case.traits.kind == "clusterer":
        further += CLUSTERER_CHECKS
    if case.traits.takes_table and hasattr(estimator, "transform"):
        further += TRANSFORMER_CHECKS
    return found + [partial(check, type(estimator).__name__) for check in further]


@for_each_case()
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_check_estimator(case):
    errors = []
    unmet = {name for name in case.expected_failures if name.startswith("check_")}
    for check in checks_for(case):
        name = check.func.__name__
        try:
            check(case.fresh())
        except SkipTest:
            unmet.discard(name)
        except Exception as error:
            unmet.discard(name)
            if name not in case.expected_failures:
                error.add_note(f"(raised by {name})")
                errors.append((name, error))
    if errors:
        names, raised = zip(*errors, strict=True)
        raise ExceptionGroup(f"{case.name} fails {', '.join(names)}", raised)
    assert not unmet, "These are listed as expected failures, but did not fail."


@for_each_case()
def test_sklearn_clone_drops_the_fit_and_keeps_the_parameters(case):
    copy = sklearn.clone(case.fresh().fit(*case.arguments()))
    assert vars(copy).keys() == vars(case.fresh()).keys()
    assert repr(copy) == repr(case.fresh())


@for_each_case(takes_table)
def test_inside_a_sklearn_pipeline(case):
    X, y = case.arguments()
    pipeline = make_pipeline(FunctionTransformer(np.sqrt), case.fresh()).fit(X, y)
    direct = case.fresh().fit(np.sqrt(X), y)
    assert_same(case.results(pipeline[-1], np.sqrt(X)), case.results(direct, np.sqrt(X)))
    for name, method in case.methods(pipeline).items():
        assert_same(method(X), getattr(direct, name)(np.sqrt(X)), name)


@for_each_case(lambda case: takes_table(case) and hasattr(case.estimator, "score"))
def test_inside_a_sklearn_search(case):
    X, y = case.arguments()
    train, test = next(KFold(3).split(X))
    grid = {name: [value] for name, value in case.fresh().get_params(deep=False).items()}
    search = GridSearchCV(case.fresh(), grid, cv=[(train, test)], error_score="raise").fit(X, y)
    known = X[:, train] if case.traits.pairwise else X
    score = case.fresh().fit(known[train], y[train]).score(known[test], y[test])
    assert search.best_score_ == score
    assert_same(case.results(search.best_estimator_, X), case.fit_results(X, y))


@for_each_case(lambda case: takes_table(case) and case.fit_takes("sample_weight"))
def test_routed_weights_arrive_or_are_refused(case):
    X, y = case.arguments()
    weights = 1.0 + np.arange(len(X)) % 4
    with sklearn.config_context(enable_metadata_routing=True):
        with pytest.raises(UnsetMetadataPassedError):
            make_pipeline(case.fresh()).fit(X, y, sample_weight=weights)
        asking = sklearn.clone(case.fresh().set_fit_request(sample_weight=True))
        make_pipeline(asking).fit(X, y, sample_weight=weights)
    direct = case.fresh().fit(X, y, sample_weight=weights)
    assert_same(case.results(asking, X), case.results(direct, X))
