"""Files that are damaged, altered, newer or absurd get a ValueError that says so."""

import pickle
import struct
import zipfile

import numpy as np
import pytest
from scipy import sparse

from allocations import traced_memory
from brisklearn import load, save
from brisklearn.cluster import KMeans
from brisklearn.model_selection import KFold, TunedThresholdClassifierCV
from brisklearn.neighbors import KNeighborsClassifier
from storage.editing import layout_of, pack, unpack
from storage.values import described

X = np.arange(16.0).reshape(8, 2)
MODEL = KMeans(2, random_state=0).fit(X)
EXP = {"ufunc": {"name": "exp"}}


@pytest.fixture
def path(tmp_path):
    save(MODEL, tmp_path / "model.brisk")
    return tmp_path / "model.brisk"


def refuses(path, message):
    """With that message, and without taking more memory than a small file justifies."""
    with (
        traced_memory() as memory,
        pytest.raises(ValueError, match=f"^Cannot load '.*model.brisk': .*{message}"),
    ):
        load(path)
    assert memory.peak < 5e6


def rewritten(path, **changes):
    manifest, arrays = unpack(path)
    return pack(path, {**manifest, **changes}, arrays)


def with_state(path, **changes):
    manifest, arrays = unpack(path)
    manifest["objects"][-1]["object"]["state"].update(changes)
    return pack(path, manifest, arrays)


def test_a_file_that_was_only_repacked_loads(path):
    assert described(load(rewritten(path))) == described(MODEL)


def test_other_files(path):
    for content in (b"", b"a,b\n1,2\n", pickle.dumps(MODEL)):
        path.write_bytes(content)
        refuses(path, "not a model file")
    with path.open("wb") as file:
        np.savez(file, X)
    refuses(path, "not a model file")
    refuses(pack(path, [], []), "not a model file")


def test_truncated_files(path):
    whole = path.read_bytes()
    for length in [*range(4, len(whole), 41), len(whole) - 1]:
        path.write_bytes(whole[:length])
        refuses(path, "truncated")


def test_no_changed_byte_changes_the_model_unnoticed(path):
    whole = path.read_bytes()
    for position in range(0, len(whole), 7):
        path.write_bytes(whole[:position] + bytes([whole[position] ^ 1]) + whole[position + 1 :])
        try:
            loaded = load(path)
        except ValueError:
            continue
        assert described(loaded) == described(MODEL)  # The byte was a date, or the like.


def test_newer_files(path):
    refuses(with_state(path, _state_version=99), "state version 99.*upgrade")
    refuses(rewritten(path, objects=[{"hologram": {}}]), "'hologram'.*newer brisklearn")
    refuses(rewritten(path, version=99, written_by="9.0", arrays=None), "99, from brisklearn 9.0")


@pytest.mark.parametrize(
    "name",
    [
        "collections.Counter",
        "brisklearn.cluster.Unknown",
        "brisklearn.cluster._kmeans.KMeans",
        "brisklearn.cluster._kmeans.np.ndarray",
        "brisklearn.cluster.KMeans.fit",
        "brisklearn._core.KMeans",
        "brisklearn._runtime.threads._BlasGuard",
        "brisklearn.exceptions.NotFittedError",
        "brisklearn._storage.save",
        "brisklearn.save",
        "brisklearn.datasets.load_digits",
        "brisklearn..cluster",
    ],
)
def test_only_listed_names_are_looked_up(name, path):
    refuses(rewritten(path, model={"object": {"class": name, "state": {}}}), "is no class")
    refuses(rewritten(path, model={"function": {"name": name}}), "is no function")


@pytest.mark.parametrize(
    "name",
    [
        *("predict", "_traits", "set_fit_request", "predict_proba", "_members_parameter"),
        *("__class__", "__dict__", "__reduce_ex__", "__array__", "_native_cache", "a b"),
    ],
)
def test_state_cannot_shadow_methods_or_set_special_attributes(name, path):
    refuses(with_state(path, **{name: EXP}), f"tries to set KMeans.{name}")
    save(KFold(), path)
    refuses(with_state(path, **{name: EXP}), f"tries to set KFold.{name}")


def test_state_cannot_choose_the_method_that_is_called(path):
    save(
        TunedThresholdClassifierCV(KNeighborsClassifier(1), cv=2).fit(X[[0, 7] * 4], [0, 1] * 4),
        path,
    )
    with pytest.raises(ValueError, match="response_method must be one of"):
        load(with_state(path, _method="kneighbors")).predict(X)


def test_a_missing_parameter_takes_its_default_if_it_has_one(path):
    manifest, arrays = unpack(path)
    del manifest["objects"][0]["object"]["state"]["tol"]
    assert load(pack(path, manifest, arrays)).tol == 1e-4
    manifest["objects"][0]["object"] = {"class": "brisklearn.pipeline.Pipeline", "state": {}}
    refuses(pack(path, manifest, arrays), "Pipeline lacks steps")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"shape": [10**9]}, "does not have the 8,000,000,000 bytes"),
        ({"shape": [2**64, 2**64]}, "does not have the"),
        ({"shape": [10**15, 0]}, "a shape is absurd"),
        ({"shape": [-2, -2]}, "not a short list of lengths"),
        ({"shape": [4]}, "disagrees with the manifest"),
        ({"dtype": "|O"}, "not a dtype that files hold"),
        ({"dtype": "<U0", "shape": [10**15]}, "not a dtype that files hold"),
        ({"dtype": "<M8[0s]"}, "not a dtype that files hold"),
    ],
)
def test_false_declarations_of_an_array(change, message, path):
    manifest, arrays = unpack(path)
    manifest["arrays"][0].update(change)
    refuses(pack(path, manifest, arrays), message)


@pytest.mark.parametrize("array", [np.uint8([2]).view(bool), np.uint32([2**31]).view("U1")])
def test_invalid_elements(array, path):
    manifest, arrays = unpack(path)
    manifest["arrays"][0].update(layout_of(array))
    refuses(pack(path, manifest, [array, *arrays[1:]]), "invalid values")


def test_a_false_size_in_the_directory_of_the_zip(path):
    content = bytearray(path.read_bytes())
    struct.pack_into("<II", content, content.rindex(b"PK\x01\x02") + 20, 2**31, 2**31)
    path.write_bytes(content)
    refuses(path, "declares 2,147,4")


def test_compressed_entries_are_never_expanded(path):
    refuses(pack(path, " " * 10**7, [], zipfile.ZIP_DEFLATED), "is compressed")


def test_missing_and_further_entries(path):
    manifest, arrays = unpack(path)
    for changed in (arrays[:-1], [*arrays, X]):
        refuses(pack(path, manifest, changed), "not those that the manifest lists")


def test_deep_nesting(path):
    chain = [[], *([{"shared": place}] for place in range(100))]
    refuses(rewritten(path, objects=chain), "values are nested too deeply")
    refuses(pack(path, '["\\"]]]", ' + "[" * 50_000, []), "manifest is nested too deeply")


def test_objects_that_double_at_every_step(path):
    doubling = [{"tuple": [{"shared": place}] * 2} for place in range(60)]
    refuses(rewritten(path, objects=[1, *doubling], model={"set": [{"shared": 60}]}), "absurdly")


@pytest.mark.parametrize("node", [{"shared": 0}, {"shared": -1}, {"array": -1}, {"array": 99}])
def test_references_that_lead_nowhere_or_in_a_circle(node, path):
    refuses(rewritten(path, objects=[[node]]), "a part that it lacks")


def test_an_object_array_larger_than_its_items(path):
    node = {"object_array": {"shape": [10**9], "items": [1]}}
    refuses(rewritten(path, model=node), "does not have the items")


@pytest.mark.parametrize("layout", ["csr", "csc", "coo"])
@pytest.mark.parametrize("part", ["major", "minor"])
@pytest.mark.parametrize("index", [-1, 99])
def test_sparse_indices_out_of_range(layout, part, index, path):
    save(sparse.eye_array(3, format=layout), path)
    manifest, arrays = unpack(path)
    arrays[manifest["objects"][0]["sparse"][part]["array"]][1] = index
    refuses(pack(path, manifest, arrays), "sparse matrix is malformed")


def test_impossible_states_of_random_generators(path):
    save(np.random.RandomState(0), path)
    manifest, (key,) = unpack(path)
    refuses(pack(path, manifest, [0 * key]), "state is impossible")
    text = zipfile.Path(path, "manifest.json").read_text("utf-8")
    refuses(pack(path, text.replace('["pos", 624]', '["pos", -9]'), [key]), "state is impossible")
