"""Two Dask workers beside one process: python benchmarks/dask_cluster.py"""

import time

import dask.array as da
import numpy as np
from distributed import Client, LocalCluster, wait

import brisklearn.dask
from brisklearn import cluster, decomposition, neighbors


def least_time(work, table):
    times = []
    for _ in range(2):
        start = time.perf_counter()
        work(*table)
        times.append(time.perf_counter() - start)
    return min(times)


def main():
    centres = np.random.default_rng(0).normal(size=(32, 32))
    rng = da.random.default_rng(0)
    groups = rng.integers(32, size=2_000_000, chunks=250_000)
    rows = groups.map_blocks(centres.take, axis=0, new_axis=1, chunks=(250_000, 32), dtype=float)
    spread = (rows + rng.normal(size=rows.shape, chunks=rows.chunks)).astype(np.float32).persist()
    wait(spread)
    X = spread.compute()
    tasks = {
        "k-means, 10 steps": (
            cluster.KMeans,
            lambda make, table: make(32, init=X[:32], max_iter=10, tol=0).fit(table),
        ),
        "k-means, seeded": (
            cluster.KMeans,
            lambda make, table: make(32, random_state=0).fit(table),
        ),
        "PCA": (decomposition.PCA, lambda make, table: make(8).fit(table)),
        "1,000 queries": (
            neighbors.NearestNeighbors,
            lambda make, table: make().fit(table).kneighbors(X[:1000]),
        ),
    }
    for title, (local, work) in tasks.items():
        on_dask = least_time(work, (getattr(brisklearn.dask, local.__name__), spread))
        print(f"{title}: Dask {on_dask:.2f} s, one process {least_time(work, (local, X)):.2f} s")


if __name__ == "__main__":
    scheduler = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    options = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": scheduler}
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as workers, Client(workers):
        main()
