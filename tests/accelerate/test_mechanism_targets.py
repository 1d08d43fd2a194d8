"""Everything that the families and the carriers list, against the installed libraries."""

import inspect
import sys
from importlib import import_module
from importlib.util import find_spec

import brisklearn
from brisklearn._accelerate import clusters, processes, switch
from brisklearn._accelerate.borrowing import original
from brisklearn._accelerate.coverage import all_targets

TARGETS = all_targets()


def holder_of(target):
    module = import_module(target.module)
    return module if target.owner is None else getattr(module, target.owner)


def layers(target):
    """The method or function, and all that its decorators hold in their closures."""
    found, pending = [], [inspect.getattr_static(holder_of(target), target.name)]
    while pending:
        found.append(function := getattr(each := pending.pop(), "fn", each))
        held = inspect.getclosurevars(function).nonlocals.values()
        pending += [each for each in held if inspect.isfunction(each) and each not in found]
    return found


def is_patched(target):
    return any(each.__globals__["__name__"].endswith(".dispatch") for each in layers(target))


def test_every_target_is_patched_once_and_keeps_its_signature():
    assert len({(each.module, each.owner, each.name) for each in TARGETS}) == len(TARGETS)
    before = [getattr(holder_of(target), target.name) for target in TARGETS]
    with brisklearn.accelerate():
        for target, plain in zip(TARGETS, before, strict=True):
            patched = getattr(holder_of(target), target.name)
            assert is_patched(target), target
            assert inspect.signature(patched) == inspect.signature(plain), target
            assert (patched.__name__, patched.__doc__) == (plain.__name__, plain.__doc__)
            # Otherwise a name that was imported earlier would miss the accelerator.
            assert target.owner is not None or patched is plain, target


def test_every_adapter_takes_what_the_original_takes():
    """Some hand their last arguments on unread, and some serve classes that take fewer."""
    for target in TARGETS:
        adapter = getattr(import_module(f"brisklearn._accelerate.{target.adapters}"), target.name)
        ours = inspect.signature(adapter)
        theirs = inspect.signature(original(getattr(holder_of(target), target.name))).parameters
        by_place = [name for name, p in theirs.items() if p.kind == p.POSITIONAL_OR_KEYWORD]
        by_name = {name: name for name, p in theirs.items() if p.kind == p.KEYWORD_ONLY}
        given = ours.bind(*by_place, **by_name).arguments
        for name, own in ours.parameters.items():
            if name in theirs:
                assert (own.kind, own.default) == (theirs[name].kind, theirs[name].default), target
            if isinstance(given.get(name), str):
                assert given[name] == name, target
        if any(p.kind == p.VAR_KEYWORD for p in theirs.values()):
            ours.bind(*by_place, routed=None)


def test_undo_restores_everything():
    def everything():
        patched = [*switch._CARRIERS, *switch._HELPERS]
        modules = [sys.modules[name] for name in patched if name in sys.modules]
        classes = [each for module in modules for each in vars(module).values()]
        holders = [*map(holder_of, TARGETS), *modules, *filter(inspect.isclass, classes)]
        names = [{name: id(value) for name, value in vars(each).items()} for each in holders]
        return names, list(map(layers, TARGETS)), list(sys.meta_path)

    import_module("sklearn.ensemble")
    list(map(holder_of, TARGETS))
    before = everything()
    with brisklearn.accelerate():
        assert everything()[0] != before[0]
    assert everything() == before
    assert not any(map(is_patched, TARGETS))


def test_every_carrier_finds_what_it_wraps():
    patches = processes.PATCHES | clusters.PATCHES
    assert patches.keys() == switch._CARRIERS.keys()
    for name in processes.PATCHES:
        if find_spec(name.partition(".")[0]):
            expected = 2 if name == "multiprocessing.pool" else 1
            assert len(patches[name](import_module(name))) == expected
