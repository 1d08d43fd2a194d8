"""What a kernel is; the constant and the noise; sums and products.

Every kernel here is stationary, so the covariance of a set of rows is one number for the diagonal
and one for each pair. Gradients run backwards through the expression: a kernel is told how much
the likelihood gains from each of its entries, so no matrix per hyperparameter is ever formed.
"""

from __future__ import annotations

from numbers import Real
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np

from brisklearn._input.numbers import check_matrix
from brisklearn._runtime.errors import ParameterError
from brisklearn._runtime.memory import require_memory
from brisklearn._runtime.types import Array, Data
from brisklearn._runtime.valid import Kind, NonNegative, Positive, Values, check_parameters
from brisklearn.base import BaseEstimator, clone
from brisklearn.exceptions import UnsupportedParameterError
from brisklearn.gaussian_process._covariance import Covariance, pairs_times

Bounds = Literal["auto", "fixed"] | Positive | Values
# The share of the target's variance that a search first takes for noise.
_TYPICAL_NOISE = 0.1


class Kernel(BaseEstimator):
    """The base of the kernels in this module; not for subclassing.

    Examples
    --------
    >>> kernel = 4 * RBF(2.0) + WhiteKernel(0.5)
    >>> kernel([[0], [2]]).round(2).tolist()
    [[4.5, 2.43], [2.43, 4.5]]
    """

    # Makes `np.float64(2) * kernel` come to __rmul__.
    __array_ufunc__ = None

    def __call__(self, X: Data, Y: Data = None) -> Array:
        """The covariance of the rows of ``X`` with those of ``Y``, or with each other.

        Noise appears only on the diagonal, and only when ``Y`` is left out.
        """
        self._check()
        rows = check_matrix(X, dtype=np.float64)
        others = rows if Y is None else check_matrix(Y, "Y", dtype=np.float64)
        if rows.shape[1] != others.shape[1]:
            raise ValueError(f"X has {rows.shape[1]} columns, but Y has {others.shape[1]}.")
        require_memory(32 * len(rows) * len(others), "This covariance matrix", "Pass fewer rows.")
        if Y is None:
            return self._within(rows).matrix(len(rows))
        return self._matrix_between(rows, others)

    def diag(self, X: Data) -> Array:
        """The diagonal of ``self(X)``."""
        self._check()
        rows = check_matrix(X, dtype=np.float64)
        return np.full(len(rows), self._within(rows[:1]).diagonal)

    @property
    def theta(self) -> Array:
        """The logarithms of the hyperparameters that are not "fixed", from left to right."""
        self._check()
        values: Array = np.hstack([leaf._values() for leaf in self._leaves()])
        with np.errstate(divide="ignore"):
            return np.log(values[self._free()])

    def clone_with_theta(self, theta: Data) -> Self:
        """A copy with another ``theta``."""
        logarithms = np.asarray(theta, dtype=np.float64)
        if logarithms.shape != (shape := self.theta.shape):
            raise ValueError(f"theta must have shape {shape}, got {logarithms.shape}.")
        copy = clone(self)
        remaining = np.exp(logarithms)
        for leaf in copy._leaves():
            if leaf._bounds() is not None:
                values, remaining = np.split(remaining, [leaf._values().size])
                setattr(leaf, leaf._name, values if leaf._values().ndim else float(values[0]))
        return copy

    def __add__(self, other: Kernel | float) -> Sum:
        return Sum(self, _as_kernel(other))

    def __radd__(self, other: float) -> Sum:
        return Sum(_as_kernel(other), self)

    def __mul__(self, other: Kernel | float) -> Product:
        return Product(self, _as_kernel(other))

    def __rmul__(self, other: float) -> Product:
        return Product(_as_kernel(other), self)

    def _check(self) -> None:
        for leaf in self._leaves():
            check_parameters(leaf)

    def _matrix_between(self, X: Array, Y: Array) -> Array:
        links = self._between(X, Y)
        return np.asarray(links) if np.ndim(links) else np.full((len(X), len(Y)), links)

    def _flat_bounds(self) -> Array:
        """A row (low, high) for each entry of ``theta``; NaN where the data is to decide."""
        free = [bounds for leaf in self._leaves() if (bounds := leaf._bounds()) is not None]
        return np.concatenate([np.empty((0, 2)), *free])

    def _free(self) -> Array:
        leaves = self._leaves()
        sizes = [leaf._values().size for leaf in leaves]
        return np.repeat([leaf._bounds() is not None for leaf in leaves], sizes)

    def _leaves(self) -> list[Leaf]:
        raise NotImplementedError

    def _within(self, X: Array) -> Covariance:
        raise NotImplementedError

    def _between(self, X: Array, Y: Array) -> Any:
        """A matrix, or one number for all its entries."""
        raise NotImplementedError

    def _typical(self, spread: Array, variance: float) -> list[float]:
        """Hyperparameters that suit columns of this spread and a target of this variance."""
        raise NotImplementedError


def check_kernel(name: str, kernel: Any) -> Kernel:
    if isinstance(kernel, Kernel):
        return kernel
    error = UnsupportedParameterError if _is_any_kernel(kernel) else ParameterError
    raise error(
        f"{name} must be built from brisklearn.gaussian_process.kernels, got {kernel!r} "
        f"from {type(kernel).__module__}."
    )


def _is_any_kernel(value: Any) -> bool:
    """Whether it is ours or scikit-learn's."""
    return hasattr(value, "clone_with_theta") and not isinstance(value, type)


def _check_whole_kernel(name: str, kernel: Any) -> None:
    check_kernel(name, kernel)._check()


OwnKernel = Annotated[Kernel, Kind("a kernel", _is_any_kernel), _check_whole_kernel]


def _as_kernel(operand: Any) -> Kernel:
    if isinstance(operand, Real):
        return ConstantKernel(float(operand))
    return check_kernel("Each part of a kernel", operand)


class Leaf(Kernel):
    """A kernel with one hyperparameter, ``_name``, whose bounds are ``<_name>_bounds``."""

    _name: ClassVar[str]
    _is_variance: ClassVar[bool] = True

    def _leaves(self) -> list[Leaf]:
        return [self]

    def _values(self) -> Array:
        return np.asarray(getattr(self, self._name), np.float64)

    def _bounds(self) -> Array | None:
        name = f"{self._name}_bounds"
        given = getattr(self, name)
        shape = (self._values().size, 2)
        if isinstance(given, str) and given in ("auto", "fixed"):
            return np.full(shape, np.nan) if given == "auto" else None
        try:
            bounds = np.broadcast_to(np.asarray(given, dtype=np.float64), shape)
        except (TypeError, ValueError):
            bounds = np.full(shape, np.nan)
        low, high = bounds.T
        if not ((low >= 0) & (low <= high) & (high > 0)).all():
            raise ParameterError(
                f"{name} must be 'auto', 'fixed' or (low, high) with 0 ≤ low ≤ high; got {given!r}."
            )
        return bounds

    def __repr__(self) -> str:
        shown = []
        for name, value in self.get_params().items():
            if name == self._name and isinstance(value, (float, np.ndarray)):
                digits = ", ".join(f"{number:.3g}" for number in np.ravel(value))
                shown.append(f"{name}=[{digits}]" if np.ndim(value) else f"{name}={digits}")
            elif not (isinstance(value, str) and value == "auto"):
                shown.append(f"{name}={value!r}")
        return f"{type(self).__name__}({', '.join(shown)})"


class ConstantKernel(Leaf):
    """The same covariance for all pairs. As a factor, it is the variance of the other factor.

    Parameters
    ----------
    constant_value
        The covariance.
    constant_value_bounds : (low, high), "fixed" or "auto"
        The range in which it is fitted. "auto" is a wide range around the variance of the target.

    Examples
    --------
    >>> 2.5 * RBF()
    ConstantKernel(constant_value=2.5) * RBF(length_scale=1)
    """

    constant_value: NonNegative = 1.0
    constant_value_bounds: Bounds = "auto"

    _name = "constant_value"

    def _within(self, X: Array) -> Covariance:
        value = float(self._values())
        return Covariance(
            value,
            value,
            lambda pairs, diagonal: [value * (pairs.sum() + diagonal)],
            lambda pairs, diagonal, vector: [
                value * (pairs_times(pairs, vector) + diagonal * vector)
            ],
        )

    def _between(self, X: Array, Y: Array) -> float:
        return float(self._values())

    def _typical(self, spread: Array, variance: float) -> list[float]:
        return [variance]


class WhiteKernel(Leaf):
    """Noise that is independent from one observation to the next, even for equal features.

    Parameters
    ----------
    noise_level
        Its variance.
    noise_level_bounds : (low, high), "fixed" or "auto"
        The range in which it is fitted. "auto" is a wide range around the variance of the target.

    Examples
    --------
    >>> WhiteKernel(0.5)([[3], [3]]).tolist()
    [[0.5, 0.0], [0.0, 0.5]]
    """

    noise_level: NonNegative = 1.0
    noise_level_bounds: Bounds = "auto"

    _name = "noise_level"

    def _within(self, X: Array) -> Covariance:
        value = float(self._values())
        return Covariance(
            0.0,
            value,
            lambda pairs, diagonal: [value * diagonal],
            lambda pairs, diagonal, vector: [value * diagonal * vector],
        )

    def _between(self, X: Array, Y: Array) -> float:
        return 0.0

    def _typical(self, spread: Array, variance: float) -> list[float]:
        return [_TYPICAL_NOISE * variance]


def _added(left: Any, right: Any) -> Any:
    """Without a pass for the zero that noise adds."""
    return left if np.ndim(right) == 0 and right == 0 else left + right


class _Pair(Kernel):
    """A kernel made of two.

    Parameters
    ----------
    k1, k2
        The kernels on the left and on the right.
    """

    k1: OwnKernel
    k2: OwnKernel

    def _leaves(self) -> list[Leaf]:
        return check_kernel("k1", self.k1)._leaves() + check_kernel("k2", self.k2)._leaves()


class Sum(_Pair):
    """``k1 + k2``: two independent effects added together.

    Examples
    --------
    >>> (RBF(3.0) + WhiteKernel()).k1
    RBF(length_scale=3)
    """

    def _within(self, X: Array) -> Covariance:
        left, right = self.k1._within(X), self.k2._within(X)
        pull_left, pull_right = left.pull_back, right.pull_back
        push_left, push_right = left.push, right.push
        return Covariance(
            _added(left.pairs, right.pairs),
            left.diagonal + right.diagonal,
            lambda pairs, diagonal: pull_left(pairs, diagonal) + pull_right(pairs, diagonal),
            lambda *weighted: push_left(*weighted) + push_right(*weighted),
        )

    def _between(self, X: Array, Y: Array) -> Any:
        return _added(self.k1._between(X, Y), self.k2._between(X, Y))

    def _typical(self, spread: Array, variance: float) -> list[float]:
        return self.k1._typical(spread, variance) + self.k2._typical(spread, variance)

    def __repr__(self) -> str:
        return f"{self.k1!r} + {self.k2!r}"


class Product(_Pair):
    """``k1 * k2``: points are alike as far as both kernels find them alike.

    Examples
    --------
    >>> (3 * RBF()).diag([[0], [7]]).tolist()
    [3.0, 3.0]
    """

    def _within(self, X: Array) -> Covariance:
        left, right = self.k1._within(X), self.k2._within(X)

        def pull_back(pairs: Array, diagonal: float) -> list[float]:
            first = left.pull_back(pairs * right.pairs, diagonal * right.diagonal)
            return first + right.pull_back(pairs * left.pairs, diagonal * left.diagonal)

        def push(pairs: Any, diagonal: float, vector: Array) -> list[Array]:
            first = left.push(pairs * right.pairs, diagonal * right.diagonal, vector)
            return first + right.push(pairs * left.pairs, diagonal * left.diagonal, vector)

        return Covariance(left.pairs * right.pairs, left.diagonal * right.diagonal, pull_back, push)

    def _between(self, X: Array, Y: Array) -> Any:
        return self.k1._between(X, Y) * self.k2._between(X, Y)

    def _typical(self, spread: Array, variance: float) -> list[float]:
        # Only one factor may carry the target's units.
        carried = any(leaf._is_variance for leaf in self.k1._leaves())
        first = self.k1._typical(spread, variance)
        return first + self.k2._typical(spread, 1.0 if carried else variance)

    def __repr__(self) -> str:
        factors = (self.k1, self.k2)
        return " * ".join(f"({k!r})" if isinstance(k, Sum) else repr(k) for k in factors)
