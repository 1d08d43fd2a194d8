"""A classifier that labels its own training rows."""

from typing import Annotated, Any, Literal, Self

import numpy as np

from brisklearn._input.frames import count_rows, is_sparse, take_rows
from brisklearn._input.groups import group_codes
from brisklearn._input.sparse import with_checked_indices
from brisklearn._input.targets import check_weights, labels_judged
from brisklearn._meta.routing import fit_with, for_rows
from brisklearn._meta.wrapper import Wrapper
from brisklearn._numeric.design import row_blocks
from brisklearn._runtime.errors import ParameterError, warn
from brisklearn._runtime.progress import progress_bar
from brisklearn._runtime.traits import with_traits
from brisklearn._runtime.types import Array, Data, Estimator
from brisklearn._runtime.valid import Count, Natural, Range, Verbose
from brisklearn.base import clone
from brisklearn.exceptions import DataWarning
from brisklearn.semi_supervised._partial_labels import (
    UNLABELLED,
    PartialLabelsMixin,
    decode_partial_labels,
    encode_partial_labels,
)

_PROBABILITIES_AT_ONCE = 1 << 21


def _best_guesses(model: Any, X: Data, rows: Array, n_classes: int) -> tuple[Array, Array]:
    """The position of each of these rows' likeliest class, and its probability."""
    guesses, sureness = np.empty(len(rows), np.intp), np.empty(len(rows))
    for block in row_blocks(len(rows), n_classes, cells=_PROBABILITIES_AT_ONCE):
        probabilities = np.asarray(model.predict_proba(take_rows(X, rows[block])))
        guesses[block], sureness[block] = probabilities.argmax(axis=1), probabilities.max(axis=1)
    return guesses, sureness


class SelfTrainingClassifier(PartialLabelsMixin, Wrapper):
    """Fits a classifier, adopts its surest predictions as labels, and repeats (Yarowsky).

    Parameters
    ----------
    estimator : classifier with ``predict_proba``
        A copy of it is fitted in each round.
    threshold
        With ``criterion="threshold"``, a row is adopted if its probability is above this.
    criterion
        Whether to adopt the rows above ``threshold``, or the ``k_best`` surest.
    k_best
        With ``criterion="k_best"``, the rows adopted in each round. Earlier rows win ties.
    max_iter
        The maximum number of rounds. None continues until no row is adopted.

    Attributes
    ----------
    estimator_ : classifier
        The copy that was fitted on the given and the adopted labels.
    transduction_ : ndarray of shape (n_samples,)
        Those labels, and -1 for rows that never got one.
    labeled_iter_ : ndarray of shape (n_samples,)
        The round in which each row was adopted: 0 if its label was given, -1 if never.
    n_iter_ : int
        The number of rounds.
    termination_condition_ : str
        Why they ended: "all_labeled", "no_change" or "max_iter".
    classes_, n_features_in_, feature_names_in_

    Examples
    --------
    >>> from brisklearn.neighbors import KNeighborsClassifier
    >>> model = SelfTrainingClassifier(KNeighborsClassifier(2, weights="distance"))
    >>> model.fit([[0], [2], [3], [9], [10]], [0, -1, -1, -1, 1]).labeled_iter_.tolist()
    [0, 1, 2, 1, 0]
    """

    estimator: Estimator = None  # type: ignore[assignment]  # scikit-learn's default, and refused.
    threshold: Annotated[float, Range(0, 1)] = 0.75
    criterion: Literal["threshold", "k_best"] = "threshold"
    k_best: Count = 10
    max_iter: Natural | None = 10
    verbose: Verbose = False

    _inner_name = "estimator_"
    _traits = with_traits(multi_label=False, multi_output=False, pairwise=False)

    def fit(self, X: Data, y: Data, *, groups: Data = None, **params: Any) -> Self:
        """Learn from all rows of ``X``. In ``y``, -1, None or NaN marks an unlabelled row.

        ``groups`` goes to a classifier that splits the data, as a search does. Other arguments,
        such as ``sample_weight``, go to its ``fit``, for the rows that have a label by then.
        """
        if not hasattr(self.estimator, "predict_proba"):
            raise ParameterError(
                f"estimator needs predict_proba, which {type(self.estimator).__name__} lacks."
            )
        classes, codes = encode_partial_labels(y, n_rows := count_rows(X))
        if is_sparse(X):
            X = with_checked_indices(X).tocsr()
        group_of = group_codes(groups, n_rows)
        params["sample_weight"] = check_weights(params.get("sample_weight"), n_rows)
        rounds = np.where(codes == UNLABELLED, -1, 0)

        def fit_labelled() -> Estimator:
            rows = np.flatnonzero(codes != UNLABELLED)
            labelled = X if len(rows) == n_rows else take_rows(X, rows)
            own = for_rows(params, rows, n_rows), None if group_of is None else group_of[rows]
            with labels_judged():
                return fit_with(clone(self.estimator), labelled, classes[codes[rows]], *own)

        model = fit_labelled()
        waiting = np.flatnonzero(codes == UNLABELLED)
        if len(waiting) == 0:
            warn(DataWarning, "y has no unlabelled rows, so this is an ordinary fit. -1 marks one.")
        n_iter, ending = 0, "max_iter"
        with progress_bar(self.verbose, max(1, len(waiting)), "Self-training", "row") as bar:
            while len(waiting) and n_iter != self.max_iter:
                n_iter += 1
                guesses, sureness = _best_guesses(model, X, waiting, len(classes))
                if self.criterion == "k_best":
                    adopted = np.argsort(-sureness, kind="stable")[: self.k_best]
                else:
                    adopted = np.flatnonzero(sureness > self.threshold)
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
