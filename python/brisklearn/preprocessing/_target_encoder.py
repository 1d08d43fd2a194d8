"""Categories as the mean target of their rows."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Literal, Self

import numpy as np

from brisklearn import _core
from brisklearn._input.doubts import warn_of_unseen
from brisklearn._input.features import input_names
from brisklearn._input.groups import group_codes
from brisklearn._input.lookup import by_cell
from brisklearn._input.table import Lookups, Table, fit_table, predict_table
from brisklearn._input.targets import (
    check_labels,
    check_targets,
    check_weights,
    encode_labels,
    per_row,
    warn_of_twin_labels,
)
from brisklearn._meta.folds import splits_for
from brisklearn._numeric.columnwise import threads_for
from brisklearn._runtime.errors import ParameterError, listing, warn
from brisklearn._runtime.fitted import frozen
from brisklearn._runtime.traits import with_traits
from brisklearn._runtime.types import Array, Data, Output
from brisklearn._runtime.valid import Folds, NonNegative, Seed, Unsupported, Values
from brisklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from brisklearn.exceptions import DataWarning
from brisklearn.preprocessing._vocabulary import distinct_names, given_categories, learn_categories

# Digits and grades are classes. With more distinct whole numbers, a count is the likelier.
_MOST_NUMBERED_CLASSES = 10
# A count's largest value is rarer than this share of its commonest; a class's number seldom is.
_THIN_TAIL = 0.1
_NO_ROWS = np.empty(0, np.int64)
_TheirDefault = Unsupported[Literal["deprecated"]]


class _AnyClassifier(ClassifierMixin, BaseEstimator):
    """Stands for a model whose folds are stratified."""


@dataclass(frozen=True)
class _Problem:
    codes: Array  # (n_features, n_samples): places among a column's categories, or negative
    starts: Array  # the place of each column's first category among all, and their number
    targets: Array  # in units of ``unit``; or the codes of classes
    unit: float
    width: int  # outputs for each column
    weights: Array | None
    smooth: float | None

    def means(self, train: Array, test: Array, out: Array) -> Array:
        """The encodings that ``train`` gives. Those of the rows ``test`` are written to ``out``."""
        known = (self.codes, self.starts, self.targets, self.width, self.weights, self.smooth)
        return _core.target_means(*known, train, test, out, threads_for(self.codes.size))


def _inferred_type(y: Data, values: Array) -> str:
    if values.dtype.kind == "O" and not any(issubclass(t, str) for t in set(map(type, values))):
        values = np.array(values.tolist())
    if values.dtype.kind == "f" and (values != np.rint(values)).any():
        return "continuous"
    classes, codes = encode_labels(check_labels(values))
    if len(classes) <= 2:
        return "binary"
    is_declared = str(getattr(y, "dtype", "")).lower().startswith("categor")
    if is_declared or classes.dtype.kind not in "iuf":
        return "multiclass"
    sizes = np.bincount(codes)
    if len(classes) <= _MOST_NUMBERED_CLASSES:
        if sizes[-1] < _THIN_TAIL * sizes.max():
            warn(
                DataWarning,
                f"y holds {len(classes)} distinct whole numbers, and TargetEncoder treats them as "
                "classes, though the largest is rare, as in a count. Set target_type='continuous' "
                "if y is a quantity, or target_type='multiclass' to confirm the classes.",
            )
        return "multiclass"
    # Values that are mostly seen once or twice, such as prices, leave no doubt.
    if np.median(sizes) > 2:
        warn(
            DataWarning,
            f"y holds {len(classes):,} distinct whole numbers, and TargetEncoder treats it as a "
            "quantity, such as a count. Set target_type='continuous' to confirm that, or "
            "target_type='multiclass' if they are classes.",
        )
    return "continuous"


class TargetEncoder(TransformerMixin, BaseEstimator):
    """Replace each category by the mean target of its rows, shrunk towards that of all rows.

    It suits features with many categories, such as postcodes. Missing values are one more
    category, and an unseen category gets ``target_mean_``.

    Encode the training rows with ``fit_transform``, as a pipeline does. It gives each row the means
    of the other folds, so that a row's own target does not leak into its features.

    Parameters
    ----------
    categories : "auto" or one list for each column
        The categories of each column. "auto" takes those that ``fit`` sees, sorted.
    target_type
        "multiclass" gives an output for each feature and class. "auto" takes two labels as
        "binary"; text, a categorical type and up to 10 distinct whole numbers as "multiclass"; and
        other numbers as "continuous".
    smooth
        How strongly each category is shrunk, as if it had this many more rows with the overall
        mean. "auto" estimates that for each category, from the variance of its targets.
    cv
        The folds of ``fit_transform``, which must test each row once. A number stands for folds
        that are stratified for classes, and keep any ``groups`` together.
    shuffle
        Shuffle the rows first, if ``cv`` is a number.
    random_state
        The seed of that shuffle.

    Attributes
    ----------
    encodings_ : list of ndarray of shape (n_categories,)
        For each output, the value of each category.
    categories_ : list of ndarray of shape (n_categories,)
        The categories of each column, with NaN last if there were missing values.
    target_type_ : str
        "binary", "multiclass" or "continuous".
    target_mean_ : float or ndarray of shape (n_classes,)
        The mean target, or the share of each class.
    classes_ : ndarray of shape (n_classes,) or None
        The sorted labels; None for a continuous target.
    n_features_in_, feature_names_in_

    Examples
    --------
    >>> encoder = TargetEncoder(smooth=2).fit([["a"], ["a"], ["b"], ["b"]], [0.5, 1.5, 4.5, 5.5])
    >>> encoder.transform([["a"], ["b"], ["unseen"]]).tolist()
    [[2.0], [4.0], [3.0]]
    """

    categories: Literal["auto"] | Values = "auto"
    target_type: Literal["auto", "continuous", "binary", "multiclass"] = "auto"
    smooth: Literal["auto"] | NonNegative = "auto"
    cv: Folds = 5
    shuffle: bool | _TheirDefault = True
    random_state: Seed | _TheirDefault = None

    def fit(self, X: Data, y: Data, sample_weight: Data = None, groups: Data = None) -> Self:
        """Learn the encodings from all rows. A weight counts as so many repeats of its row.

        ``groups`` matter only to the folds of ``fit_transform``.
        """
        problem, _ = self._learn(X, y, sample_weight)
        group_codes(groups, len(problem.targets))
        return self

    def fit_transform(  # type: ignore[override]
        self, X: Data, y: Data, sample_weight: Data = None, groups: Data = None
    ) -> Output:
        """Fit, and encode each row by the rows of the other folds."""
        problem, y = self._learn(X, y, sample_weight)
        n_columns, n_rows = problem.codes.shape
        splits = splits_for(
            self.cv,
            self if self.classes_ is None else _AnyClassifier(),
            problem.codes.T if isinstance(X, dict) else X,
            y,
            groups,
            shuffle=self.shuffle,
            random_state=self.random_state if self.shuffle else None,
        )
        encoded, times_tested = np.empty((n_rows, n_columns * problem.width)), np.zeros(n_rows)
        for train, test in splits:
            problem.means(train.astype(np.int64), test.astype(np.int64), encoded)
            np.add.at(times_tested, test, 1.0)
        if (wrong := np.flatnonzero(times_tested != 1)).size:
            raise ParameterError(
                f"cv must test each row exactly once, but tests row {wrong[0]} "
                f"{times_tested[wrong[0]]:.0f} times. Use a number of folds, KFold or GroupKFold."
            )
        encoded *= problem.unit
        return encoded

    def transform(self, X: Data) -> Output:
        """The encodings of ``fit``, as float64. Use it for rows that ``fit`` did not see."""
        table = predict_table(self, X)
        means, starts, lookups = self._native(self._prepare)
        if table.is_short():
            found, left = table.code_plainly(lookups)
            places = found.astype(np.intp)
        else:
            places, left = np.empty(table.shape, np.intp, order="F"), list(range(len(table)))
        for index in left:
            column, vocabulary = table.column(index), self._vocabularies[index]
            codes = vocabulary.positions(column)
            warn_of_unseen(column, codes, vocabulary.known)
            places[:, index] = np.where(codes < 0, -1, codes + starts[index])
        return means.take(places, axis=0).reshape(len(places), -1)

    def get_feature_names_out(self, input_features: Data = None) -> Array:
        """The names of the input, or for "multiclass" ``name_class``."""
        names = input_names(self, input_features)
        if self.target_type_ != "multiclass":
            return names
        return distinct_names(f"{name}_{label}" for name in names for label in self.classes_)

    def _learn(self, X: Data, y: Data, sample_weight: Data) -> tuple[_Problem, Array]:
        table = fit_table(self, X)
        n_rows = table.shape[0]
        y, targets = self._learn_target(y, n_rows)
        weights = check_weights(sample_weight, n_rows)
        codes = self._learn_categories(table)
        width = len(self.classes_) if self.target_type_ == "multiclass" else 1
        # A power of two, in which no square of a target overflows or vanishes.
        unit = 1.0 if width > 1 else np.ldexp(0.5, np.frexp(np.abs(targets).max())[1])
        starts = np.cumsum([0, *map(len, self.categories_)])
        smooth = None if self.smooth == "auto" else self.smooth
        problem = _Problem(codes, starts, targets / unit, unit, width, weights, smooth)
        means = problem.means(np.arange(n_rows), _NO_ROWS, np.empty(0)) * unit
        blocks = np.split(means[:-1], starts[1:-1])
        self.encodings_ = [each.copy() for block in blocks for each in block.T]
        self.target_mean_: Any = means[-1].copy() if width > 1 else means[-1, 0]
        return problem, y

    def _learn_target(self, y: Data, n_rows: int) -> tuple[Array, Array]:
        """The checked ``y``, and the numbers to average or the codes of its classes."""
        values = per_row(y, n_rows, "y", two_d=False)
        kind = _inferred_type(y, values) if self.target_type == "auto" else self.target_type
        self.target_type_: str = kind
        self.classes_: Any = None
        if kind == "continuous":
            return values, check_targets(values)
        labels = check_labels(values)
        self.classes_, codes = encode_labels(labels)
        warn_of_twin_labels(self.classes_)
        count = len(self.classes_)
        if (kind == "binary" and count > 2) or (kind == "multiclass" and count < 2):
            raise ValueError(
                f"target_type is {kind!r}, but y has {count} class(es): {listing(self.classes_)}. "
                "Leave target_type at 'auto', or set it to 'continuous' for a quantity."
            )
        return labels, codes.astype(np.float64)

    def _learn_categories(self, table: Table) -> Array:
        """Returns the codes of the table, with a row for each of its columns."""
        listed = given_categories(self.categories, len(table))
        self._vocabularies = [
            learn_categories(*pair)[0] for pair in zip(table, listed, strict=True)
        ]
        self.categories_ = [vocabulary.categories for vocabulary in self._vocabularies]
        pairs = zip(self._vocabularies, table, strict=True)
        return np.array([vocabulary.positions(column) for vocabulary, column in pairs], np.int64)

    def _prepare(self) -> tuple[Array, list[int], Lookups]:
        """A row for each category and a last for unseen ones; and how to find a column's rows."""
        width = np.size(self.target_mean_)
        encodings = list(map(frozen, self.encodings_))
        by_output = [np.concatenate(encodings[output::width]) for output in range(width)]
        starts = np.cumsum([0, *map(len, self.categories_)]).tolist()
        lookups: Lookups = [
            by_cell(each.known, range(start, end - each.has_gap), end - 1 if each.has_gap else -1)
            for each, (start, end) in zip(self._vocabularies, pairwise(starts), strict=True)
        ]
        return np.vstack([np.column_stack(by_output), self.target_mean_]), starts, lookups

    _traits = with_traits(allow_nan=True, categorical=True, requires_y=True)
