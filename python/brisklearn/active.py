"""Active learning: choosing which samples are worth labelling."""

from collections.abc import Callable
from dataclasses import KW_ONLY, replace
from typing import Any, Literal, Self

import numpy as np

from brisklearn._base.fitting import fitting
from brisklearn._input.features import fit_matrix, predict_matrix
from brisklearn._input.frames import is_sparse
from brisklearn._input.numbers import as_array, check_matrix
from brisklearn._input.targets import (
    check_labels,
    encode_labels,
    labels_judged,
    learn_classes,
    warn_of_twin_labels,
)
from brisklearn._meta.seeding import seeded_clone
from brisklearn._numeric.design import row_blocks
from brisklearn._runtime.errors import ParameterError
from brisklearn._runtime.fitted import is_fitted
from brisklearn._runtime.interop import traits_of
from brisklearn._runtime.progress import progress_bar
from brisklearn._runtime.seeds import draw_seed
from brisklearn._runtime.traits import Traits, available_if
from brisklearn._runtime.types import Array, Data, Output, Predictor, Rows
from brisklearn._runtime.valid import Count, Seed, TwoOrMore, Verbose, check_value, parameter
from brisklearn.base import BaseEstimator, ClassifierMixin

__all__ = ["ActiveLearner"]


def _open_rows(n_rows: int, exclude: Data) -> Array:
    if isinstance(exclude, (set, frozenset)):
        exclude = list(exclude)
    closed = as_array([] if exclude is None else exclude, "exclude")
    if closed.size and not (
        closed.dtype.kind in "iu" and 0 <= closed.min() <= closed.max() < n_rows
    ):
        raise ValueError(f"exclude must hold positions in the pool, from 0 to {n_rows - 1}.")
    return np.delete(np.arange(n_rows), closed.astype(np.intp).ravel())


def _stacked(upper: Rows, lower: Rows) -> Rows:
    if not (is_sparse(upper) or is_sparse(lower)):
        return np.vstack([upper, lower])
    from scipy.sparse import csr_array, vstack

    return vstack([csr_array(upper), csr_array(lower)], format="csr")


class ActiveLearner(ClassifierMixin, BaseEstimator):
    """A classifier that asks for the labels it would learn most from.

    Call ``query`` on a pool of unlabelled rows, label those it names, ``teach`` them, and repeat.
    Until it has been taught two classes it asks at random. It keeps the taught rows, which must
    be numbers: encode the whole pool first. They may be sparse if ``estimator`` takes that.

    Parameters
    ----------
    estimator : classifier
        A copy is fitted anew on all taught rows after each call of ``teach``.
    strategy
        "margin" picks the samples whose two most probable classes are closest, and "uncertainty"
        those whose top class has the lowest probability; both need ``predict_proba``. "committee"
        picks those on which copies fitted on resampled data disagree most, by the entropy of their
        votes. "random" is a baseline.
    n_members
        The size of the committee.
    random_state
        Seeds the resampling, the order of ties, and the estimator if it has no seed.

    Attributes
    ----------
    estimator_ : classifier or None
        The copy that was fitted on all taught rows; None while only one class is known.
    committee_ : list of classifiers
        The copies that were fitted on resampled rows; empty for the other strategies.
    X_ : ndarray or sparse array of shape (n_taught, n_features)
        The taught rows; sparse if any of them were.
    y_ : ndarray of shape (n_taught,)
        Their labels.
    classes_, n_features_in_, feature_names_in_

    Examples
    --------
    >>> from brisklearn.neighbors import KNeighborsClassifier
    >>> learner = ActiveLearner(KNeighborsClassifier(2, weights="distance"))
    >>> learner.teach([[0], [10]], ["cold", "hot"]).query([[1], [5], [8]])
    array([1])
    >>> learner.teach([[5]], ["hot"]).predict([[4]]).tolist()
    ['hot']
    """

    estimator: Predictor
    _: KW_ONLY
    strategy: Literal["margin", "uncertainty", "committee", "random"] = "margin"
    n_members: TwoOrMore = 10
    random_state: Seed = None
    verbose: Verbose = False

    def fit(self, X: Data, y: Data) -> Self:
        """Start afresh, and learn from ``X``, (n_samples, n_features), and its labels."""
        matrix, labels = self._lessons(X, y, adds=False)
        return self._learn(matrix, labels, *learn_classes(labels))

    @fitting
    def teach(self, X: Data, y: Data) -> Self:
        """Add labelled rows to those taught so far, and refit."""
        matrix, labels = self._lessons(X, y, adds=is_fitted(self))
        # Early lessons may well have a class for each row.
        classes, codes = encode_labels(labels)
        if len(classes) > len(getattr(self, "classes_", ())):
            warn_of_twin_labels(classes)
        return self._learn(matrix, labels, classes, codes)

    def _lessons(self, X: Data, y: Data, *, adds: bool) -> tuple[Rows, Array]:
        """A copy of these rows and labels, after the earlier ones if it ``adds`` to them."""
        self._checked_strategy()
        matrix = self._read(X, predict_matrix if adds else fit_matrix)
        labels = check_labels(y, matrix.shape[0])
        if not adds:
            return matrix.copy(), labels.copy()
        if (labels.dtype.kind in "biuf") != (self.y_.dtype.kind in "biuf"):
            raise ValueError(
                f"y holds labels such as {labels.tolist()[0]!r}, but earlier calls had "
                f"{self.classes_.tolist()[0]!r}. Use only text or only numbers."
            )
        return _stacked(self.X_, matrix), np.concatenate([self.y_, labels])

    def query(self, pool: Data, n_queries: int = 1, *, exclude: Data = None) -> Array:
        """The positions in ``pool`` of the rows most worth labelling, the best first.

        ``exclude`` lists positions that must not be chosen, such as those already taught.
        """
        strategy = self._checked_strategy()
        n_queries = check_value("n_queries", n_queries, Count)
        if is_fitted(self):
            matrix, n_taught = self._read(pool), len(self.y_)
        else:
            matrix, n_taught = check_matrix(pool, "pool", **self._accepted()), 0
        rows = _open_rows(matrix.shape[0], exclude)
        if n_queries > len(rows):
            raise ValueError(f"n_queries={n_queries}, but the pool has {len(rows)} row(s) left.")
        # Shuffled, so that ties in a sorted pool do not all go to one class.
        rows = np.random.default_rng([draw_seed(self.random_state), n_taught]).permutation(rows)
        if strategy == "random" or n_taught == 0 or self.estimator_ is None:
            return rows[:n_queries]
        # In blocks, since each row needs a probability or a vote for every class.
        blocks = row_blocks(matrix.shape[0], len(self.classes_), fewest=4096)
        sureness = np.concatenate([self._sureness(matrix[block], strategy) for block in blocks])
        return rows[np.argsort(sureness[rows], kind="stable")[:n_queries]]

    def predict(self, X: Data) -> Output:
        """The fitted classifier's labels."""
        matrix = self._read(X)
        if self.estimator_ is None:
            return self.classes_.repeat(matrix.shape[0])
        return self.estimator_.predict(matrix)

    @available_if(lambda self: hasattr(self.estimator, "predict_proba"))
    def predict_proba(self, X: Data) -> Output:
        """The fitted classifier's probabilities, of shape (n_samples, n_classes)."""
        matrix = self._read(X)
        if self.estimator_ is None:
            return np.ones((matrix.shape[0], 1))
        return self.estimator_.predict_proba(matrix)

    def _read(self, X: Data, door: Callable[..., Array] = predict_matrix) -> Rows:
        return door(self, X, **self._accepted())

    def _accepted(self) -> dict[str, Any]:
        traits = self._traits()
        return {"allow_nan": traits.allow_nan, "sparse": traits.sparse}

    def _checked_strategy(self) -> str:
        name = type(parameter(self, "estimator")).__name__
        if traits_of(self.estimator).kind not in ("classifier", None):
            raise ParameterError(f"estimator must be a classifier, and {name} is not.")
        strategy: str = parameter(self, "strategy")
        if strategy in ("margin", "uncertainty") and not hasattr(self.estimator, "predict_proba"):
            raise ParameterError(
                f"strategy={strategy!r} needs predict_proba, which {name} lacks. "
                "Use strategy='committee'."
            )
        return strategy

    def _learn(self, matrix: Rows, labels: Array, classes: Array, codes: Array) -> Self:
        rng = np.random.default_rng(draw_seed(self.random_state))
        samples = [np.arange(len(labels))] if len(classes) > 1 else []
        if self.strategy == "committee" and samples:
            # Resampling within each class leaves every member with all the classes.
            groups = [np.flatnonzero(codes == code) for code in range(len(classes))]
            for _ in range(self.n_members):
                samples.append(np.concatenate([rng.choice(rows, len(rows)) for rows in groups]))
        models = []
        with (
            labels_judged(),
            progress_bar(self.verbose, len(samples), "ActiveLearner", "fit") as bar,
        ):
            for rows in samples:
                models.append(seeded_clone(self.estimator, rng))
                models[-1].fit(matrix[rows], labels[rows])
                bar.update()
        self.X_, self.y_, self.classes_ = matrix, labels, classes
        self.estimator_: Any = models[0] if models else None
        self.committee_ = models[1:]
        return self

    def _sureness(self, matrix: Rows, strategy: str) -> Array:
        if strategy != "committee":
            ranked = np.sort(self.estimator_.predict_proba(matrix), axis=1)
            return ranked[:, -1] - ranked[:, -2] if strategy == "margin" else ranked[:, -1]
        if not self.committee_:
            raise ValueError("strategy was changed to 'committee'; call fit or teach again.")
        votes = np.zeros((matrix.shape[0], len(self.classes_)))
        for member in self.committee_:
            chosen = np.searchsorted(self.classes_, member.predict(matrix))
            votes[np.arange(matrix.shape[0]), chosen] += 1
        # Σ v log v falls as the entropy of the votes rises.
        agreement: Array = (votes * np.log(np.maximum(votes, 1))).sum(axis=1)
        return agreement

    def _traits(self) -> Traits:
        inner = traits_of(self.estimator)
        return replace(super()._traits(), allow_nan=inner.allow_nan, sparse=inner.sparse)
