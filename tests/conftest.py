import os

import joblib
import pytest
from hypothesis import HealthCheck, settings

from brisklearn import _core

os.environ.setdefault("MPLBACKEND", "Agg")
settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=40,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--renew-pictures", action="store_true", help="redraw those of the manual")


def pytest_xdist_auto_num_workers(config):
    """Each worker imports and collects anew, which pays only on the whole suite."""
    return 0 if config.args_source is pytest.Config.ArgsSource.ARGS else min(joblib.cpu_count(), 8)


def pytest_xdist_setupnodes():
    """Workers share the cores, so the oracles' threads may not spin while they are idle."""
    os.environ.setdefault("OMP_WAIT_POLICY", "passive")
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


@pytest.fixture(params=_core.simd_levels())
def simd_level(request):
    """Runs the test once for each build of the kernels that this CPU can run."""
    chosen = _core.simd_level()
    _core.select_simd_level(request.param)
    yield request.param
    _core.select_simd_level(chosen)
