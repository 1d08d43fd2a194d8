from typing import Protocol, TypeAlias, type_check_only

from brisklearn._runtime.types import Array

@type_check_only
class _Mixture(Protocol):
    @property
    def weights(self) -> Array: ...
    @property
    def means(self) -> Array: ...
    @property
    def factors(self) -> Array:
        """Of the precisions: upper triangular, (k, d, d) or (1, d, d); or diagonal, (k, d)."""

# Each component's total share, and its first and second moments about its anchor. The second are
# "none", "squares" (k, d), "products" (k, d, d) or "pooled" (1, d, d).
_Moments: TypeAlias = tuple[Array, Array, Array]

def expected_moments(
    X: Array, mixture: _Mixture, anchors: Array, seconds: str, threads: int, /
) -> tuple[_Moments, float]:
    """With the mixture's shares; and the sum of the rows' log densities."""

def labelled_moments(
    X: Array, labels: Array, anchors: Array, seconds: str, threads: int, /
) -> _Moments: ...
def weighted_moments(
    X: Array, shares: Array, anchors: Array, seconds: str, threads: int, /
) -> _Moments: ...
def likeliest_components(X: Array, mixture: _Mixture, threads: int, /) -> Array: ...
def mixture_log_densities(X: Array, mixture: _Mixture, threads: int, /) -> Array: ...
def mixture_probabilities(X: Array, mixture: _Mixture, threads: int, /) -> Array: ...
def are_upper_triangular(matrices: Array, /) -> bool: ...
