"""Estimates for any model, from random orders of the players.

Each order starts at a row of the background, and turns it into the explained row one player at a
time. A player is credited with the change that it makes. The changes add up to the whole way, so
the values add up to the prediction, however few orders there are.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from brisklearn._input.frames import count_rows, take_rows
from brisklearn._numeric.design import row_blocks
from brisklearn._runtime.types import Array, Data, Output
from brisklearn.inspection._shap.mixing import Mixer, mixer_for
from brisklearn.inspection._shap.outputs import Predict
from brisklearn.inspection._shap.result import Credits, require_room

# In the rows that one call predicts, and in those whose steps are listed at once.
_MIXED_CELLS, _LISTED_CELLS = 2**21, 2**18
# The rows that are predicted for each one that a thinned background keeps.
_CANDIDATES = 50


def thinned(background: Data, predict: Predict, most: int, seed: int) -> Output:
    """Rows spread evenly over the predictions, whose mean is far nearer the whole's than chance."""
    if (count := count_rows(background)) <= most:
        return background
    drawn = np.random.default_rng(seed).permutation(count)[: most * _CANDIDATES]
    found = predict(take_rows(background, drawn))
    order = np.lexsort((found.max(axis=1), found.argmax(axis=1)))
    middles = (2 * np.arange(most) + 1) * len(drawn) // (2 * most)
    return take_rows(background, drawn[order[middles]])


@dataclass(frozen=True)
class Sampler:
    n_players: int
    n_permutations: int
    seed: int

    def credits(
        self,
        predict: Predict,
        X: Data,
        background: Data,
        players: Array,
        progress: Callable[[float], object],
    ) -> Credits:
        """Every row gets the same orders, so its values do not depend on the other rows."""
        mixer = mixer_for(X, background)
        n_rows, n_others = mixer.own.shape[0], mixer.others.shape[0]
        starts = predict(background)
        require_room(n_rows, self.n_players, starts.shape[1])
        values = np.zeros((n_rows, self.n_players, starts.shape[1]))
        repeats = -(-self.n_permutations // n_others)
        n_orders, random = repeats * n_others, np.random.default_rng(self.seed)
        for turn in range(n_orders):
            # An order and its reverse share out the interaction of any two players exactly.
            if turn % 2 == 0:
                ranks = random.permutation(self.n_players)
            else:
                ranks = self.n_players - 1 - ranks
            other = turn // repeats
            for rows in row_blocks(n_rows, mixer.cells_per_row, cells=_LISTED_CELLS):
                _add_changes(values, predict, mixer, rows, other, starts[other], players, ranks)
            progress(n_rows / n_orders)
        values /= n_orders
        return Credits(values, starts.mean(axis=0))


def _add_changes(
    values: Array,
    predict: Predict,
    mixer: Mixer,
    block: slice,
    other: int,
    start: Array,
    players: Array,
    ranks: Array,
) -> None:
    # A player in which the two rows agree changes nothing, and costs no prediction.
    column_ranks, (rows, columns) = ranks[players], mixer.differences(block, other)
    if len(rows) == 0:
        return
    steps = np.sort(rows.astype(np.int64) * len(ranks) + column_ranks[columns])
    rows, limits = np.divmod(steps[np.diff(steps, prepend=-1) != 0], len(ranks))
    rows += block.start
    after = np.concatenate(
        [
            predict(mixer.mixed(rows[part], other, column_ranks, limits[part]))
            for part in row_blocks(len(rows), mixer.cells_per_row, cells=_MIXED_CELLS)
        ]
    )
    before = np.roll(after, 1, axis=0)
    before[np.diff(rows, prepend=-1) != 0] = start
    values[rows, np.argsort(ranks)[limits]] += after - before
