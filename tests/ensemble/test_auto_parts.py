"""The automatic models' features and blend, against plain loops."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import nnls

from brisklearn import _core
from brisklearn.ensemble._auto.blend import HeldOut, best_shares
from brisklearn.ensemble._auto.curves import Category, Curve, Curves
from brisklearn.ensemble._auto.folds import draw_blocks
from brisklearn.ensemble._auto.statistics import TargetStatistics
from brisklearn.ensemble._auto.task import Task


def test_curves_interpolate_as_numpy_does():
    rng = np.random.default_rng(0)
    X = np.where(rng.random((200, 3)) < 0.1, np.nan, rng.normal(0, 2, (200, 3)))
    curves = [
        Curve(count % 3, np.sort(rng.normal(size=count)), rng.normal(size=count), count)
        for count in range(1, 20)
    ]
    X[:19, 1] = curves[-1].xs
    found = _core.Curves(Curves.of(curves)).apply(X, 2)
    for (source, xs, ys, fill), values in zip(curves, found.T, strict=True):
        expected = np.where(np.isnan(X[:, source]), fill, np.interp(X[:, source], xs, ys))
        np.testing.assert_allclose(values, expected, atol=1e-6)


def test_a_curve_may_span_all_floats():
    curves = _core.Curves(Curves.of([Curve(0, [-1.6e308, 1.6e308], [0, 4], 0)]))
    assert curves.apply(np.array([[8e307]]), 1) == 3


@pytest.mark.parametrize(
    "damage", [{"starts": [0, 3]}, {"xs": [1.0, 0.0]}, {"sources": [-1]}, {"sources": [2]}]
)
def test_damaged_curves_are_refused(damage):
    curves = Curves.of([Curve(0, [0, 1], [0, 1], 0)])
    with pytest.raises(ValueError, match="curve"):
        _core.Curves(replace(curves, **damage)).apply(np.zeros((1, 2)), 1)


@pytest.mark.parametrize("in_time", [False, True])
def test_a_statistic_is_the_shrunk_mean_of_rows_that_may_be_known(in_time):
    rng = np.random.default_rng(0)
    codes, weights = rng.integers(12, size=300), rng.uniform(0.5, 1.5, 300)
    y, blocks = codes + rng.normal(0, 0.1, 300), draw_blocks(300, None, in_time, rng)
    task = Task(y, 0, weights, blocks, in_time, not in_time)
    train, test = np.arange(240), np.arange(240, 300)
    found = TargetStatistics([Category(0, codes.astype(float), 12)], task).of_split(train, test)

    target = y - np.average(y[train], weights=weights[train])
    target /= np.sqrt(np.average(target[train] ** 2, weights=weights[train]))
    for row, value in enumerate(np.concatenate(found)[:, 0]):
        is_known = blocks[train] < blocks[row] if in_time else blocks[train] != blocks[row]
        known = train[(codes[train] == codes[row]) & (is_known | (row >= 240))]
        # Levels this distinct get the least shrinkage, that of one row.
        expected = 2 * (weights[known] @ target[known]) / (weights[known].sum() + 1)
        assert value == pytest.approx(expected, abs=1e-6)


def test_with_many_rows_the_blend_is_that_of_least_squares():
    rng = np.random.default_rng(0)
    scores = rng.normal(size=(3, 20_000))
    y = [0.7, 0.4, -0.3] @ scores + rng.normal(size=20_000)
    held_out = HeldOut(scores[..., None], np.zeros(1), y, np.ones(20_000), True)
    assert best_shares(held_out) == pytest.approx(nnls(scores.T, y)[0], abs=2e-3)
