from collections.abc import Callable

from brisklearn._runtime.types import Array, Rows

compiler: str

def simd_level() -> str: ...
def simd_levels() -> list[str]: ...
def select_simd_level(name: str) -> None: ...
def forecast(work: Callable[[], object]) -> tuple[float, float, int]:
    """Runs the loops of ``work`` on this thread alone: their seconds, those on their threads, and
    the number of barriers."""

def largest_magnitude(X: Array, threads: int) -> float:
    """The largest absolute value, or NaN if there is one."""

def survey_sparse(X: Rows, /) -> tuple[bool, float]:
    """Whether each row's entries are sorted, distinct and not zero; and their largest magnitude."""
