import pytest


@pytest.fixture(scope="module")
def _cluster_client():
    distributed = pytest.importorskip("distributed")
    options = {"host": "127.0.0.1", "dashboard_address": None, "memory_limit": None}
    # Without this, the scheduler's HTTP server would take port 8787, on every interface.
    options["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture
def client(_cluster_client, _in_this_thread):
    """Runs the test's Dask work on two worker processes."""
    import dask

    _cluster_client.wait_for_workers(2, timeout=60)
    with _cluster_client.as_current(), dask.config.set(scheduler="dask.distributed"):
        yield _cluster_client


@pytest.fixture(autouse=True)
def _in_this_thread():
    """Tests without ``client`` run the same graphs here, which allows many more cases."""
    with pytest.importorskip("dask").config.set(scheduler="synchronous"):
        yield
