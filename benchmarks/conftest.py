import pytest

from measure import Trial, measure
from summary import scaling_table, speed_table

_RESULTS = pytest.StashKey[dict]()


def pytest_addoption(parser):
    group = parser.getgroup("brisklearn")
    group.addoption("--tiny", action="store_true", help="a fiftieth of the rows, once")
    group.addoption("--repeats", type=int, default=3, help="runs of which the best counts")
    group.addoption("--shapes", action="store_true", help="also the rows of shapes.py")
    group.addoption("--scaling", action="store_true", help="also memory, threads and growth")


def pytest_xdist_auto_num_workers():
    """A contestant needs all the cores to itself."""
    return 0


@pytest.fixture(scope="session")
def result_of(pytestconfig):
    """Measures a contestant on a row, once however many tests ask."""
    tiny = pytestconfig.getoption("tiny")
    repeats = 1 if tiny else pytestconfig.getoption("repeats")
    results = pytestconfig.stash.setdefault(_RESULTS, {})

    def result_of(row, contestant, **options):
        if row.needs and not tiny and not row.needs.exists():
            pytest.skip(f"{row.needs} is absent; see benchmarks/README.md.")
        trial = Trial(row.name, contestant, **{"tiny": tiny, "repeats": repeats, **options})
        if trial not in results:
            results[trial] = measure(trial)
        return results[trial]

    return result_of


@pytest.hookimpl(trylast=True)
def pytest_terminal_summary(terminalreporter, config):
    results = config.stash.get(_RESULTS, {})
    note = " (tiny: these figures mean nothing)" if config.getoption("tiny") else ""
    for title, table in (("speed", speed_table), ("scaling", scaling_table)):
        if lines := table(results):
            terminalreporter.section(title + note)
            terminalreporter.write_line("\n".join(lines))
