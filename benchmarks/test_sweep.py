"""Every estimator and metric with default settings. Only quality is asserted, never a time."""

import pytest

import everyday
import sweep
from contestants import OURS


def test_sweep(pytestconfig, capsys):
    is_tiny = pytestconfig.getoption("tiny")
    if not is_tiny and not pytestconfig.getoption("shapes"):
        pytest.skip("Pass --shapes.")
    paths, shapes = sweep.shared_paths(), ["small"] if is_tiny else list(everyday.SHAPES)
    ours, theirs = (sweep.measure(name, paths, shapes, is_tiny) for name in (OURS, "sklearn"))
    assert ours.keys() == theirs.keys()
    if not is_tiny:
        with capsys.disabled():
            print("", *sweep.report(ours, theirs), sep="\n")
        assert sweep.worse_scores(ours, theirs) == []
