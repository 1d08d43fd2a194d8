import os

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


@pytest.fixture(params=_core.simd_levels())
def simd_level(request):
    """Runs the test once for each build of the kernels that this CPU can run."""
    chosen = _core.simd_level()
    _core.select_simd_level(request.param)
    yield request.param
    _core.select_simd_level(chosen)
