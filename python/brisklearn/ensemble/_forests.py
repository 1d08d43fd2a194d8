"""Random forests and extra trees."""

from dataclasses import KW_ONLY
from typing import Literal

import numpy as np

from brisklearn._runtime.stored import State
from brisklearn._runtime.traits import available_if
from brisklearn._runtime.types import Array, Data
from brisklearn._runtime.valid import ClassWeight, ProperShare, check_value
from brisklearn._trees.growth import FeatureCount, NumberCriterion, WeightsByTarget
from brisklearn._trees.targets import MeanRegressor, ShareClassifier, flat_if_single
from brisklearn.ensemble._difficulty import Difficulty, tree_spreads
from brisklearn.ensemble._forest_base import Forest
from brisklearn.ensemble._out_of_bag import ERROR_QUANTILES
from brisklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor


def _keep_constant_width(state: State) -> None:
    """The quantiles were of the errors themselves."""
    if "_error_quantiles" in state:
        state["_difficulties"] = None


class ForestClassifier(ShareClassifier, Forest):
    """The mean of the trees' class shares.

    Parameters
    ----------
    class_weight
        Multiplies each row's weight by that of its class: a dict by label, or "balanced" to give
        all classes the same total weight. "balanced_subsample" does that within each tree's draw.

    Attributes
    ----------
    oob_decision_function_ : ndarray of shape (n_samples, n_classes)
        With ``oob_score``, the out-of-bag probabilities; NaN for a row that every tree drew.
    """

    _: KW_ONLY
    max_features: FeatureCount = "sqrt"
    class_weight: Literal["balanced_subsample"] | ClassWeight | WeightsByTarget = None

    _member = DecisionTreeClassifier


class ForestRegressor(MeanRegressor, Forest):
    """The mean of the trees' predictions.

    Attributes
    ----------
    oob_prediction_ : ndarray of shape (n_samples,) or (n_samples, n_outputs)
        With ``oob_score``, the out-of-bag predictions; NaN for a row that every tree drew.
    """

    _: KW_ONLY
    criterion: NumberCriterion = "squared_error"
    max_features: FeatureCount = 1.0

    _member = DecisionTreeRegressor
    _upgrades = (_keep_constant_width,)

    @available_if(lambda self: self.bootstrap, "It rests on out-of-bag rows: set bootstrap=True.")
    def predict_interval(self, X: Data, *, level: float = 0.95) -> tuple[Array, Array]:
        """Bounds that hold a share ``level`` of new targets, and are wider for harder rows.

        A row's width follows the out-of-bag errors of rows with a similar prediction, on which the
        trees disagreed as much. If no training target was negative, no bound is.
        """
        level = check_value("level", level, ProperShare)
        rows = self._coded(X)
        predicted = self._ensemble().predict(rows, self.n_jobs)
        if self._error_quantiles is None:
            raise ValueError(
                "No training row was out of bag; refit with more rows, groups or trees."
            )
        radius = self._error_quantiles[int(np.ceil(level * ERROR_QUANTILES - 1e-9))]
        is_never_negative: Array | bool = self.criterion == "poisson"
        with np.errstate(over="ignore"):
            if (learnt := self._difficulties) is not None:
                units = np.array([each.unit for each in learnt])
                spreads = tree_spreads(self._ensemble(), rows, units, self.n_jobs)
                by_target = map(Difficulty.factors, learnt, (predicted / units).T, spreads.T)
                radius = radius * np.column_stack(list(by_target)) * units
                # The earlier trees of a warm start may have seen negative targets.
                is_never_negative = (predicted >= 0) & [each.is_never_negative for each in learnt]
            lower = np.maximum(predicted - radius, np.where(is_never_negative, 0, -np.inf))
            return flat_if_single(lower), flat_if_single(predicted + radius)


class RandomForestClassifier(ForestClassifier):
    """Averages trees grown on bootstrap samples, each node trying a few random features.

    Thresholds are exact, and tables may hold text, categories and missing values. A column of more
    than 16 categories is split only if the split also helps in a leave-one-out test.

    Examples
    --------
    >>> from brisklearn.datasets import load_digits
    >>> X, y = load_digits(return_X_y=True)
    >>> RandomForestClassifier(oob_score=True, random_state=0).fit(X, y).oob_score_ > 0.96
    True
    """


class RandomForestRegressor(ForestRegressor):
    """A random forest for one numeric target or several, with ``predict_interval``.

    Examples
    --------
    >>> X = [[x] for x in range(100)]
    >>> model = RandomForestRegressor(random_state=0).fit(X, [2 * x for x in range(100)])
    >>> lower, upper = model.predict_interval([[50]], level=0.9)
    >>> bool(95 < lower[0] < 100 < upper[0] < 105)
    True
    """


class ExtraTreesClassifier(ForestClassifier):
    """A forest whose nodes try one random threshold per column, by default on all the rows.

    Examples
    --------
    >>> model = ExtraTreesClassifier(random_state=0).fit([[0], [1], [8], [9]], ["a", "a", "b", "b"])
    >>> model.predict([[2], [7]]).tolist()
    ['a', 'b']
    """

    _: KW_ONLY
    bootstrap: bool = False

    _splitter = "random"


class ExtraTreesRegressor(ForestRegressor):
    """``ExtraTreesClassifier`` for numeric targets. ``predict_interval`` needs ``bootstrap=True``.

    Examples
    --------
    >>> model = ExtraTreesRegressor(random_state=0).fit([[0], [10]], [0, 100])
    >>> bool(30 < model.predict([[5]])[0] < 70)
    True
    """

    _: KW_ONLY
    bootstrap: bool = False

    _splitter = "random"
