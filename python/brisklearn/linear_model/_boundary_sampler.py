"""Draws from the posterior over linear boundaries.

The prior on a boundary v is a standard normal. Each training row is a row a of ``sides``, signed
so that a·v > 0 puts it on its own side. The logistic likelihood is the product of 1/(1 + e^(−a·v));
the hard one is 1 inside the cone where all a·v > 0, and 0 outside.

A random walk needs of the order of d² steps to cross such a cone in d dimensions. These chains
travel in long lines instead: Hamiltonian Monte Carlo under the logistic likelihood, and under the
hard one a bouncy particle (Bouchard-Côté, Vollmer and Doucet 2018) that also reflects off the
cone's walls. Many chains advance together as the rows of one matrix. They move along ``axes`` in
which the posterior is roughly round, first guessed from its curvature, then learned in a warm-up.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from brisklearn._numeric.design import row_blocks
from brisklearn._runtime.progress import progress_bar
from brisklearn._runtime.types import Array
from brisklearn.linear_model._logistic_solver import LogisticProblem

N_CHAINS = 32
_WARM_UP_ROUNDS = 6
_ROUND_LENGTH = 10
_SHORTEST_CHAIN = 8
# A move lasts about this long, at a speed of one posterior deviation along each axis.
_DURATION = 1.5
_ACCEPTANCE = 0.85
_MOST_LEAPS = 100


def blocks(n_rows: int, width: int) -> list[slice]:
    """Runs of rows whose product with ``width`` columns stays in the cache."""
    return row_blocks(n_rows, width, fewest=16, cells=2**17)


def _dots(left: Array, right: Array) -> Any:
    return np.einsum("ij,ij->i", left, right)


def _one_plus_exp(values: Array) -> Any:
    # Beyond ±50 the odds are certain to rounding, and denormal numbers would be slow.
    result = values.clip(-50, 50)
    np.exp(result, out=result)
    result += 1
    return result


def _sum_of_log_sigmoids(margins: Array) -> Any:
    beyond_clip = np.minimum(margins + 50, 0).sum(axis=1)
    return beyond_clip - np.log(_one_plus_exp(-margins)).sum(axis=1)


def _axes_for(rows: Array) -> Any:
    """Rows of steps that are standard normal under the precision I + rowsᵀ rows."""
    triangle = np.linalg.qr(np.vstack([rows, np.eye(rows.shape[1])]), mode="r")
    return np.linalg.inv(triangle).T


class LogisticPosterior:
    def __init__(self, sides: Array) -> None:
        self.sides = sides
        self._step = 1.2 * sides.shape[1] ** -0.25

    def log_likelihood(self, points: Array) -> Any:
        parts = blocks(len(self.sides), len(points))
        return sum(_sum_of_log_sigmoids(points @ self.sides[part].T) for part in parts)

    def _energy(self, points: Array) -> Any:
        return 0.5 * _dots(points, points) - self.log_likelihood(points)

    def _slope(self, points: Array) -> Any:
        parts = (self.sides[part] for part in blocks(len(self.sides), len(points)))
        return points - sum(1 / _one_plus_exp(points @ sides.T) @ sides for sides in parts)

    def start(self) -> tuple[Array, Array]:
        """The mode, and the axes of the normal approximation there."""
        # It is that of logistic regression, for which every other row plays the first class.
        codes = np.arange(len(self.sides), dtype=np.int32) % 2
        rows = np.multiply(self.sides, (2 * codes - 1)[:, np.newaxis], order="C")
        penalties = 0.0, 1 / len(codes)
        problem = LogisticProblem(rows, codes, None, 2, penalties, fit_intercept=False, threads=1)
        mode = problem.solve(None, 200, 1e-6, None).coef[0]
        wrong = 1 / _one_plus_exp(self.sides @ mode)
        return mode, _axes_for(np.sqrt(wrong * (1 - wrong))[:, np.newaxis] * self.sides)

    def move(self, points: Array, axes: Array, random: np.random.Generator, tune: bool) -> Array:
        leaps = min(_MOST_LEAPS, math.ceil(_DURATION / self._step))
        # Varied steps keep a chain from circling, and let it into corners that need short ones.
        step = self._step * random.uniform(0.4, 1.3, (len(points), 1))
        velocity: Any = random.standard_normal(points.shape)
        gain = self._energy(points) + 0.5 * _dots(velocity, velocity)
        trial = points
        # Half a drift at each end needs one gradient fewer than half a kick.
        for _ in range(leaps):
            trial = trial + 0.5 * step * velocity @ axes
            velocity = velocity - step * self._slope(trial) @ axes.T
            trial = trial + 0.5 * step * velocity @ axes
        gain -= self._energy(trial) + 0.5 * _dots(velocity, velocity)
        chance = np.exp(np.minimum(gain, 0))
        if tune:
            self._step = min(_DURATION, self._step * math.exp(chance.mean() - _ACCEPTANCE))
        return np.where((random.random(len(points)) < chance)[:, np.newaxis], trial, points)


class HardPosterior:
    def __init__(self, sides: Array) -> None:
        self.sides = sides / np.linalg.norm(sides, axis=1, keepdims=True)
        self._inside = _widest_boundary(self.sides)

    def log_likelihood(self, points: Array) -> Any:
        inside = np.arange(len(points))
        for part in blocks(len(self.sides), len(points)):
            inside = inside[(points[inside] @ self.sides[part].T).min(axis=1) > 0]
        values = np.full(len(points), -np.inf)
        values[inside] = 0
        return values

    def start(self) -> tuple[Array, Array]:
        """A point deep in the cone, and the axes of an ellipsoid about it that fits inside."""
        point = self._inside * math.sqrt(len(self._inside))
        return point, _axes_for(self.sides / (self.sides @ point)[:, np.newaxis])

    def move(self, points: Array, axes: Array, random: np.random.Generator, tune: bool) -> Array:
        ends = points.copy()
        flying: Array = np.arange(len(points))
        remaining: Array = _DURATION * random.uniform(0.8, 1.6, len(points))
        velocity: Any = random.standard_normal(points.shape)
        here, margins = points, points @ self.sides.T
        while len(flying):
            heading = velocity @ axes
            rates = heading @ self.sides.T
            # The first wall is the one whose margin shrinks by the largest share.
            closing = rates / np.maximum(margins, 1e-100)
            wall = closing.argmin(axis=1)
            to_wall = 1 / np.maximum(-closing[np.arange(len(wall)), wall], 1e-100)
            # The prior turns the particle once it has climbed an exponential amount of |v|²/2.
            outward, speed = _dots(here, heading), _dots(heading, heading)
            climb = 2 * speed * random.standard_exponential(len(here))
            to_turn = (np.sqrt(np.maximum(outward, 0) ** 2 + climb) - outward) / speed

            time = np.minimum(remaining, np.minimum(to_wall, to_turn))[:, np.newaxis]
            here = here + time * heading
            rates *= time
            margins += rates
            normal = np.where((to_wall < to_turn)[:, np.newaxis], self.sides[wall], here) @ axes.T
            velocity -= normal * (2 * _dots(velocity, normal) / _dots(normal, normal))[:, None]
            remaining -= time[:, 0]
            if not (going := remaining > 0).all():
                ends[flying] = here
                flying, remaining, velocity, here, margins = (
                    values[going] for values in (flying, remaining, velocity, here, margins)
                )
        # Length says nothing about the sides, so it keeps the prior's law and is drawn afresh.
        ends *= np.sqrt(random.chisquare(ends.shape[1], len(ends)) / _dots(ends, ends))[:, None]
        # Rounding may have carried a particle through a wall.
        return np.where((self.log_likelihood(ends) == 0)[:, np.newaxis], ends, points)


Posterior = LogisticPosterior | HardPosterior


def _widest_boundary(sides: Array) -> Any:
    """A unit vector strictly inside the cone, or a ValueError if it is empty."""
    from scipy.optimize import nnls

    # Making the columns orthonormal widens a cone that is thin only because they are correlated.
    left, sizes, right = np.linalg.svd(sides, full_matrices=False)
    rank = np.count_nonzero(sizes > 1e-14 * sizes[0])
    walls = left[:, :rank] / np.linalg.norm(left[:, :rank], axis=1, keepdims=True)
    # The point of the walls' convex hull that is nearest the origin names those that bind.
    hull = np.vstack([walls.T, np.ones(len(walls))])
    binding = nnls(hull, np.append(np.zeros(rank), 1), maxiter=100 * sum(hull.shape))[0] > 0
    point = np.linalg.lstsq(walls[binding], np.ones(binding.sum()))[0] / sizes[:rank] @ right[:rank]
    length = np.linalg.norm(point)
    if not (sides @ point).min() > 1e-14 * length:
        raise ValueError(
            "No straight boundary separates the two classes, so likelihood='hard' rules out every "
            "one. Use likelihood='logistic', which allows for rows on the wrong side."
        )
    return point / length


def sample_chains(
    posterior: Posterior, n_draws: int, random: np.random.Generator, verbose: int | None
) -> tuple[Array, float]:
    """Draws of shape (n_draws, d), and how many independent ones they are worth."""
    start, axes = posterior.start()
    points = np.tile(start, (N_CHAINS, 1))
    lengths = [_ROUND_LENGTH] * _WARM_UP_ROUNDS + [max(_SHORTEST_CHAIN, -(-n_draws // N_CHAINS))]
    with progress_bar(verbose, sum(lengths), "Sampling", "move") as bar:
        for index, length in enumerate(lengths):
            history, tune = np.empty((length, *points.shape)), index < _WARM_UP_ROUNDS
            for move in range(length):
                history[move] = points = posterior.move(points, axes, random, tune)
                bar.update()
            # The last round of the warm-up tunes the steps to the final axes.
            if index < _WARM_UP_ROUNDS - 1:
                axes = _rounder_axes(history, axes)
    return history.reshape(-1, len(start))[:n_draws].copy(), effective_share(history) * n_draws


def _rounder_axes(history: Array, axes: Array) -> Any:
    """Axes fitted to recent draws, as far as those differ from round by more than chance."""
    n_axes = len(axes)
    draws = history.reshape(-1, n_axes)
    steps = np.linalg.solve(axes.T, (draws - draws.mean(axis=0)).T).T.reshape(history.shape)
    # Chains are independent, so two halves of them disagree by the noise of the estimate.
    halves = (half.reshape(-1, n_axes) for half in np.split(steps, 2, axis=1))
    first, second = (half.T @ half / len(half) for half in halves)
    covariance = (first + second) / 2
    sphere = covariance.trace() / n_axes * np.eye(n_axes)
    if not sphere.any():
        return axes
    noise, shape = np.square(first - second).sum() / 4, np.square(covariance - sphere).sum()
    shrinkage = 1.0 if noise >= shape else max(noise / shape, 1e-3)
    return np.linalg.cholesky(covariance + shrinkage * (sphere - covariance)).T @ axes


def effective_share(history: Array) -> float:
    """The effective share of draws (moves, chains, d), in the direction that mixes worst.

    It looks along the draws' principal axes, since across a narrow cone the plain coordinates show
    only the length, and at sizes too, since a chain may swing about the mean at one distance.
    """
    draws = history.reshape(-1, history.shape[2])
    centred = draws - draws.mean(axis=0)
    directions = np.linalg.svd(centred, full_matrices=False)[2]
    series = ((centred @ direction).reshape(history.shape[:2]) for direction in directions)
    return 1 / max(_correlation_time(values) for each in series for values in (each, abs(each)))


def _correlation_time(values: Array) -> float:
    """Of (moves, chains). Centring on the mean of all chains exposes any that disagree."""
    length = len(values)
    spectrum = np.fft.rfft(values - values.mean(), 2 * length, axis=0)
    covariances = np.fft.irfft(np.square(np.abs(spectrum)).sum(axis=1))[:length]
    if covariances[0] <= 0:
        return float(values.size)
    # Geyer's rule: true sums of neighbouring lags are positive and fall; the rest is noise.
    pairs = covariances[: length // 2 * 2].reshape(-1, 2).sum(axis=1) / covariances[0]
    return max(1.0, float(2 * np.minimum.accumulate(pairs).clip(0).sum() - 1))


def sample_prior(
    posterior: Posterior, n_draws: int, random: np.random.Generator, verbose: int | None
) -> tuple[Array, Array]:
    """Those of ``n_draws`` from the prior that carry any weight, and weights that sum to 1."""
    kept, logarithms, best = [], [], -np.inf
    with progress_bar(verbose, n_draws, "Sampling", "draw") as bar:
        for start in range(0, n_draws, 4096):
            points = random.standard_normal((min(4096, n_draws - start), posterior.sides.shape[1]))
            values = posterior.log_likelihood(points)
            best = max(best, values.max())
            # Lighter draws are lost in the rounding of a sum with the heaviest.
            heavy = values > best + math.log(2**-53)
            kept.append(points[heavy])
            logarithms.append(values[heavy])
            bar.update(len(points))
    if best == -np.inf:
        raise ValueError(
            f"Some boundaries separate the classes, but none of {n_draws:,} drawn from the prior "
            "did. Use sampler='mcmc', or raise n_draws."
        )
    weights = np.exp(np.concatenate(logarithms) - best)
    heavy = weights > 2**-53
    return np.concatenate(kept)[heavy], weights[heavy] / weights[heavy].sum()
