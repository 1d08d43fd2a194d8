"""What the runtime tests run in a process of its own: python -m runtime.children FUNCTION NAME"""

import multiprocessing
import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_info, threadpool_limits

from brisklearn._runtime.threads import single_threaded_blas
from runtime.threads import threads_started
from runtime.workloads import ESTIMATORS, LARGER, LONG_CALLS, SMALL, THREADED, table

PATIENCE = 120


@contextmanager
def child(function, *arguments, **variables):
    command = [sys.executable, "-m", __name__, function.__name__, *arguments]
    options = {"cwd": Path(__file__).parents[1], "env": {**os.environ, **variables}}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def output_of(function, *arguments, **variables):
    with child(function, *arguments, **variables) as process:
        printed = process.communicate(timeout=PATIENCE)[0]
    assert process.returncode == 0
    return printed


def press_ctrl_c(seconds):
    """Returns when it is due. A call that keeps the GIL delays it, and so is seen to be late."""
    # Windows handles Ctrl-C on a thread of its own, and there os.kill would end the process.
    send = signal.raise_signal if sys.platform == "win32" else partial(os.kill, os.getpid())
    due = time.monotonic() + seconds
    threading.Timer(seconds, send, [signal.SIGINT]).start()
    return due


def interrupt(name):
    """Prints the seconds from Ctrl-C to the end of the call."""
    signal.signal(signal.SIGINT, signal.default_int_handler)  # Background jobs ignore it.
    long = LONG_CALLS[name]
    X, y = table(*long.shape)
    rows = slice(None if long.fits_all else SMALL[0])
    model = ESTIMATORS[long.estimator]().fit(X[rows], y[rows])
    expected, settings = model.predict(X[:20]), model.get_params()
    model.set_params(**long.settings(X))
    due = press_ctrl_c(0.4)  # Past the checks of the input.
    try:
        long.call(model, X, y)
    except KeyboardInterrupt:
        print(time.monotonic() - due)
    else:
        sys.exit("The call ended by itself.")
    np.testing.assert_array_equal(model.set_params(**settings).predict(X[:20]), expected)


def exit_during_fits(n_jobs):
    class SlowToGo:
        def __del__(self, sleep=time.sleep):
            sleep(0.4)

    def refit(model, rows):
        while True:
            model.fit(X[:rows], y[:rows])

    X, y = table(20_000, 10)
    forest = ESTIMATORS["RandomForestClassifier"]
    # During the shutdown one fit looks for Ctrl-C, and the other comes to its end.
    for trees, rows in ((5000, len(X)), (20, 2000)):
        model = forest().set_params(n_estimators=trees, n_jobs=int(n_jobs))
        threading.Thread(target=refit, args=(model, rows), daemon=True).start()
    time.sleep(0.5)
    sys.slow_to_go = SlowToGo()


def fit_and_predict(name, shape=None, **settings):
    X, y = table(*(shape or LARGER.get(name, THREADED)))
    return ESTIMATORS[name]().set_params(**settings).fit(X, y).predict(X[: len(X) // 4])


def fork(name):
    X, y = table(*LARGER.get(name, THREADED))
    expected = fit_and_predict(name, n_jobs=2)
    model = ESTIMATORS[name]().set_params(n_jobs=2).fit(X, y)
    with multiprocessing.get_context("fork").Pool(2) as pool:
        refitted = pool.apply_async(fit_and_predict, [name], {"n_jobs": 2})
        reused = pool.apply_async(model.predict, [X[: len(expected)]])
        for result in (refitted, reused):
            np.testing.assert_array_equal(result.get(PATIENCE / 2), expected)
    np.testing.assert_array_equal(fit_and_predict(name, n_jobs=2), expected)


def helpers_around_a_fork():
    """Prints how many there are after a fit; then in the child and the parent, before and after."""

    def show():
        tasks = Path("/proc/self/task").iterdir()
        print(sum((task / "comm").read_text() == "marked\n" for task in tasks) - 1, flush=True)

    fit_and_predict("RandomForestClassifier", n_jobs=1)
    Path("/proc/self/comm").write_text("marked")  # Later threads inherit the name.
    fit_and_predict("RandomForestClassifier", n_jobs=3)
    show()
    if child := os.fork():
        os.wait()
    show()
    fit_and_predict("RandomForestClassifier", n_jobs=3)
    show()
    if not child:
        os._exit(0)


def fit_in_a_signal_handler():
    def handle(*_):
        found.append(fit_and_predict("MLPClassifier", n_jobs=2))
        raise KeyboardInterrupt

    found, expected = [], fit_and_predict("MLPClassifier", n_jobs=2)
    forest = ESTIMATORS["RandomForestClassifier"]().set_params(n_estimators=5000, n_jobs=2)
    X, y = table(50_000, 10)
    signal.signal(signal.SIGINT, handle)
    press_ctrl_c(0.3)
    with suppress(KeyboardInterrupt):
        forest.fit(X, y)
    np.testing.assert_array_equal(found, [expected])


def blas_threads_held():
    def count():
        return max(each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas")

    def held():
        with single_threaded_blas():
            return count()

    held()  # Loads SciPy's BLAS.
    with threadpool_limits(3, "blas"), ThreadPoolExecutor(1) as pool:
        print(held(), pool.submit(held).result(), count())


def refit(name):
    """Prints the bytes by which the last 800 of 1,000 refits raise resident memory."""
    X, y = table(*SMALL)
    model, resident = ESTIMATORS[name](), []
    for count in (200, 800):
        for _ in range(count):
            model.fit(X.copy(), y).predict(X[:5])
        resident.append(int(Path("/proc/self/statm").read_text().split()[1]))
    print((resident[1] - resident[0]) * os.sysconf("SC_PAGE_SIZE"))


def count_threads():
    for name in ESTIMATORS:
        fit_and_predict(name)
        print(threads_started(lambda name=name: fit_and_predict(name)))


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
