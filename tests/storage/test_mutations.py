"""Seeded mutations of model files go to load, and what loads is used. Nothing may crash or hang."""

import copy
import json
import multiprocessing
import random
import signal
import warnings
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest

from brisklearn import load, save
from contract.discovery import for_each_case
from facilities import needs_fork
from storage.editing import layout_of, pack, unpack
from storage.values import VALUES, described

PATIENCE = 30  # Seconds for one file, which takes a millisecond.
HEADROOM = 2**31
INTEGERS = [-(2**63), -(2**31), -2, -1, 0, 1, 2, 3, 1000, 2**31 - 1, 2**31, 2**32, 2**63 - 1]
FLOATS = [np.nan, np.inf, -np.inf, 0.0, -1.0, 1e-320, 1e38, 1e308]
NODES = [*INTEGERS, 2**70, None, True, "", "auto", 0.5, -1e308, [], {"float": "nan"}, {"tuple": []}]


def flip_bytes(rng, content):
    changed = bytearray(content)
    for _ in range(rng.choice([1, 1, 5])):
        start = rng.randrange(len(changed))
        filler = rng.choice([rng.randbytes(1), b"\xff" * 4, b"\0" * 4])
        changed[start : start + rng.choice([len(filler), len(filler), 0, 30])] = filler
    return changed


def places_in(node):
    """Each (container, key) of a JSON value."""
    if isinstance(node, (list, dict)):
        for key in list(node) if isinstance(node, dict) else range(len(node)):
            yield node, key
            yield from places_in(node[key])


def change_manifest(rng, manifest):
    places = list(places_in(manifest["objects"])) + list(places_in(manifest["model"]))
    # Parameters outnumber the fitted values, and matter less.
    weights = [5 if str(key).strip("_") != str(key) else 1 for _, key in places]
    (holder, key), (other, other_key) = rng.choices(places, weights, k=2)
    choice = rng.random()
    if choice < 0.1:
        del holder[key]
    elif choice < 0.35:
        holder[key] = copy.deepcopy(other[other_key])
    elif choice < 0.7 and type(holder[key]) is int:
        holder[key] += rng.choice([-1, 1, 100])
    else:
        holder[key] = copy.deepcopy(rng.choice(NODES))


def changed_elements(rng, array):
    changed = array.copy()
    if changed.size and changed.dtype.kind in "iuf":
        value = rng.choice(FLOATS if changed.dtype.kind == "f" else INTEGERS)
        value = rng.choice([value, value, rng.randrange(changed.size + 1), changed.max() + 1])
        where = rng.choice([slice(None), 0, -1, *[rng.randrange(changed.size)] * 3])
        changed.flat[where] = np.array(value).astype(changed.dtype)
    return changed


def changed_form(rng, array):
    array = np.atleast_1d(array)
    forms = [array[:0], array[1:], array[..., :0], array[..., :-1], array[::-1], array.T]
    forms += [array.ravel(), array[None], np.concatenate([array, array]), np.tile(array, 2)]
    if array.dtype.kind in "biuf":
        forms += [array.astype(code) for code in ("?", "u1", "i4", "i8", "f4", "f8", "c16", "U3")]
    return rng.choice(forms).copy("K")


def write_mutant(rng, path, content, manifest, arrays):
    if rng.random() < 0.15:
        path.write_bytes(flip_bytes(rng, content))
        return
    manifest, arrays = json.loads(json.dumps(manifest)), list(arrays)  # The quickest deep copy.
    for _ in range(rng.choice([1, 1, 1, 2, 3])):
        if arrays and rng.random() < 0.6:
            index = rng.randrange(len(arrays))
            arrays[index] = rng.choice([changed_elements, changed_form])(rng, arrays[index])
            manifest["arrays"][index].update(layout_of(arrays[index]))
        elif manifest["objects"]:
            change_manifest(rng, manifest)
    pack(path, manifest, arrays)


def try_mutants(original, mutant, uses, count, n_loaded):
    """Runs in a child process, whose memory is bounded so that a lapse harms nothing else."""
    if (usage := Path("/proc/self/statm")).exists():
        import resource

        most = int(usage.read_text().split()[0]) * resource.getpagesize() + HEADROOM
        with suppress(ValueError):  # There is a lower limit already.
            resource.setrlimit(resource.RLIMIT_AS, (most, most))
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    warnings.simplefilter("ignore")
    parts = original.read_bytes(), *unpack(original)
    for seed in range(count):
        signal.alarm(PATIENCE)
        write_mutant(random.Random(f"{original.name} {seed}"), mutant, *parts)
        try:
            model = load(mutant)
        except ValueError:
            continue
        n_loaded.value += 1
        for use in uses:
            try:
                use(model)
            except SystemError:
                raise
            except Exception:
                pass


def assert_survives(model, name, uses, count, folder):
    original, mutant = folder / f"{name}.brisk", folder / "mutant.brisk"
    save(model, original)
    context = multiprocessing.get_context("fork")
    n_loaded = context.RawValue("i")
    child = context.Process(target=try_mutants, args=(original, mutant, uses, count, n_loaded))
    child.start()
    child.join()
    fate = {-signal.SIGALRM: "hung", 1: "raised"}.get(child.exitcode, "crashed")
    assert child.exitcode == 0, f"It {fate} ({child.exitcode}) on {mutant}."
    assert n_loaded.value, "No mutant got past load, so no model was tried."


pytestmark = [needs_fork, pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")]
few_or_many = pytest.mark.parametrize("count", [25, pytest.param(500, marks=pytest.mark.reference)])


@few_or_many
@for_each_case()
def test_mutated_models(case, count, tmp_path):
    X, *rest = case.arguments()
    fitted = case.fresh().fit(X, *rest)
    case.results(fitted, X)  # Whatever this imports, the child inherits.
    uses = [lambda model, name=name: getattr(model, name)(X) for name in case.methods(fitted)]
    if case.use is not None:
        uses.append(lambda model: case.use(model, X))
    assert_survives(fitted, case.name, [*uses, repr], count, tmp_path)


@few_or_many
@pytest.mark.parametrize("name", ["sparse", "generators", "distributions", "scorers"])
def test_mutated_values(name, count, tmp_path):
    uses = [described, lambda sources: [source.integers(7, size=700) for source in sources]]
    assert_survives(VALUES[name], name, uses, count, tmp_path)


def test_a_crash_is_noticed(tmp_path):
    uses = [lambda model: signal.raise_signal(signal.SIGKILL)]
    with pytest.raises(AssertionError, match="crashed"):
        assert_survives(VALUES["sparse"], "sparse", uses, 40, tmp_path)
