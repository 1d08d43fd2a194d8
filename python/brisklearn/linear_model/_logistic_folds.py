"""Logistic regression with its penalty chosen by cross-validation."""

from collections.abc import Callable
from dataclasses import KW_ONLY
from typing import Annotated, Any, Literal, Self

import numpy as np

from brisklearn import _core
from brisklearn._input.groups import group_codes
from brisklearn._input.numbers import as_array, as_floats
from brisklearn._input.targets import apply_class_weight, check_weights
from brisklearn._meta.folds import N_FOLDS, splits_for
from brisklearn._runtime.errors import ParameterError, warn
from brisklearn._runtime.memory import require_memory
from brisklearn._runtime.progress import progress_bar
from brisklearn._runtime.threads import single_threaded_blas, thread_count
from brisklearn._runtime.types import Array, Data
from brisklearn._runtime.valid import Folds, Range, Values
from brisklearn._scoring.one_score import OneScoring, as_score
from brisklearn.linear_model._logistic import LogisticModel, LogisticRegression
from brisklearn.linear_model._logistic_newton import Fit
from brisklearn.linear_model._logistic_rows import LogisticRows

_Split = tuple[Array, Array]


def _numbers_within(low: float, high: float) -> Callable[[str, Any], None]:
    def check(name: str, given: Any) -> None:
        values = as_floats(as_array(given, name), name)
        if values.ndim != 1 or not (len(values) and low <= values.min() <= values.max() <= high):
            raise ParameterError(
                f"{name} must list one or more numbers from {low} to {high}; got {given!r:.60}."
            )

    return check


class LogisticRegressionCV(LogisticModel):
    """``LogisticRegression`` with the ``C``, and ``l1_ratio``, of the best cross-validated score.

    On each fold it goes from the strongest penalty to the weakest, and starts each fit from the
    last. Three parameters default to "warn", which means what it does in scikit-learn 1.9 but gives
    no warning.

    Parameters
    ----------
    Cs : an integer from 1 to 100000, or an array of shape (n_cs,)
        A number of values of ``C``, evenly spaced in logarithm from 1e-4 to 1e4; or the values.
    l1_ratios
        The shares of L1 in the penalty to try. None and "warn" mean the L2 penalty.
    penalty
        An older way to choose the ratio 0 or 1. The default leaves that to ``l1_ratios``.
    cv
        The splits on which to judge each penalty; by default 5 stratified folds. A split whose
        training or test rows have no weight is left out.
    scoring
        The name of a metric, or a scorer; ``score`` uses it too. None and "warn" mean accuracy.
        "neg_log_loss" makes a steadier choice, and better probabilities.
    refit
        Fit all samples with the penalty of the best mean score. If False, average each fold's best
        coefficients and penalties instead.
    use_legacy_attributes
        True and "warn" give the attributes the first of the forms described below, and False the
        second.

    Attributes
    ----------
    C_, l1_ratio_ : ndarray of shape (len(coef_),), all alike; or float
        The chosen value. In the first form, ``l1_ratio_`` holds None without ``l1_ratios``.
    Cs_ : ndarray of shape (n_cs,)
        The values of ``C`` that were tried.
    l1_ratios_ : ndarray of shape (n_l1_ratios,)
        The ratios that were given, or one None.
    scores_ : dict of ndarray; or ndarray of shape (n_folds, n_l1_ratios, n_cs)
        The score of each fit. The dict has the same array of shape (n_folds, n_cs) for the class of
        each row of ``coef_``; ``l1_ratios`` adds a third axis.
    coefs_paths_ : dict of ndarray; or ndarray of shape (n_folds, n_l1_ratios, n_cs, n_rows, n_dof)
        Each fit's ``coef_``, followed by its intercept if it has one. The dict is laid out like
        ``scores_``, with one more axis.
    n_iter_ : ndarray of shape (1, n_folds, n_cs[, n_l1_ratios]); or (n_folds, n_l1_ratios, n_cs)
        The iterations of each fit.

    Examples
    --------
    >>> X, y = [[0], [1], [2], [3], [6], [7], [8], [9]], [0, 0, 0, 0, 1, 1, 1, 1]
    >>> LogisticRegressionCV(Cs=[0.01, 1], cv=2, scoring="neg_log_loss").fit(X, y).C_.tolist()
    [1.0]
    """

    _: KW_ONLY
    Cs: Annotated[int, Range(1, 100_000)] | Annotated[Values, _numbers_within(1e-100, np.inf)] = 10
    l1_ratios: Literal["warn"] | Annotated[Values, _numbers_within(0, 1)] | None = "warn"
    penalty: Literal["deprecated", "l2", "l1", "elasticnet"] = "deprecated"
    cv: Folds = None
    scoring: OneScoring = "warn"
    refit: bool = True
    use_legacy_attributes: bool | Literal["warn"] = "warn"

    def fit(self, X: Data, y: Data, sample_weight: Data = None, *, groups: Data = None) -> Self:
        """Fit to ``X``, of shape (n_samples, n_features), and one label for each row.

        With ``groups``, a label for each row, folds hold whole groups, and a splitter gets them.
        """
        ratios = self._ratios()
        Cs = np.logspace(-4, 4, self.Cs) if isinstance(self.Cs, int) else np.array(self.Cs, float)
        matrix, self.classes_, codes = self._read_problem(X, y)
        given = check_weights(sample_weight, len(codes))
        weights = apply_class_weight(self.class_weight, self.classes_, codes, given)
        splits = self._splits(matrix, codes, given, weights, groups)
        shape, n_classes = (len(splits), len(ratios), len(Cs)), len(self.classes_)
        size = 1 if n_classes == 2 else n_classes, matrix.shape[1] + 1
        require_memory(
            8.0 * np.prod([*shape, *size], dtype=float),
            "The coefficients of every fold and penalty",
            "Try fewer values of C, on fewer folds.",
        )

        def take(rows: Array) -> Any:
            if not isinstance(matrix, np.ndarray):
                return matrix[rows]
            positions = rows.astype(np.int64, copy=False)
            return _core.rows_at(matrix, positions, thread_count(self.n_jobs))

        def rows_of(rows: Any, ratio: float, weakest: float) -> LogisticRows:
            own = None if weights is None else weights[rows]
            part = matrix if isinstance(rows, slice) else take(rows)
            has_l2 = ratio < 1 and weakest < np.inf
            return LogisticRows(self, part, codes[rows], own, n_classes, ratio > 0, has_l2)

        paths, scores = np.empty(shape + size), np.empty(shape)
        n_iter, is_optimal = np.empty(shape, np.int32), np.empty(shape, bool)
        progress = progress_bar(self.verbose, scores.size, "Logistic regression", "fit")
        with single_threaded_blas(), progress as bar:
            for fold, (train, test) in enumerate(splits):
                judge = self._judge(take(test), codes[test], None if given is None else given[test])
                for line, ratio in enumerate(ratios):
                    for step, fit in rows_of(train, ratio, Cs.max()).path(ratio, Cs):
                        at = fold, line, step
                        paths[at] = np.column_stack([fit.coef, fit.intercept])
                        scores[at] = judge(fit, Cs[step])
                        n_iter[at], is_optimal[at] = fit.n_iter, fit.is_optimal
                        bar.update(1)
            folds, lines, steps = self._choose(scores)
            mean = paths[folds, lines, steps].mean(axis=0)
            start = mean[:, :-1].copy(), mean[:, -1].copy()
            ratio, C = float(np.mean(ratios[lines])), float(np.mean(Cs[steps]))
            if self.refit:
                fit = rows_of(slice(None), ratio, C).solve(ratio / C, (1 - ratio) / C, start)
                start = fit.coef, fit.intercept
        self.coef_, self.intercept_, self.Cs_ = *start, Cs
        self._keep(C, ratio, scores, paths if self.fit_intercept else paths[..., :-1], n_iter)
        if self.refit and not fit.is_optimal:
            self._warn_of_doubt(fit.n_iter)
        elif not is_optimal.all():
            where = f" on some folds from C={Cs[~is_optimal.all(axis=(0, 1))].min():.3g} on"
            self._warn_of_doubt(n_iter[~is_optimal].max(), where)
        return self

    def score(self, X: Data, y: Data, sample_weight: Data = None) -> float:
        """The score that ``scoring`` names; by default the share of labels predicted correctly."""
        if self.scoring in (None, "warn"):
            return super().score(X, y, sample_weight)
        return self._score_of(self, X, y, sample_weight)

    def _score_of(self, model: Any, X: Data, y: Data, weights: Data) -> float:
        from brisklearn.metrics import check_scoring

        options = {} if weights is None else {"sample_weight": weights}
        return as_score(check_scoring(model, self.scoring)(model, X, y, **options), "scoring")

    def _lists_ratios(self) -> bool:
        return not (self.l1_ratios is None or isinstance(self.l1_ratios, str))

    def _ratios(self) -> Array:
        if not self._lists_ratios():
            if self.penalty == "elasticnet":
                raise ParameterError("penalty='elasticnet' needs l1_ratios, each from 0 to 1.")
            return np.array([float(self.penalty == "l1")])
        ratios = np.array(self.l1_ratios, float)
        if self.penalty in ("l1", "l2") and (ratios != (self.penalty == "l1")).any():
            warn(UserWarning, f"penalty={self.penalty!r} overrides l1_ratios; set only one.")
            ratios[:] = self.penalty == "l1"
        return ratios

    def _splits(
        self, X: Any, codes: Array, given: Array | None, weights: Array | None, groups: Data
    ) -> list[_Split]:
        """Folds of our own making all have weight. Other splits are skipped if a side has none."""
        labels, keys = self.classes_[codes], group_codes(groups, len(codes))
        splits = list(splits_for(self.cv, self, X, labels, groups))
        if weights is None:
            return splits
        judged = np.ones(len(codes)) if given is None else given
        kept = [
            (train, test) for train, test in splits if weights[train].any() and judged[test].any()
        ]
        rows = np.flatnonzero(weights)
        if len(kept) < len(splits) and (self.cv is None or isinstance(self.cv, int)):
            most = np.bincount(codes[rows]).max() if keys is None else len(np.unique(keys[rows]))
            count = max(min(self.cv or N_FOLDS, int(most)), 2)
            folds = splits_for(count, self, rows, codes[rows], None if keys is None else keys[rows])
            return [(rows[train], rows[test]) for train, test in folds]
        if not kept:
            raise ValueError(
                "In every split of cv, the training rows or the test rows all have a weight of "
                "zero. Split the rows that have weight, or give cv a number of folds."
            )
        return kept

    def _judge(self, X: Any, codes: Array, weights: Array | None) -> Callable[[Fit, float], float]:
        """Scores a fit on these rows. To a named metric, the second of two classes is positive."""
        model = LogisticRegression(fit_intercept=self.fit_intercept, n_jobs=self.n_jobs)
        is_named = self.scoring is None or isinstance(self.scoring, str)
        model.classes_ = np.arange(len(self.classes_)) if is_named else self.classes_
        model.n_features_in_, labels = X.shape[1], model.classes_[codes]

        def judge(fit: Fit, C: float) -> float:
            model.coef_, model.intercept_, model.C = fit.coef, fit.intercept, C
            if self.scoring in (None, "warn"):
                return float(np.average(model.predict(X) == labels, weights=weights))
            return self._score_of(model, X, labels, weights)

        return judge

    def _choose(self, scores: Array) -> tuple[Array, Any, Any]:
        """Folds, and the best ratio and C for all of them or for each. The first C wins a tie."""
        by_fold = scores.transpose(0, 2, 1).reshape(len(scores), -1)
        # A fold with too few rows for the metric says nothing about any penalty.
        folds = np.flatnonzero(~np.isnan(by_fold).all(axis=1))
        judged = by_fold[folds].sum(axis=0) if self.refit else by_fold[folds]
        if len(folds) == 0 or np.isnan(judged).all():
            raise ValueError("Every C scored NaN. Use larger folds, or another scoring.")
        steps, lines = np.divmod(np.nanargmax(judged, axis=-1), scores.shape[1])
        return folds, lines, steps

    def _keep(self, C: float, ratio: float, scores: Array, paths: Array, n_iter: Array) -> None:
        lists_ratios = self._lists_ratios()
        self.l1_ratios_ = np.array(self.l1_ratios if lists_ratios else [None])
        found: tuple[Any, ...] = C, ratio, scores, paths, n_iter
        if self.use_legacy_attributes:
            labels = self.classes_[-len(self.coef_) :].tolist()
            scores, paths, n_iter = (
                each.swapaxes(1, 2) if lists_ratios else each[:, 0] for each in found[2:]
            )
            found = (
                np.full(len(labels), C),
                np.full(len(labels), ratio if lists_ratios or not self.refit else None),
                {label: scores.copy() for label in labels},
                {label: paths[..., row, :] for row, label in enumerate(labels)},
                n_iter[np.newaxis],
            )
        self.C_, self.l1_ratio_, self.scores_, self.coefs_paths_, self.n_iter_ = found
