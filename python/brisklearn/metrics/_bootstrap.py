"""Error bars for any metric, by resampling the rows.

Resamples hold only rows that were seen, so a sample with few errors, or without its largest ones,
looks more certain than it is. Half of them are therefore drawn from the sample with one bad row
added, and half with one good row. For a share, that comes close to the mid-p binomial interval.
"""

from __future__ import annotations

import math
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, product, starmap
from typing import Annotated, Any, NamedTuple

import numpy as np

from brisklearn._input.alignment import aligned
from brisklearn._input.labels import is_text, read_labels
from brisklearn._input.numbers import as_array, as_floats
from brisklearn._input.targets import check_weights, encode_labels
from brisklearn._runtime.errors import warn
from brisklearn._runtime.seeds import draw_seed
from brisklearn._runtime.types import Array, Data
from brisklearn._runtime.valid import Function, Kind, ProperShare, Range, Seed, checked
from brisklearn._scoring.ranges import is_of_quantities, metric_name
from brisklearn.exceptions import DataWarning, UndefinedMetricWarning

# The jackknife leaves out this many blocks of rows in turn, so its cost does not grow as n².
_JACKKNIFE_BLOCKS = 200
# Whole numbers of more values than this are taken for quantities, if the metric is the user's own.
_MOST_NUMBERED_CLASSES = 20
# A true value and a prediction, each as an array of one row.
_Pairs = Iterator[tuple[Array, Array]]


@dataclass(frozen=True)
class ConfidenceInterval:
    """A metric's ``estimate``, and the range from ``lower`` to ``upper`` at confidence ``level``.

    Examples
    --------
    >>> print(ConfidenceInterval(0.71, 0.69, 0.735, 0.95))
    0.710 (95% interval 0.690 to 0.735)
    """

    estimate: float
    lower: float
    upper: float
    level: float

    def __str__(self) -> str:
        width = self.upper - self.lower
        # Enough decimals for two digits of the width.
        style = f".{max(0, 1 - math.floor(math.log10(width)))}f" if 0 < width < math.inf else "g"
        return (
            f"{self.estimate:{style}} "
            f"({100 * self.level:g}% interval {self.lower:{style}} to {self.upper:{style}})"
        )


@checked
def confidence_interval(
    metric: Annotated[Function, Kind("a function, such as f1_score", callable)],
    y_true: Data,
    y_pred: Data,
    *,
    level: ProperShare = 0.95,
    n_resamples: Annotated[int, Range(2, 10**7)] = 2000,
    sample_weight: Data = None,
    random_state: Seed = 0,
    **kwargs: Any,
) -> ConfidenceInterval:
    """A bootstrap confidence interval for any metric, computed on a test set.

    This is the bias-corrected and accelerated (BCa) bootstrap. Resamples can also draw one added
    prediction that is worse, or better, than those observed, so that small test sets do not get
    too narrow an interval. It assumes independent samples and a fixed model, so it leaves out the
    variation from retraining.

    Parameters
    ----------
    metric : callable
        ``metric(y_true, y_pred)``, returning one number.
    y_true, y_pred : array-like of shape (n_samples, ...)
        ``y_pred`` holds what the metric takes: labels, scores or numbers.
    level : float
        The confidence level, between 0 and 1.
    n_resamples : int
        The number of bootstrap samples. More make the ends of the interval steadier.
    sample_weight : array-like of shape (n_samples,), optional
        Each row keeps its weight in the resamples; a weight is not a number of repeats.
    random_state : int, RandomState, Generator or None
        The seed of the resampling.
    **kwargs
        Passed to ``metric``, such as ``pos_label``.

    Examples
    --------
    >>> from brisklearn.metrics import accuracy_score
    >>> print(confidence_interval(accuracy_score, [1] * 100, [1] * 80 + [0] * 20))
    0.80 (95% interval 0.71 to 0.87)
    """
    generator = np.random.default_rng(draw_seed(random_state))
    y_true, y_pred, weights = aligned(y_true=y_true, y_pred=y_pred, sample_weight=sample_weight)
    true, predicted = as_array(y_true, "y_true"), as_array(y_pred, "y_pred")
    if true.ndim == 0 or true.shape[:1] != predicted.shape[:1]:
        raise ValueError(
            f"Inconsistent numbers of samples: y_true has shape {true.shape} and y_pred "
            f"{predicted.shape}."
        )
    if len(true) < 2:
        raise ValueError(f"A confidence interval needs at least 2 rows, got {len(true)}.")
    weights = check_weights(weights, len(true))

    def score(true: Data, predicted: Data, weights: Array | None) -> Any:
        weighting = {} if weights is None else {"sample_weight": weights}
        return metric(true, predicted, **weighting, **kwargs)

    estimate = _one_finite_number(score(y_true, y_pred, weights))
    sample = _Rows(true, predicted, weights)
    if weights is not None:
        sample = sample.take(weights > 0)
    n_rows = len(sample.true)

    def measure(rows: _Rows) -> float:
        try:
            return float(score(*rows))
        except ValueError:  # The whole data passed, so these rows lack something, such as a class.
            return math.nan

    with warnings.catch_warnings(action="ignore"):
        unseen = _unseen_rows(metric, sample.true, sample.predicted)
        extremes = _extremes(chain([sample], starmap(sample.plus, unseen)), measure)
        sources = (extremes[number % 2] for number in range(n_resamples))
        draws = np.array([measure(source.resampled(generator)) for source in sources])
        blocks = generator.permutation(n_rows) % _JACKKNIFE_BLOCKS
        left_out = np.array([measure(sample.take(blocks != b)) for b in range(blocks.max() + 1)])
    lower, upper = _corrected_range(estimate, _defined(draws), left_out, level, n_rows)
    if lower == upper:
        warn(
            DataWarning,
            f"The resamples agree on {lower:g}, so the interval has no width. That shows too few "
            "errors or rare rows to resample, not certainty.",
        )
    return ConfidenceInterval(estimate, lower, upper, level)


class _Rows(NamedTuple):
    true: Array
    predicted: Array
    weights: Array | None

    def take(self, rows: Array) -> _Rows:
        weights = None if self.weights is None else self.weights[rows]
        return _Rows(self.true[rows], self.predicted[rows], weights)

    def resampled(self, generator: np.random.Generator) -> _Rows:
        return self.take(generator.integers(len(self.true), size=len(self.true)))

    def plus(self, true: Array, predicted: Array) -> _Rows:
        """With one more row, of a weight that is typical of the rows with that true value."""
        weights = self.weights
        if weights is not None:
            alike = weights[(self.true == true).reshape(len(weights), -1).all(axis=1)]
            alike = alike if len(alike) else weights
            weights = np.append(weights, np.average(alike, weights=alike / alike.max()))
        return _Rows(
            np.concatenate([self.true, true]), np.concatenate([self.predicted, predicted]), weights
        )


def _extremes(samples: Iterable[_Rows], measure: Callable[[_Rows], float]) -> list[_Rows]:
    """The samples with the lowest and with the highest value."""
    ends: list[tuple[float, _Rows]] = []
    for sample in samples:
        if math.isfinite(value := measure(sample)) or not ends:
            ranked = sorted([*ends, (value, sample)], key=lambda entry: entry[0])
            ends = [ranked[0], ranked[-1]]
    return [sample for _, sample in ends]


def _one_finite_number(value: Any) -> float:
    if np.ndim(value) != 0:
        raise ValueError(
            f"metric must return one number, got shape {np.shape(value)}. Choose an average."
        )
    if not math.isfinite(value):
        raise ValueError(f"The metric is {value} on this data, so it has no interval.")
    return float(value)


def _defined(draws: Array) -> Array:
    defined = draws[np.isfinite(draws)]
    lost = f"The metric is undefined on {len(draws) - len(defined)} of {len(draws)} resamples"
    if 2 * len(defined) < len(draws):
        raise ValueError(f"{lost}: some class has too few rows for an interval.")
    if len(defined) < len(draws):
        warn(
            UndefinedMetricWarning,
            f"{lost}, as when a class has very few rows. The interval rests on the others.",
        )
    return defined


def _corrected_range(
    estimate: float, draws: Array, left_out: Array, level: float, n_rows: int
) -> tuple[float, float]:
    """Efron's BCa: quantiles of the draws, moved to allow for their bias and skew."""
    from scipy.special import ndtr, ndtri, stdtrit

    # Ties count half, since a metric of counts often equals its estimate exactly.
    below = ((draws < estimate).sum() + (draws <= estimate).sum() + 1) / (2 * len(draws) + 2)
    bias = ndtri(below)
    left_out = left_out[np.isfinite(left_out)]
    acceleration = 0.0
    if len(left_out) and np.ptp(left_out) > 0:
        influence = (left_out.mean() - left_out) / np.ptp(left_out)
        acceleration = (influence**3).sum() / (6 * (influence**2).sum() ** 1.5)
    # Hesterberg's expansion: a small sample's resamples vary less than new samples would.
    tails = np.array([(1 - level) / 2, (1 + level) / 2])
    freedom = max(n_rows - 1, 1)
    plain = stdtrit(freedom, tails) * math.sqrt(n_rows / freedom)
    shifted = bias + plain
    moved = bias + shifted / np.maximum(1 - acceleration * shifted, 1e-9)
    # The corrections are themselves uncertain, so they may widen the range but not narrow it.
    shares = ndtr([min(plain[0], moved[0]), max(plain[1], moved[1])])
    lower, upper = np.quantile(draws, shares).tolist()
    return min(lower, estimate), max(upper, estimate)


def _unseen_rows(metric: Any, true: Array, predicted: Array) -> _Pairs:
    """Rows that the sample might have held, and that would move the metric the most."""
    labels = None if is_of_quantities(metric) else _as_labels(true)
    if labels is not None and labels.ndim == 2:
        # Of a multi-label indicator: the fullest row, with every label right or every one wrong.
        row = labels[[labels.sum(axis=1).argmax()]]
        low, high = predicted.min(), predicted.max()
        yield from ((row.astype(true.dtype), np.where(row, *e)) for e in ((low, high), (high, low)))
        return
    if labels is not None:
        codes = encode_labels(labels)[1]
        if is_text(labels) or codes.max() < _MOST_NUMBERED_CLASSES or metric_name(metric):
            yield from _of_classes(true, predicted, codes)
            return
    with suppress(ValueError, TypeError):
        yield from _of_numbers(as_floats(true, "y_true"), as_floats(predicted, "y_pred"))


def _as_labels(values: Array) -> Array | None:
    try:
        return read_labels(values, "y_true")
    except (ValueError, TypeError):
        return None


def _of_classes(true: Array, predicted: Array, codes: Array) -> _Pairs:
    """The rarest and commonest classes, each with answers beyond those that it got."""
    _, firsts, sizes = np.unique(codes, return_index=True, return_counts=True)
    by_size = np.argsort(sizes, kind="stable")
    chosen = np.unique(np.r_[by_size[:2], by_size[-1]])
    truths = [true[[row]] for row in firsts[chosen]]
    table = predicted.reshape(len(predicted), -1)
    if table.shape[1] == 1 and _as_labels(predicted) is not None:
        answers = [predicted[[row]] for row in (predicted.argmin(), predicted.argmax())]
        if is_text(true) == is_text(predicted):  # It may not have predicted some class at all.
            answers += [truth.reshape(1, *predicted.shape[1:]) for truth in truths]
        yield from product(truths, answers)
        return
    for code, truth in zip(chosen, truths, strict=True):
        order = np.argsort(table[:, code if table.shape[1] == len(sizes) else 0], kind="stable")
        ranks = np.flatnonzero(codes[order] == code)
        # A score that ranks midway between the class's own and the end, on each side.
        for rank in (ranks[0] // 2, (ranks[-1] + len(order)) // 2):
            yield truth, predicted[order[[rank]]]


def _of_numbers(true: Array, predicted: Array) -> _Pairs:
    """A row without error, and the worst on each side with its error one step further out."""
    errors = predicted - true.reshape(predicted.shape)
    yield true[:1], true[:1].reshape(errors[:1].shape)
    table = errors.reshape(len(errors), -1)
    sizes = np.sort(np.abs(table).sum(axis=1))
    tail = sizes[sizes > 0][-1 - round(len(sizes) ** 0.5) :]
    # Hill's estimate of the factor by which the next record would beat the last, up to 2.
    growth = min(2, np.exp(np.log(tail[1:] / tail[0]).mean())) if len(tail) > 1 else 2
    for row in (table.sum(axis=1).argmin(), table.sum(axis=1).argmax()):
        yield true[[row]], predicted[[row]] + (growth - 1) * errors[[row]]
