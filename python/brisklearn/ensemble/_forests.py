"""Random forests and extra trees."""

from __future__ import annotations

from typing import Any

from brisklearn._base.fitting import store_parameters
from brisklearn._runtime.valid import Seed
from brisklearn.ensemble._forest_base import ForestClassifier, ForestRegressor


class RandomForestClassifier(ForestClassifier):
    """Averages trees grown on random draws of the rows, each node trying a few random columns.

    Splits are exact, and tables may hold text, categories and gaps. Parameters that are not listed
    here are those of ``tree.DecisionTreeClassifier``.

    Parameters
    ----------
    n_estimators
    bootstrap
        Whether each tree draws its rows, with replacement and with chances in proportion to their
        weights. Otherwise each gets all rows.
    max_samples : None, a number of draws, or a share of the rows or of their total weight
    oob_score : a flag, or a function ``metric(y_true, y_pred)``
        Score each training row by the trees that did not draw it; by default with accuracy.
        Rows count by ``sample_weight``. Heavy rows, which nearly all trees draw, and rows that
        share a group are scored by extra trees that are grown without them.
    class_weight : None, "balanced", "balanced_subsample" (within each draw), or a dict by label
    warm_start
        Keep the fitted trees, and add more up to ``n_estimators``, on the same rows or others.
    verbose, random_state, n_jobs

    Attributes
    ----------
    estimators_ : list of DecisionTreeClassifier
    oob_score_, oob_decision_function_ : with ``oob_score``; NaN for a row that every tree drew
    classes_, n_classes_, feature_importances_, categories_, estimators_samples_

    Examples
    --------
    >>> from brisklearn.datasets import load_digits
    >>> X, y = load_digits(return_X_y=True)
    >>> RandomForestClassifier(oob_score=True, random_state=0).fit(X, y).oob_score_ > 0.96
    True
    """

    _splitter = "best"

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        criterion: str = "entropy",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = "sqrt",
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        bootstrap: bool = True,
        oob_score: Any = False,
        n_jobs: int | None = None,
        random_state: Seed = None,
        verbose: bool | int = 0,
        warm_start: bool = False,
        class_weight: Any = None,
        ccp_alpha: float = 0.0,
        max_samples: float | None = None,
        monotonic_cst: None = None,
    ) -> None:
        store_parameters(self, locals())


class RandomForestRegressor(ForestRegressor):
    """``RandomForestClassifier`` for one numeric target or several, with ``predict_interval``.

    Attributes
    ----------
    estimators_ : list of DecisionTreeRegressor
    oob_score_, oob_prediction_ : with ``oob_score``; the score is by default R²
    feature_importances_, categories_, estimators_samples_

    Examples
    --------
    >>> X = [[x] for x in range(100)]
    >>> model = RandomForestRegressor(random_state=0).fit(X, [2 * x for x in range(100)])
    >>> lower, upper = model.predict_interval([[50]], level=0.9)
    >>> bool(95 < lower[0] < 100 < upper[0] < 105)
    True
    """

    _splitter = "best"

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        criterion: str = "squared_error",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = 1.0,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        bootstrap: bool = True,
        oob_score: Any = False,
        n_jobs: int | None = None,
        random_state: Seed = None,
        verbose: bool | int = 0,
        warm_start: bool = False,
        ccp_alpha: float = 0.0,
        max_samples: float | None = None,
        monotonic_cst: None = None,
    ) -> None:
        store_parameters(self, locals())


class ExtraTreesClassifier(ForestClassifier):
    """A forest whose nodes try one random threshold per column, by default on all the rows.

    It has the parameters and attributes of ``RandomForestClassifier``.

    Examples
    --------
    >>> model = ExtraTreesClassifier(random_state=0).fit([[0], [1], [8], [9]], ["a", "a", "b", "b"])
    >>> model.predict([[2], [7]]).tolist()
    ['a', 'b']
    """

    _splitter = "random"

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        criterion: str = "entropy",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = "sqrt",
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        bootstrap: bool = False,
        oob_score: Any = False,
        n_jobs: int | None = None,
        random_state: Seed = None,
        verbose: bool | int = 0,
        warm_start: bool = False,
        class_weight: Any = None,
        ccp_alpha: float = 0.0,
        max_samples: float | None = None,
        monotonic_cst: None = None,
    ) -> None:
        store_parameters(self, locals())


class ExtraTreesRegressor(ForestRegressor):
    """``ExtraTreesClassifier`` for numeric targets. ``predict_interval`` needs ``bootstrap=True``.

    Examples
    --------
    >>> model = ExtraTreesRegressor(random_state=0).fit([[0], [10]], [0, 100])
    >>> bool(30 < model.predict([[5]])[0] < 70)
    True
    """

    _splitter = "random"

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        criterion: str = "squared_error",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = 1.0,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        bootstrap: bool = False,
        oob_score: Any = False,
        n_jobs: int | None = None,
        random_state: Seed = None,
        verbose: bool | int = 0,
        warm_start: bool = False,
        ccp_alpha: float = 0.0,
        max_samples: float | None = None,
        monotonic_cst: None = None,
    ) -> None:
        store_parameters(self, locals())
