"""Where a transform of targets keeps or reverses their order, so that bounds stay bounds."""

from collections.abc import Callable

import numpy as np

from brisklearn._runtime.types import Array

# In spans of the transformed targets: how far beyond them the inverse is tried.
_DISTANCES = np.append(0, 2.0 ** np.arange(-20, 20, 0.25))
# Each closer look narrows the place of a turn sixteenfold.
_CLOSER_LOOKS, _STEPS = 12, np.linspace(0, 1, 33)


def monotone_range(targets: Array, transformed: Array) -> Array | None:
    """The transformed values of each column's least and greatest target, of shape (2, n_targets).

    None unless each column is a rising or a falling function of its own target.
    """
    if targets.shape != transformed.shape:
        return None
    if np.array_equal(targets, transformed):
        return np.array([targets.min(axis=0), targets.max(axis=0)])
    ordered = np.take_along_axis(transformed, np.argsort(targets, axis=0), axis=0)
    steps = np.diff(ordered, axis=0) * np.where(ordered[-1] < ordered[0], -1, 1)
    is_monotone = (steps >= -1e-9 * np.ptp(ordered, axis=0)).all()
    return ordered[[0, -1]] if is_monotone else None


def monotone_domain(inverse: Callable[[Array], Array], seen: Array) -> Array:
    """The lowest and the highest value up to which ``inverse`` goes on as it does within ``seen``.

    A square turns back below zero, a reciprocal jumps there, and Box-Cox's inverse becomes NaN.
    """
    with np.errstate(all="ignore"):
        least, most = seen
        ends = [_last_sound(inverse, least, most, -1), _last_sound(inverse, most, least, 1)]
    return np.sort(ends, axis=0)


def _last_sound(inverse: Callable[[Array], Array], start: Array, other: Array, way: int) -> Array:
    """Walk from ``start`` away from ``other``, while the targets fall (``way=-1``) or rise."""
    outwards, columns = np.where(start == other, way, start - other), np.arange(len(start))
    points = start + _DISTANCES[:, None] * outwards
    for look in range(_CLOSER_LOOKS):
        try:
            values = way * inverse(points)
        except ValueError:  # It guards its own domain, and will say so if a bound lies outside.
            return np.asarray(outwards * np.inf)
        is_unsound = ~(values[1:] >= values[:-1])
        has_turn = is_unsound.any(axis=0)
        if look == 0:
            is_open = ~has_turn
        last = np.where(has_turn, is_unsound.argmax(axis=0), len(points) - 1)
        end = points[last, columns]
        if is_open.all():
            break
        # The turn may lie on either side of the last sound point.
        near, far = (points[(last + by).clip(0, len(points) - 1), columns] for by in (-1, 1))
        points = near + _STEPS[:, None] * (far - near)
    return np.where(is_open, outwards * np.inf, end)
