"""The directions in which a large sparse X does not vary, if they are as plain as indicators'.

Conjugate gradients on standardised columns need far fewer steps where some columns are much rarer
than others, but they do not give the shortest of equally good solutions. What they fail to recover
of a random vector is a random flat direction. If it has one size on each of some groups of columns,
as for full sets of indicators or for copies of a column, the groups can be read off it.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from brisklearn._runtime.types import Array

# Entries of the random vectors are of size 1. Their remainders count as equal within this.
_SAME = 1e-8
# Along a flat direction, the rows' deviation is below this share of what independent columns give.
_FLAT = 1e-13


class FlatGroups(NamedTuple):
    """Each column's group, and its sign in that group's direction, or 0 if it is in none."""

    groups: Array
    signs: Array

    def part_of(self, vector: Array) -> Array:
        """The projection on the flat directions."""
        sums = np.bincount(self.groups, vector * self.signs)
        part: Array = (sums / np.bincount(self.groups).clip(1))[self.groups] * self.signs
        return part


def flat_groups(
    sizes: Array, recover: Callable[[Array], Array | None], spread: Callable[[Array], float]
) -> FlatGroups | None:
    """None unless all flat directions are of that kind.

    ``sizes`` are the columns' deviations. ``recover`` solves for a vector from its products with
    the rows, or fails; and ``spread`` is the deviation of those products.
    """
    first, second = np.random.default_rng(0).normal(size=(2, len(sizes))) * (sizes > 0)
    if (found := recover(first)) is None:
        return None
    lost = first - found
    order, groups = np.argsort(np.abs(lost), kind="stable"), np.empty(len(lost), np.intp)
    groups[order] = np.cumsum(np.diff(np.abs(lost[order]), prepend=0) > _SAME)
    flat = FlatGroups(groups, np.sign(lost) * (groups > 0))
    if not groups.any():
        return flat
    part = flat.part_of(second)
    if spread(part) > _FLAT * np.linalg.norm(part * sizes) or (found := recover(second)) is None:
        return None
    # Two groups may have had one size by chance.
    lost = second - found
    return flat if np.abs(lost - flat.part_of(lost)).max() <= _SAME else None
