"""``python -m brisklearn`` and ``%load_ext brisklearn``. Plain Python is the oracle."""

import os
import subprocess
import sys
import zipfile
from pathlib import Path
from textwrap import dedent

import pytest

from brisklearn._accelerate.state import STATE
from facilities import needs_fork, needs_proc, needs_symlinks

OURS = ("-m", "brisklearn")
DESCRIBE = """
import sys
print(sys.argv, sys.path, sys.modules["__main__"].__dict__ is globals())
for name, value in list(globals().items()):
    print(name, type(value), value if isinstance(value, str) else getattr(value, "name", None))
def fail():
    raise KeyError("last") from ValueError("first")
fail()
"""
PROGRAMS = {
    "nothing": "",
    "status": "raise SystemExit(3)",
    "message": "import sys; sys.exit('the end')",
    "syntax": "print('never')\ndef (:\n",
    "indentation": "if 1:\npass",
    "encoding": "# coding: latin-1\nprint(ascii('é'))",
    "annotations": "x: int = 1\nprint(__annotations__)",
    "ctrl-c": """
        import signal
        signal.signal(signal.SIGINT, signal.default_int_handler)
        signal.raise_signal(signal.SIGINT)""",
    "own hook": """
        import atexit, sys, traceback
        def hook(kind, error, frames):
            print(sys.excepthook is hook, frames is error.__traceback__)
            traceback.print_tb(frames)
        atexit.register(lambda: traceback.print_tb(sys.last_traceback))
        sys.excepthook = hook
        1 / 0""",
    "hook that fails": "import sys\nsys.excepthook = lambda *_: {}[1]\n1 / 0",
    "hook that exits": "import sys\nsys.excepthook = lambda *_: sys.exit(7)\n1 / 0",
    "after the end": """
        import atexit, pickle, threading
        class Own:
            def __del__(self): print("gone")
        kept = Own()
        def late(): print(type(pickle.loads(pickle.dumps(kept))) is Own)
        atexit.register(late)
        threading.Thread(target=lambda: (threading.main_thread().join(), late())).start()""",
    "open file": "file = open(1, 'w', closefd=False)\nfile.write('flushed at exit')",
    "spawn": """
        import multiprocessing, sys
        class Own: pass
        def make(): return Own(), __name__, sys.argv, sys.path
        def fail(): 1 / 0
        if __name__ == "__main__":
            context = multiprocessing.get_context("spawn")
            with context.Pool(1) as pool:
                made, *rest = pool.apply(make)
            print(type(made) is Own, rest, flush=True)
            context.Process(target=fail).start()""",
}
COUNTED = """
from brisklearn._accelerate.tally import Timer
def call():
    with Timer("Some.fit"): pass
"""


@pytest.fixture
def python(tmp_path):
    def run(*arguments, **files):
        for name, text in files.items():
            (tmp_path / f"{name}.py").write_text(dedent(text), encoding="utf-8")
        command = [sys.executable, *arguments]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, input="")
        return done.returncode, done.stdout, done.stderr

    return run


@pytest.mark.parametrize("name", PROGRAMS)
def test_a_script_behaves_as_under_plain_python(python, name):
    assert python(*OURS, "script.py", script=PROGRAMS[name]) == python("script.py")


@pytest.mark.parametrize(
    ("flags", "program"),
    [
        ([], ["folder/script.py"]),
        pytest.param([], ["./link.py"], marks=needs_symlinks),
        ([], ["-m", "folder.script"]),
        ([], ["-mfolder"]),
        ([], ["folder"]),
        ([], ["packed.zip"]),
        ([], ["-c", DESCRIBE]),
        ([], ["-c", "  print('indented')"]),
        ([], ["absent.py"]),
        ([], ["-m", "absent"]),
        (["-P"], ["folder/script.py"]),
        (["-P"], ["folder"]),
    ],
    ids=lambda words: " ".join(words)[:20],
)
def test_each_way_to_name_a_program(python, tmp_path, flags, program):
    (tmp_path / "folder").mkdir()
    for name in ("script.py", "__main__.py"):
        Path(tmp_path, "folder", name).write_text(DESCRIBE, "utf-8")
    if "./link.py" in program:
        (tmp_path / "link.py").symlink_to("folder/script.py")
    with zipfile.ZipFile(tmp_path / "packed.zip", "w") as packed:
        packed.writestr("__main__.py", DESCRIBE)
    arguments = *program, "--report", "-m", "two words"
    assert python(*flags, *OURS, *arguments) == python(*flags, *arguments)


@pytest.mark.parametrize("arguments", [[], ["--report"], ["-m"], ["--fast", "script.py"]])
def test_a_wrong_command_shows_the_usage(python, arguments):
    status, _, errors = python(*OURS, *arguments)
    assert status == 2
    assert errors.startswith("usage: python -m brisklearn")


@pytest.mark.parametrize(("ending", "status"), [("", 0), ("1 / 0", 1), ("exit(5)", 5)])
def test_the_report_comes_last_however_the_program_ends(python, ending, status):
    script = f"{COUNTED}import atexit; atexit.register(call); call()\n{ending}"
    found, printed, errors = python(*OURS, "--report", "script.py", script=script)
    assert (found, printed) == (status, "")
    assert errors.splitlines()[-1].split()[:2] == ["Some.fit", "2"]


@needs_fork
def test_a_forked_child_prints_no_report(python):
    _, _, errors = python(*OURS, "--report", "-c", "import os\nif os.fork(): os.wait()")
    assert errors == "brisklearn: no call reached the accelerator.\n"


def test_nothing_large_is_imported_before_the_program_asks(python):
    code = """if True:
        import sys
        from brisklearn._accelerate.state import STATE
        large = "numpy scipy sklearn joblib multiprocessing dask asyncio brisklearn._core"
        print(STATE.is_on, STATE.is_forced, set(large.split()) & set(sys.modules))"""
    assert python(*OURS, "--force-native", "-c", code) == (0, "True True set()\n", "")


def test_without_scikit_learn_a_program_simply_runs(python):
    code = "import sys; sys.path[:] = []; print('ran'); import sklearn.tree"
    found = python(*OURS, "-c", code)
    assert found == python("-c", code)
    assert "No module named 'sklearn'" in found[2]


def test_scikit_learn_is_accelerated_as_it_is_imported(python):
    script = """
        from sklearn.tree import DecisionTreeClassifier
        DecisionTreeClassifier().fit([[0], [1]], [0, 1])"""
    status, _, errors = python(*OURS, "--report", "--force-native", "script.py", script=script)
    assert status == 0
    assert errors.startswith("Ran in brisklearn")
    assert "DecisionTreeClassifier.fit" in errors


@pytest.mark.parametrize("workers", ["0", pytest.param("2", marks=pytest.mark.reference)])
def test_pytest_and_its_workers(python, monkeypatch, workers):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    tests = f"""{COUNTED}from brisklearn._accelerate.state import STATE
def test_one(): call(); assert STATE.is_forced
def test_two(): call(); assert STATE.is_forced"""
    command = f"--report --force-native -m pytest -p xdist.plugin -n {workers}".split()
    status, printed, errors = python(*OURS, *command, test_it=tests)
    assert status == 0, printed
    assert errors.splitlines()[-1].split()[:2] == ["Some.fit", "2"]


@pytest.mark.reference
def test_the_ipython_extension(python, tmp_path, monkeypatch):
    pytest.importorskip("IPython")
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    magics = ["load_ext", "reload_ext", "unload_ext", "load_ext", "unload_ext"]
    lines = [f"%{magic} brisklearn\nprint(STATE.is_on)" for magic in magics]
    code = "\n".join(["from brisklearn._accelerate.state import STATE", *lines])
    assert python("-m", "IPython", "-c", code)[1].split() == [
        "True",
        "True",
        "False",
        "True",
        "False",
    ]


def test_the_extensions_hooks_are_where_ipython_looks():
    import brisklearn

    brisklearn.load_ipython_extension("a shell")
    was_on = STATE.is_on
    brisklearn.unload_ipython_extension("a shell")
    assert (was_on, STATE.is_on) == (True, False)


def test_a_program_on_standard_input(tmp_path):
    def run(*words):
        command = [sys.executable, *words, "-", "--report"]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, input=DESCRIBE)
        return done.returncode, done.stdout, done.stderr

    assert run(*OURS) == run()


def test_a_class_that_was_mocked_at_the_first_call_works_afterwards(python):
    script = """
        from unittest import mock
        from sklearn import tree
        X = [[0], [1]]
        with mock.patch("sklearn.tree.DecisionTreeClassifier"):
            tree.DecisionTreeRegressor().fit(X, [0, 1])
        print(*tree.DecisionTreeClassifier().fit(X, ["a", "b"]).predict(X))"""
    assert python(*OURS, "script.py", script=script) == (0, "a b\n", "")


@needs_fork
@needs_proc
def test_a_forked_child_can_use_an_openmp_runtime_that_we_share(python, monkeypatch):
    # Preloading binds scikit-learn to our runtime, as conda's build is.
    monkeypatch.setenv("LD_PRELOAD", os.getenv("LD_PRELOAD", "") + " libgomp.so.1")
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "1")
    script = """
        import os, signal
        import numpy as np
        from sklearn.cluster import BisectingKMeans
        from sklearn.ensemble import RandomForestClassifier
        X = np.random.default_rng(0).normal(size=(2000, 4))
        RandomForestClassifier(8, n_jobs=2).fit(X, X[:, 0] > 0)
        if not os.fork():
            signal.alarm(20)
            BisectingKMeans(2, max_iter=1).fit(X)
            # Without a second thread, that fit did not enter OpenMP and showed nothing.
            os._exit(len(os.listdir("/proc/self/task")) < 2)
        print(os.wait()[1])"""
    assert python(*OURS, "script.py", script=script)[:2] == (0, "0\n")
