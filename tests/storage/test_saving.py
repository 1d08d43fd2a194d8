"""What is saved comes back, and what cannot be saved is refused by name."""

import importlib
import json
import os
import subprocess
import sys
import zipfile
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats

import brisklearn
from brisklearn import load, metrics, model_selection, save
from brisklearn._storage import archive, classes
from brisklearn._storage.kinds import KINDS
from brisklearn.base import BaseEstimator
from brisklearn.cluster import KMeans
from brisklearn.datasets import load_digits
from brisklearn.neighbors import KNeighborsClassifier
from brisklearn.pipeline import Pipeline, make_pipeline
from brisklearn.preprocessing import StandardScaler
from contract.case import assert_same
from contract.discovery import PUBLIC_MODULES, for_each_case, takes_table
from facilities import needs_file_modes, needs_symlinks
from storage.editing import pack, unpack
from storage.values import VALUES, described

Y = np.arange(150) % 3
X = np.random.default_rng(0).normal(Y[:, None], size=(150, 4))


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.brisk"


@pytest.fixture
def reloaded(path):
    def reloaded(model):
        save(model, path)
        return load(path)

    return reloaded


@for_each_case()
def test_every_estimator_comes_back(case, reloaded):
    assert described(reloaded(case.estimator)) == described(case.estimator)
    rows, *rest = case.arguments()
    rows = pd.DataFrame(rows).add_prefix("column_") if takes_table(case) else rows
    fitted = case.fresh().fit(rows, *rest)
    loaded = reloaded(fitted)
    assert described(loaded) == described(fitted)
    assert_same(case.results(loaded, rows), case.results(fitted, rows))


@pytest.mark.parametrize("module_name", PUBLIC_MODULES)
def test_every_exported_class_is_allowed_under_its_public_name(module_name):
    module = importlib.import_module(module_name)
    for name in module.__all__:
        cls = getattr(module, name)
        if isinstance(cls, type) and not issubclass(cls, (Exception, dict)):
            assert classes.look_up(f"{module_name}.{name}", is_class=True) is cls


@pytest.mark.parametrize("name", VALUES)
def test_parameters_come_back_as_they_were_given(name, reloaded):
    assert described(reloaded(KMeans(init=VALUES[name])).init) == described(VALUES[name])


def test_the_values_above_cover_every_kind(path):
    save(VALUES, path)
    text = str(unpack(path)[0])
    assert [tag for tag in KINDS if f"{{{tag!r}: " not in text] == []


def test_every_named_scorer_comes_back(reloaded):
    scorers = [metrics.get_scorer(name) for name in metrics.get_scorer_names()]
    assert described(reloaded(scorers)) == described(scorers)


def test_values_that_come_back_as_plainer_equals(reloaded, tmp_path):
    moment = pd.Timestamp("2024-07-01 12:00", tz="Europe/Oslo")
    np.save(tmp_path / "rows.npy", X)
    mapped = np.load(tmp_path / "rows.npy", mmap_mode="r")
    words = pd.Series(["a", "b", "a"])
    found = reloaded([moment, pd.Index(["a", "b"]), words.unique(), X.astype(">f8"), mapped])
    assert found[0] == moment
    assert found[1].tolist() == found[2].tolist() == ["a", "b"]
    assert described(found[3]) == described(found[4]) == described(X)


@pytest.mark.parametrize(
    "labels",
    [np.array(list("abc"), object), np.array(list("abc")), np.arange(3).astype("M8[D]")],
    ids=["objects", "text", "dates"],
)
def test_labels_keep_their_type(labels, reloaded):
    model = KNeighborsClassifier().fit(X, labels[Y])
    assert described(reloaded(model).predict(X)) == described(model.predict(X))


def test_a_loaded_search_refits_as_the_original_would(reloaded):
    search = model_selection.RandomizedSearchCV(
        Pipeline([("scale", StandardScaler()), ("vote", KNeighborsClassifier())]),
        {"vote__n_neighbors": stats.randint(1, 30), "scale": [StandardScaler(), "passthrough"]},
        n_iter=3,
        scoring={"f": metrics.make_scorer(metrics.f1_score, average="macro"), "a": "accuracy"},
        refit="f",
        cv=model_selection.KFold(2, shuffle=True, random_state=np.random.RandomState(0)),
        random_state=np.random.default_rng(1),
    ).fit(X, Y)
    loaded = reloaded(search)
    assert loaded.score(X, Y) == search.score(X, Y)
    ours, theirs = (model.fit(X, Y).cv_results_ for model in (loaded, search))
    for column in ("param_vote__n_neighbors", "mean_test_f"):
        assert_same(ours[column], theirs[column])


def test_a_report_comes_back(reloaded):
    report = model_selection.evaluate(KNeighborsClassifier(), X, Y, cv=3)
    assert str(reloaded(report)) == str(report)


def test_what_members_share_is_stored_once_and_stays_shared(path, reloaded):
    big, source, scaler = np.zeros((500, 100)), np.random.RandomState(0), StandardScaler()
    members = [KMeans(init=big.view(), random_state=source) for _ in range(10)]
    first, *_, last, other, once, twice = reloaded([*members, big.copy(), scaler, scaler])
    assert 2 * big.nbytes < path.stat().st_size < 2.1 * big.nbytes
    assert first.init is last.init
    assert not np.shares_memory(first.init, other)
    assert first.random_state is last.random_state
    assert once is twice


def test_only_read_only_arrays_come_back_read_only(reloaded):
    loaded = reloaded(KNeighborsClassifier().fit(X, Y))
    assert not loaded._rows.flags.writeable
    assert reloaded(np.zeros(3)).flags.writeable


def test_an_array_of_many_chunks_comes_back(reloaded):
    array = np.asfortranarray(np.random.default_rng(0).random((1001, 301)))
    assert described(reloaded(array)) == described(array)


def test_saving_again_gives_the_same_bytes(path, reloaded):
    loaded = reloaded(make_pipeline(StandardScaler(), KMeans(3)).fit(X))
    first = path.read_bytes()
    save(loaded, path)
    assert path.read_bytes() == first


def test_a_file_does_not_depend_on_the_system_that_wrote_it(path, monkeypatch):
    save(X, path)
    first = path.read_bytes()
    for platform in ("linux", "win32"):
        monkeypatch.setattr(zipfile, "sys", SimpleNamespace(platform=platform))
        save(X, path)
        assert path.read_bytes() == first


@pytest.mark.parametrize("name", ["intc", "uintc", "longlong", "ulonglong"])
def test_integer_types_load_under_the_names_that_other_systems_give_them(name, path):
    save(np.int8, path)
    manifest, arrays = unpack(path)
    pack(path, json.loads(json.dumps(manifest).replace("numpy.int8", f"numpy.{name}")), arrays)
    assert load(path) is getattr(np, name)


class KMeansOfMine(KMeans):
    pass


def nested(depth):
    return [nested(depth - 1)] if depth else []


def with_attribute(name, value):
    model = KMeans()
    setattr(model, name, value)
    return model


def containing_itself():
    model = KMeans()
    return model.set_params(init=[model])


@pytest.mark.parametrize(
    ("value", "message"),
    [
        (lambda X: X, ": it is the function <lambda>"),
        ({"f": [print]}, r"\['f'\]\[0\]: it is the function print"),
        (metrics.make_scorer(nested), r"\.score_func: it is the function nested"),
        (brisklearn.load, ": it is the function load"),
        (load_digits, ": it is the function load_digits"),
        (KMeans, ": it is the class KMeans"),
        (KMeansOfMine(), r": it is a \S+KMeansOfMine"),
        (iter([]), ": it is a builtins.list_iterator"),
        (pd.Series([1]), r": it is a pandas\S+Series"),
        (np.ma.masked_all(2), r": it is a numpy\S+MaskedArray"),
        (np.zeros(2, "i4,f4"), ": its dtype"),
        (pd.Timestamp(1), ": Timestamp.* does not fit"),
        (sparse.lil_array((2, 2)), ": it is a 2-D lil_array"),
        (stats.levy(), ": it is the distribution 'levy'"),
        (with_attribute("predict", np.exp), ": a file may not set its attribute 'predict'"),
        (containing_itself(), r"\.init\[0\]: it contains itself"),
        (nested(100), r"(\[0\])+: it is nested more than"),
    ],
)
def test_what_cannot_be_stored_is_refused_by_name(value, message, path):
    with pytest.raises(TypeError, match=r"^Cannot save Pipeline\.steps\[0\]\[1\]\.init" + message):
        save(make_pipeline(KMeans(init=value)), path)
    assert list(path.parent.iterdir()) == []


def test_no_file_is_written_that_load_would_refuse(path):
    with pytest.raises(TypeError, match=r"load would refuse.*single numbers"):
        save(stats.uniform([0, 1], 2), path)
    assert not path.exists()


def test_notes_on_a_model_are_kept(reloaded):
    assert reloaded(with_attribute("notes", {"owner": "sales"})).notes == {"owner": "sales"}


@pytest.mark.parametrize("error", [OSError("No space left"), KeyboardInterrupt()], ids=repr)
@pytest.mark.parametrize(("module", "step"), [(archive, "npy_header"), (os, "fsync")])
def test_a_failed_save_leaves_the_old_file_whole(module, step, error, path, monkeypatch):
    def fail(*arguments):
        raise error

    save(KMeans(2), path)
    before = path.read_bytes()
    monkeypatch.setattr(module, step, fail)
    with pytest.raises(type(error)):
        save(KMeans(3).fit(X), path)
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]


@needs_file_modes
@needs_symlinks
def test_saving_over_a_file_keeps_its_permissions_and_links_to_it(path):
    save(KMeans(2), str(path))
    path.chmod(0o600)
    link = path.with_name("latest")
    link.symlink_to(path)
    save(KMeans(3), link)
    assert load(path).n_clusters == 3
    assert link.is_symlink()
    assert path.stat().st_mode & 0o777 == 0o600


def test_a_refused_replacement_of_a_read_only_file_leaves_no_draft(path, monkeypatch):
    def refuse(*arguments):
        raise PermissionError("Access is denied")

    save(KMeans(2), path)
    path.chmod(0o400)
    monkeypatch.setattr(os, "replace", refuse)
    with pytest.raises(PermissionError, match="denied"):
        save(KMeans(3), path)
    assert list(path.parent.iterdir()) == [path]


def test_wrong_paths(path):
    with pytest.raises(TypeError, match=r"save\(model, path\)"):
        save(path, KMeans())
    with pytest.raises(FileNotFoundError, match="no folder"):
        save(KMeans(), path / "inner")
    with pytest.raises(OSError, match="not a regular file"):
        save(KMeans(), path.parent)
    with pytest.raises(FileNotFoundError):
        load(path)


def test_a_new_process_loads_a_model_with_numpy_alone(path):
    model = make_pipeline(StandardScaler(), KNeighborsClassifier(n_jobs=1)).fit(X, Y)
    save(model, path)
    script = f"""
import sys, brisklearn
assert "brisklearn._storage" not in sys.modules
model = brisklearn.load({str(path)!r})
assert not {{"scipy", "pandas", "sklearn"}} & set(sys.modules)
print(model.predict({X[::50].tolist()}))
"""
    printed = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert printed.strip() == str(model.predict(X[::50]))


def test_a_timestamp_keeps_the_name_of_its_zone(tmp_path):
    winter = pd.Timestamp("2024-01-15 12:00", tz="America/New_York")
    save(winter, tmp_path / "moment")
    loaded = load(tmp_path / "moment")
    assert loaded == winter
    assert loaded.replace(month=7).tzname() == "EDT"


def test_a_subclass_that_stores_no_version_is_taken_to_be_current():
    class Mine(BaseEstimator):
        _upgrades = (lambda state: state.update(size=2 * state["size"]),)

    for stored, size in (({}, 3), ({"_state_version": 2}, 3), ({"_state_version": 1}, 6)):
        model = Mine()
        model.__setstate__({"size": 3, **stored})
        assert vars(model) == {"size": size}
