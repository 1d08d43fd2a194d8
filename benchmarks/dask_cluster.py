"""Two Dask workers beside one process: python benchmarks/dask_cluster.py [words of a title ...]

Beside the least wall time, it gives what a busy machine changes less: the CPU time of the workers
and of this process, which has the scheduler too, and the round trips and tasks.
"""

import sys
import time

import dask.array as da
import numpy as np
from distributed import Client, LocalCluster, get_task_stream, wait

import brisklearn.dask
from brisklearn import cluster, decomposition, linear_model, neighbors


class CountingClient(Client):
    n_graphs = n_messages = 0

    def get(self, *arguments, **options):
        self.n_graphs += 1
        return super().get(*arguments, **options)

    def run(self, *arguments, **options):
        self.n_messages += 1
        return super().run(*arguments, **options)


def least_times(client, work, *arguments):
    """The wall time, and the CPU time of the workers and of this process."""

    def on_workers():
        return sum(client.run(time.process_time).values())

    times = []
    for _ in range(3):
        workers, own, start = on_workers(), time.process_time(), time.perf_counter()
        work(*arguments)
        wall, own = time.perf_counter() - start, time.process_time() - own
        times.append((wall, on_workers() - workers, own))
    return np.min(times, axis=0)


def traffic(client, work, *arguments):
    with get_task_stream(client) as stream:
        client.n_graphs = client.n_messages = 0
        work(*arguments)
    return f"{client.n_graphs} graphs of {len(stream.data)} tasks, {client.n_messages} messages"


def spread_data():
    """Rows about 32 centres, a noisy linear target, and whether it is positive."""
    centres = np.random.default_rng(0).normal(size=(32, 32))
    rng = da.random.default_rng(0)
    groups = rng.integers(32, size=2_000_000, chunks=250_000)
    rows = groups.map_blocks(centres.take, axis=0, new_axis=1, chunks=(250_000, 32), dtype=float)
    X = (rows + rng.normal(size=rows.shape, chunks=rows.chunks)).astype(np.float32).persist()
    y = ((X * centres[0]).sum(axis=1) + 8 * rng.normal(size=len(X), chunks=250_000)).persist()
    spread = X, y, (y > 0).persist()
    wait(spread)
    return spread


def main(client):
    spread = spread_data()
    in_memory = da.compute(*spread)
    first_rows = in_memory[0][:1000]
    tasks = {
        "k-means, 10 steps": (
            cluster.KMeans,
            lambda make, X, *_: make(32, init=first_rows[:32], max_iter=10, tol=0).fit(X),
        ),
        "k-means, seeded": (cluster.KMeans, lambda make, X, *_: make(32, random_state=0).fit(X)),
        "PCA": (decomposition.PCA, lambda make, X, *_: make(8).fit(X)),
        "1,000 queries": (
            neighbors.NearestNeighbors,
            lambda make, X, *_: make().fit(X).kneighbors(first_rows),
        ),
        "least squares": (linear_model.LinearRegression, lambda make, X, y, _: make().fit(X, y)),
        "ridge": (linear_model.Ridge, lambda make, X, y, _: make().fit(X, y)),
        "logistic": (linear_model.LogisticRegression, lambda make, X, _, y: make().fit(X, y)),
    }
    for title, (local, work) in tasks.items():
        if sys.argv[1:] and not any(word in title for word in sys.argv[1:]):
            continue
        on_dask = work, getattr(brisklearn.dask, local.__name__), *spread
        counts = traffic(client, *on_dask)
        wall, workers, own = least_times(client, *on_dask)
        alone, _, alone_cpu = least_times(client, work, local, *in_memory)
        print(
            f"{title}: Dask {wall:.2f} s, one process {alone:.2f} s ({wall / alone:.1f} times)\n"
            f"    CPU {workers:.2f} s on the workers and {own:.2f} s here, "
            f"against {alone_cpu:.2f} s; {counts}"
        )


if __name__ == "__main__":
    scheduler = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    options = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": scheduler}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **options) as workers,
        CountingClient(workers) as client,
    ):
        main(client)
