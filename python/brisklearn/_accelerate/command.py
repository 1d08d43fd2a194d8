"""The command line: turn the accelerator on, then start the program just as Python would."""

import atexit
import builtins
import linecache
import os
import runpy
import sys
import textwrap
from contextlib import suppress
from importlib.machinery import BuiltinImporter, SourceFileLoader
from types import CodeType, ModuleType, TracebackType
from typing import Any, NoReturn

from brisklearn._accelerate.frames import drop_unseen, unseen
from brisklearn._accelerate.switch import Acceleration, accelerate
from brisklearn._runtime.system import folder_of_standard_input, locate_script

_USAGE = """\
usage: python -m brisklearn [--report] [--force-native]
                            (script | -m module | -c code | -) [arg ...]"""
_HELP = """
Runs a Python program, with scikit-learn's estimators and metrics on brisklearn's engines.

  --report        at exit, list the calls that ran in brisklearn, and why the others did not
  --force-native  use brisklearn also where scikit-learn would be as fast; for tests"""


def main(arguments: list[str]) -> None:
    options = set()
    while arguments and arguments[0].startswith("-") and arguments[0][:2] not in ("-m", "-c", "-"):
        option, *arguments = arguments
        if option in ("-h", "--help"):
            print(_USAGE, _HELP, sep="\n")
            return
        if option not in ("--report", "--force-native"):
            _refuse(f"unknown option {option}")
        options.add(option)
    if arguments in ([], ["-m"], ["-c"]):
        _refuse("name a script, a module or code to run")
    acceleration = accelerate(force_native="--force-native" in options)
    if "--report" in options:
        # The first handler to register runs last, so the report holds the others' calls too.
        atexit.register(_print_report, acceleration, os.getpid())
    try:
        _run(*arguments)
    except SystemExit:
        raise
    except BaseException as error:
        _show_only(error.__traceback__)
        raise


def _refuse(problem: str) -> NoReturn:
    print(_USAGE, f"python -m brisklearn: {problem}", sep="\n", file=sys.stderr)
    sys.exit(2)


def _print_report(acceleration: Acceleration, process: int) -> None:
    if os.getpid() == process:
        with suppress(AttributeError, OSError, ValueError):
            sys.stdout.flush()
        print(acceleration.report(), file=sys.__stderr__)


def _run(program: str, *arguments: str) -> None:
    module = sys.modules["__main__"] = ModuleType("__main__")
    namespace = vars(module)
    namespace.update(__loader__=BuiltinImporter)
    if sys.version_info < (3, 14):
        namespace.update(__annotations__={})
    namespace.update(__builtins__=builtins)
    # runpy's public functions take the module away again before threads and atexit handlers end.
    run_module = runpy._run_module_as_main  # type: ignore[attr-defined]
    if program[:2] in ("-m", "-c"):
        text, *rest = (program[2:], *arguments) if program[2:] else arguments
        sys.argv[:] = program[:2], *rest
        if program[:2] == "-m":
            run_module(text)
        else:
            _search_first("")
            exec(_compile_command(text), namespace)
        return
    sys.argv[:] = program, *arguments
    if program == "-":
        _search_first(folder_of_standard_input())
        namespace.update(__file__="<stdin>", __cached__=None)
        exec(compile(sys.stdin.buffer.read(), "<stdin>", "exec"), namespace)
        return
    path, folder = locate_script(program)
    if _holds_modules(path):
        sys.path[: not sys.flags.safe_path] = [path]
        run_module("__main__", alter_argv=False)
    else:
        source = _read(path)
        _search_first(folder)
        loader = SourceFileLoader("__main__", path)
        namespace.update(__file__=path, __cached__=None, __loader__=loader)
        exec(compile(source, path, "exec"), namespace)


def _compile_command(text: str) -> CodeType:
    """The code after ``-c``. Python 3.13 shows its lines in tracebacks, and 3.14 dedents it."""
    if sys.version_info >= (3, 14):
        text = textwrap.dedent(text)
    code = compile(text, "<string>", "exec")
    if remember := getattr(linecache, "_register_code", None):
        remember(code, text + "\n", "<string>")
    return code


def _search_first(folder: str) -> None:
    if not sys.flags.safe_path:
        sys.path[0] = folder


def _holds_modules(path: str) -> bool:
    """Whether this is a folder or a zip file."""
    for hook in sys.path_hooks:
        with suppress(ImportError):
            return hook(path) is not None
    return False


def _read(path: str) -> bytes:
    try:
        with open(path, "rb") as file:
            return file.read()
    except OSError as error:
        why = f"[Errno {error.errno}] {error.strerror}"
        print(f"{sys.orig_argv[0]}: can't open file {path!r}: {why}", file=sys.stderr)
        sys.exit(2)


def _show_only(frames: TracebackType | None) -> None:
    """Give the program's hook only its own frames. Python still ends the process in its own way."""
    while frames is not None and frames.tb_frame.f_globals is globals():
        frames = frames.tb_next
    programs_hook = sys.excepthook

    @unseen
    def hook(kind: type[BaseException], error: BaseException, _: Any) -> None:
        sys.excepthook, sys.last_traceback = programs_hook, frames
        try:
            programs_hook(kind, error.with_traceback(frames), frames)
        except BaseException as failure:
            drop_unseen(failure)
            raise

    sys.excepthook = hook
