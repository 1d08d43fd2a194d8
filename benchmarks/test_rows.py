"""Every row, for each installed contestant. Only quality is asserted, never a time."""

from importlib.util import find_spec

import pytest

from contestants import OURS, is_installed
from measure import BY_NAME
from rows import ROWS

# Scores on a fiftieth of the rows are that much noisier.
TINY_SLACK = 8


class Playback:
    """A clock that shows pytest-benchmark the times measured in a contestant's own process."""

    now = 0.0

    def read(self):
        return self.now

    def advance(self, runs):
        self.now += next(runs)


CLOCK = Playback()


def pytest_generate_tests(metafunc):
    rows = BY_NAME.values() if metafunc.config.getoption("shapes") else ROWS
    if "contestant" not in metafunc.fixturenames:
        metafunc.parametrize("row", rows, ids=lambda row: row.name)
        return
    entries = [(row, name) for row in rows for name in (OURS, *row.peers) if is_installed(name)]
    ids = [f"{row.name}-{name}" for row, name in entries]
    metafunc.parametrize(("row", "contestant"), entries, ids=ids)


@pytest.mark.benchmark(timer=CLOCK.read)
def test_speed(row, contestant, benchmark, result_of, pytestconfig):
    if row.helper and find_spec(row.helper) is None:
        pytest.skip(f"Needs the package {row.helper}.")
    result = result_of(row, contestant)
    benchmark.group = row.name
    benchmark.extra_info.update(result)
    benchmark.pedantic(CLOCK.advance, [iter(result["seconds"])], rounds=len(result["seconds"]))
    if contestant == OURS:
        ours, theirs = result["quality"], result_of(row, "sklearn")["quality"]
        slack = TINY_SLACK if pytestconfig.getoption("tiny") else 1
        assert row.task.is_as_good(ours, theirs, slack), f"ours {ours}, scikit-learn's {theirs}"


def test_scaling(row, result_of, pytestconfig):
    if not pytestconfig.getoption("scaling"):
        pytest.skip("Pass --scaling.")
    one, two = result_of(row, OURS, threads=1), result_of(row, OURS, threads=2, memory=True)
    result_of(row, OURS, threads=2, growth=10, repeats=1)
    assert one["quality"] == pytest.approx(two["quality"], rel=1e-12)
