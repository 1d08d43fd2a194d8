"""Giving a sparse result back in the user's container."""

from typing import Any

from brisklearn._runtime.types import Output, Sparse


def in_container_of(X: Any, result: Sparse, layout: str) -> Output:
    """The result as "csr" or "csc": a SciPy matrix if ``X`` is one, else a SciPy array."""
    from scipy import sparse

    container = "matrix" if isinstance(X, sparse.spmatrix) else "array"
    return getattr(sparse, f"{layout}_{container}")(result)
