"""A classifier that labels its own training rows."""

from __future__ import annotations

from typing import Any, Self

import numpy as np

from brisklearn._input.frames import count_rows, take_rows
from brisklearn._input.groups import group_codes
from brisklearn._input.targets import labels_judged
from brisklearn._meta.routing import fit_weighted
from brisklearn._meta.wrapper import Wrapper
from brisklearn._runtime.checks import ParameterError, check_choice, check_integer, check_real
from brisklearn._runtime.errors import warn
from brisklearn._runtime.progress import progress_bar
from brisklearn._runtime.traits import with_traits
from brisklearn._runtime.types import Array, Data, Estimator
from brisklearn.base import clone
from brisklearn.exceptions import DataWarning
from brisklearn.model_selection._trials import check_estimator_argument
from brisklearn.semi_supervised._partial_labels import (
    UNLABELLED,
    PartialLabelsMixin,
    decode_partial_labels,
    encode_partial_labels,
)

_PROBABILITIES_AT_ONCE = 1 << 21


def _best_guesses(model: Estimator, X: Data, rows: Array, n_classes: int) -> tuple[Array, Array]:
    """The position of each of these rows' likeliest class, and its probability."""
    guesses, sureness = np.empty(len(rows), np.intp), np.empty(len(rows))
    size = max(1, _PROBABILITIES_AT_ONCE // n_classes)
    for start in range(0, len(rows), size):
        block = slice(start, start + size)
        probabilities = np.asarray(model.predict_proba(take_rows(X, rows[block])))
        guesses[block], sureness[block] = probabilities.argmax(axis=1), probabilities.max(axis=1)
    return guesses, sureness


class SelfTrainingClassifier(PartialLabelsMixin, Wrapper):
    """Fits a classifier, adopts its surest predictions as labels, and repeats (Yarowsky).

    Parameters
    ----------
    estimator : classifier with ``predict_proba``
    threshold : float in [0, 1)
        With ``criterion="threshold"``, a row is adopted if its probability is above this.
    criterion : "threshold" or "k_best"
    k_best : int
        With ``criterion="k_best"``, the rows adopted in each round. Earlier rows win ties.
    max_iter : int or None
        The most rounds. None goes on until no row is adopted.
    verbose : bool
        Show a progress bar.

    Attributes
    ----------
    estimator_ : the classifier, fitted on the given and the adopted labels
    transduction_ : ndarray of shape (n_samples,)
        Those labels, and -1 for rows that never got one.
    labeled_iter_ : ndarray of shape (n_samples,)
        The round in which each row was adopted: 0 if its label was given, -1 if never.
    n_iter_ : int
    termination_condition_ : "all_labeled", "no_change" or "max_iter"

    Examples
    --------
    >>> from brisklearn.neighbors import KNeighborsClassifier
    >>> model = SelfTrainingClassifier(KNeighborsClassifier(2, weights="distance"))
    >>> model.fit([[0], [2], [3], [9], [10]], [0, -1, -1, -1, 1]).labeled_iter_.tolist()
    [0, 1, 2, 1, 0]
    """

    _inner_name = "estimator_"

    def __init__(
        self,
        estimator: Estimator = None,
        threshold: float = 0.75,
        criterion: str = "threshold",
        k_best: int = 10,
        max_iter: int | None = 10,
        verbose: bool = False,
    ) -> None:
        self.estimator = estimator
        self.threshold = threshold
        self.criterion = criterion
        self.k_best = k_best
        self.max_iter = max_iter
        self.verbose = verbose

    def fit(self, X: Data, y: Data, *, groups: Data = None) -> Self:
        """Learn from all rows of ``X``. In ``y``, -1 or a gap marks a row without a label.

        ``groups`` reach any split that the classifier makes, as a search does.
        """
        check_estimator_argument(self.estimator)
        if not hasattr(self.estimator, "predict_proba"):
            raise ParameterError(
                f"estimator needs predict_proba, which {type(self.estimator).__name__} lacks."
            )
        threshold = check_real("threshold", self.threshold, 0, 1)
        by_rank = check_choice("criterion", self.criterion, ("threshold", "k_best")) == "k_best"
        k_best = check_integer("k_best", self.k_best, 1)
        max_iter = None if self.max_iter is None else check_integer("max_iter", self.max_iter, 0)
        classes, codes = encode_partial_labels(y, count_rows(X))
        group_of = group_codes(groups, len(codes))
        rounds = np.where(codes == UNLABELLED, -1, 0)

        def fit_labelled() -> Estimator:
            rows = np.flatnonzero(codes != UNLABELLED)
            labelled = X if len(rows) == len(codes) else take_rows(X, rows)
            own = None if group_of is None else group_of[rows]
            labels = classes[codes[rows]]
            with labels_judged():
                return fit_weighted(clone(self.estimator), labelled, labels, groups=own)

        model = fit_labelled()
        waiting = np.flatnonzero(codes == UNLABELLED)
        if len(waiting) == 0:
            warn(DataWarning, "y has no unlabelled rows, so this is an ordinary fit. -1 marks one.")
        n_iter, ending = 0, "max_iter"
        with progress_bar(self.verbose, max(1, len(waiting)), "Self-training", "row") as bar:
            while len(waiting) and n_iter != max_iter:
                n_iter += 1
                guesses, sureness = _best_guesses(model, X, waiting, len(classes))
                if by_rank:
                    adopted = np.argsort(-sureness, kind="stable")[:k_best]
                else:
                    adopted = np.flatnonzero(sureness > threshold)
                if len(adopted) == 0:
                    ending = "no_change"
                    break
                codes[waiting[adopted]] = guesses[adopted]
                rounds[waiting[adopted]] = n_iter
                waiting = np.delete(waiting, adopted)
                model = fit_labelled()
                bar.update(len(adopted))

        self.estimator_ = model
        self.transduction_: Array = decode_partial_labels(classes, codes)
        self.labeled_iter_: Array = rounds
        self.n_iter_ = n_iter
        self.termination_condition_ = ending if len(waiting) else "all_labeled"
        return self

    def predict(self, X: Data) -> Any:
        """The fitted classifier's labels."""
        return self._inner.predict(X)

    _traits = with_traits(multi_label=False, multi_output=False, pairwise=False)
