"""Patching and dispatch, on scikit-learn's real classes with adapters that each test supplies."""

import functools
import inspect
import os
import pickle
import signal
import sys
import traceback
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from types import SimpleNamespace

import numpy as np
import pytest
import sklearn
from sklearn.base import BaseEstimator
from sklearn.ensemble import ExtraTreesRegressor, RandomForestRegressor
from sklearn.ensemble._forest import ForestRegressor
from sklearn.linear_model import Ridge, SGDClassifier
from sklearn.metrics import get_scorer, max_error
from sklearn.preprocessing import MaxAbsScaler
from sklearn.utils.validation import has_fit_parameter

import brisklearn
from brisklearn._accelerate import dispatch, switch, tally
from brisklearn._accelerate.borrowing import original
from brisklearn._accelerate.coverage import functions, methods
from brisklearn._accelerate.fallback import require, require_gain
from brisklearn._accelerate.state import STATE
from facilities import needs_fork

X, Y = np.arange(8.0).reshape(4, 2), np.array([0, 1, 0, 1])
SCORER = get_scorer("neg_max_error")


@pytest.fixture
def adapt(monkeypatch):
    """``adapt(Ridge, fit=function)`` makes these the only adapters."""
    adapters, targets = SimpleNamespace(), {}
    monkeypatch.setitem(sys.modules, "brisklearn._accelerate.stubs", adapters)
    monkeypatch.setattr(switch, "_targets_by_module", lambda: targets)

    def declare(what, **given):
        vars(adapters).update(given)
        module, names = what.__module__, " ".join(given)
        found = (
            methods(module, what.__name__, names, by="stubs")
            if isinstance(what, type)
            else functions(module, names, by="stubs")
        )
        targets.setdefault(module, []).extend(found)

    yield declare
    assert not STATE.is_on


def ours(*args, **kwargs):
    return "ours"


def refuse(*args, **kwargs):
    require(False, "a reason")


def broken(self, *args, **kwargs):
    self.half_done_ = True
    raise IndexError("our mistake")


def calls(acceleration):
    report = acceleration.report()
    return {(each.name, each.reason): each.count for each in report.native + report.fallbacks}


def test_blocks_nest_and_may_end_in_any_order(adapt):
    adapt(Ridge, fit=lambda *args: require_gain(False) or "ours")
    outer, forced = brisklearn.accelerate(), brisklearn.accelerate(force_native=True)
    with brisklearn.accelerate():
        assert Ridge().fit(X, Y) == "ours"
    outer.undo()
    outer.undo()
    assert Ridge().fit(X, Y) == "ours"
    with brisklearn.accelerate() as last:
        forced.undo()
        assert isinstance(Ridge().fit(X, Y), Ridge)
    assert calls(outer) == {("Ridge.fit", None): 1}
    assert calls(last) == {("Ridge.fit", "the input is too small to gain"): 1}


def test_blocks_overlap_on_threads_and_every_call_counts(adapt):
    adapt(Ridge, predict=ours)

    def block(_):
        with brisklearn.accelerate():
            return {Ridge().predict(X) for _ in range(10)}

    before, plain = tally.TALLY.since({}), Ridge.predict
    with ThreadPoolExecutor(4) as pool:
        assert set.union(*pool.map(block, range(60))) == {"ours"}
    assert tally.TALLY.since(before)["Ridge.predict", None][0] == 600
    assert Ridge.predict is plain


@needs_fork
@pytest.mark.filterwarnings("ignore:.*multi-threaded, use of fork")
def test_a_forked_child_goes_on_though_another_thread_held_the_locks(adapt):
    adapt(Ridge, predict=ours)
    locks = switch.SWITCH._lock, tally.TALLY._lock
    with brisklearn.accelerate() as acceleration, ThreadPoolExecutor(1) as other:
        other.submit(lambda: [lock.acquire() for lock in locks]).result()
        if (child := os.fork()) == 0:
            try:
                signal.alarm(20)
                Ridge().predict(X)
                acceleration.undo()
                os._exit(calls(acceleration) != {("Ridge.predict", None): 1})
            finally:
                os._exit(2)
        other.submit(lambda: [lock.release() for lock in locks]).result()
    assert os.waitpid(child, 0)[1] == 0


def test_a_method_that_was_kept_is_plain_after_undo(adapt):
    adapt(Ridge, fit=ours)
    with brisklearn.accelerate():
        kept = Ridge().fit
    assert isinstance(kept(X, Y), Ridge)


def test_a_sibling_that_shares_the_method_is_left_alone(adapt):
    adapt(RandomForestRegressor, fit=ours)
    with brisklearn.accelerate() as acceleration:
        assert RandomForestRegressor().fit(X, Y) == "ours"
        assert len(ExtraTreesRegressor(1).fit(X, Y)) == 1
        assert pickle.loads(pickle.dumps(RandomForestRegressor.fit)) is RandomForestRegressor.fit
    assert calls(acceleration) == {("RandomForestRegressor.fit", None): 1}


def test_a_subclass_keeps_its_own_order_of_bases(adapt):
    class Other(ForestRegressor):
        def predict(self, X):
            return "the other base's"

    class Both(RandomForestRegressor, Other):
        pass

    adapt(RandomForestRegressor, fit=ours, predict=ours)
    with brisklearn.accelerate() as acceleration:
        assert Both(1).fit(X, Y).predict(X) == "the other base's"
    assert calls(acceleration) == {("Both.fit", "a subclass"): 1, ("Both.predict", "a subclass"): 1}


@pytest.mark.parametrize("kind", [Ridge, RandomForestRegressor])
def test_weights_are_routed_and_parameters_checked(adapt, kind):
    from sklearn.pipeline import make_pipeline

    seen = []
    adapt(kind, fit=lambda self, X, y, sample_weight=None: seen.append(sample_weight))
    with brisklearn.accelerate(), sklearn.config_context(enable_metadata_routing=True):
        assert has_fit_parameter(kind(), "sample_weight")
        make_pipeline(kind().set_fit_request(sample_weight=True)).fit(X, Y, sample_weight=Y)
        with pytest.raises(ValueError, match="'random_state' parameter of"):
            kind(random_state="no").fit(X, Y)
    assert [list(weights) for weights in seen] == [list(Y)]


def test_available_if_still_decides(adapt):
    adapt(SGDClassifier, predict_proba=ours)
    with brisklearn.accelerate():
        assert not hasattr(SGDClassifier(), "predict_proba")
        assert SGDClassifier("log_loss").predict_proba(X) == "ours"


def test_set_output_still_wraps(adapt):
    adapt(MaxAbsScaler, transform=lambda self, X: -X)
    with brisklearn.accelerate():
        frame = MaxAbsScaler().set_output(transform="pandas").fit_transform(X)
    assert frame.to_dict("list") == {"x0": list(-X[:, 0]), "x1": list(-X[:, 1])}


def test_callbacks_fall_back(adapt):
    from sklearn.callback import ScoringMonitor
    from sklearn.linear_model import LogisticRegression

    adapt(LogisticRegression, fit=ours)
    with brisklearn.accelerate() as acceleration:
        LogisticRegression().set_callbacks(ScoringMonitor(scoring="accuracy")).fit(X, Y)
    assert calls(acceleration) == {("LogisticRegression.fit", "callbacks are set"): 1}


def test_a_function_imported_earlier_and_its_scorer(adapt):
    adapt(max_error, max_error=lambda y_true, y_pred: 7.0)
    model = Ridge().fit(X, Y)
    with brisklearn.accelerate():
        assert max_error(Y, Y) == 7
        assert pickle.loads(pickle.dumps(SCORER))(model, X, Y) == -7
        with pytest.raises(ValueError, match="'y_true' parameter of max_error"):
            max_error(1, Y)
    assert max_error(Y, Y) == 0


def test_a_module_that_is_imported_later_or_again(adapt, monkeypatch):
    import sklearn.dummy

    adapt(sklearn.dummy.DummyRegressor, fit=ours)
    monkeypatch.setattr(sklearn, "dummy", sklearn.dummy)
    monkeypatch.delitem(sys.modules, "sklearn.dummy")
    with brisklearn.accelerate():
        module = import_module("sklearn.dummy")
        assert module.DummyRegressor().fit(X, Y) == "ours"
        assert type(module.__loader__) is type(module.__spec__.loader) is type(sklearn.__loader__)
        assert sys.modules["importlib"].reload(module).DummyRegressor().fit(X, Y) == "ours"
    assert isinstance(module.DummyRegressor().fit(X, Y), BaseEstimator)


def test_an_untested_version_warns_once_and_falls_back(adapt, monkeypatch):
    adapt(Ridge, fit=ours)
    monkeypatch.setattr(sklearn, "__version__", "7.0.0")
    dispatch._is_tested.cache_clear()
    with brisklearn.accelerate() as acceleration, pytest.warns(match="This is 7.0.0") as caught:
        Ridge().fit(X, Y).fit(X, Y)
    assert [each.filename for each in caught] == [__file__]
    assert calls(acceleration) == {("Ridge.fit", "scikit-learn 7.0.0 is not a tested version"): 2}


@pytest.mark.parametrize("kind", [Ridge, RandomForestRegressor])
def test_a_fault_warns_at_the_users_line_and_leaves_no_trace(adapt, kind):
    adapt(kind, fit=broken)
    with brisklearn.accelerate() as acceleration, pytest.warns(match="our mistake") as caught:
        model, line = kind().fit(X, Y), inspect.currentframe().f_lineno
    assert [(each.filename, each.lineno) for each in caught] == [(__file__, line)]
    assert vars(model).keys() == vars(kind().fit(X, Y)).keys()
    assert calls(acceleration) == {(f"{kind.__name__}.fit", dispatch.FAULT): 1}


@pytest.mark.parametrize("adapter", [refuse, broken])
@pytest.mark.parametrize("kind", [Ridge, RandomForestRegressor, type("Sub", (Ridge,), {})])
def test_scikit_learns_error_has_its_plain_traceback(adapt, kind, adapter):
    def shown():
        with pytest.raises(ValueError, match=r"inconsistent numbers|does not match") as caught:
            kind().fit(X, Y[:3])
        return traceback.format_exception(caught.value)

    adapt(Ridge, fit=adapter)
    adapt(RandomForestRegressor, fit=adapter)
    expected = shown()
    with brisklearn.accelerate():
        assert shown() == expected


@pytest.mark.parametrize(
    "adapter", [refuse, lambda self, X, y: original(RandomForestRegressor.fit)(self, X, y)]
)
def test_scikit_learns_warning_comes_from_its_usual_place(adapt, adapter):
    def places():
        with pytest.warns(match="column-vector") as caught:
            RandomForestRegressor(1).fit(X, Y[:, None])
        return [(each.filename, each.lineno) for each in caught]

    adapt(RandomForestRegressor, fit=adapter)
    expected = places()
    with brisklearn.accelerate():
        assert places() == expected


def test_the_programs_time_out_is_not_taken_for_a_fault(adapt):
    def give_up(*_):
        raise TimeoutError

    adapt(Ridge, fit=lambda *args: signal.raise_signal(signal.SIGTERM))
    before = signal.signal(signal.SIGTERM, give_up)
    try:
        with brisklearn.accelerate(), pytest.raises(TimeoutError):
            Ridge().fit(X, Y)
    finally:
        signal.signal(signal.SIGTERM, before)


def logged(method):
    @functools.wraps(method)
    def wrapper(*args):
        return "logged", method(*args)

    return wrapper


def test_another_librarys_earlier_patch_stays(adapt, monkeypatch):
    adapt(Ridge, fit=ours)
    monkeypatch.setattr(Ridge, "fit", theirs := logged(Ridge.fit))
    with brisklearn.accelerate():
        assert Ridge().fit(X, Y)[0] == "logged"
    assert Ridge.fit is theirs


def test_another_librarys_later_patch_stays(adapt, monkeypatch):
    adapt(Ridge, fit=ours)
    monkeypatch.setattr(Ridge, "fit", Ridge.fit)
    with brisklearn.accelerate():
        Ridge.fit = logged(Ridge.fit)
        assert Ridge().fit(X, Y) == ("logged", "ours")
    model = Ridge()
    assert model.fit(X, Y) == ("logged", model)


def test_the_reports_seconds_add_up(adapt, monkeypatch):
    clock = [0.0]
    monkeypatch.setattr(tally, "perf_counter", lambda: clock[0])

    def fit(self, X, y):
        clock[0] += 1
        max_error(y, y)

    def slow_to_refuse(y_true, y_pred):
        clock[0] += 10
        refuse()

    adapt(Ridge, fit=fit)
    adapt(max_error, max_error=slow_to_refuse)
    with brisklearn.accelerate() as acceleration:
        Ridge().fit(X, Y)
        Ridge().fit(X, Y)
    assert [line.split() for line in str(acceleration.report()).splitlines()] == [
        ["Ran", "in", "brisklearn", "calls", "seconds"],
        ["Ridge.fit", "2", "2.000"],
        ["Fell", "back", "calls", "seconds", "why"],
        ["max_error", "2", "20.000", "a", "reason"],
    ]
    assert "max_error" in {each.name for each in brisklearn.acceleration_report().fallbacks}


def test_a_bound_method_travels_to_workers(adapt):
    """cloudpickle sends a method behind ``available_if`` whole, as it cannot find it by name."""
    cloudpickle = pytest.importorskip("cloudpickle")
    adapt(SGDClassifier, predict_proba=ours, predict=ours)
    model = SGDClassifier("log_loss").fit(X, Y)
    with brisklearn.accelerate():
        methods = pickle.loads(cloudpickle.dumps([model.predict_proba, model.predict]))
        assert [method(X) for method in methods] == ["ours", "ours"]
    assert [len(method(X)) for method in methods] == [len(X), len(X)]
