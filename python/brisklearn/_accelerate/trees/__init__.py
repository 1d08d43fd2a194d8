from brisklearn._accelerate.coverage import methods

_TREES, _FORESTS = "sklearn.tree._classes", "sklearn.ensemble._forest"
_ADABOOST, _BOOSTING = "sklearn.ensemble._weight_boosting", "sklearn.ensemble._gb"
# Ensembles that stay scikit-learn's call a tree's _fit, and its own fit goes past that.
_TREE_METHODS = "fit _fit:fit predict apply"

TARGETS = (
    *methods(
        _TREES,
        "DecisionTreeClassifier ExtraTreeClassifier",
        f"{_TREE_METHODS} predict_proba",
        by="trees.single",
    ),
    *methods(_TREES, "DecisionTreeRegressor ExtraTreeRegressor", _TREE_METHODS, by="trees.single"),
    *methods(
        _FORESTS,
        "RandomForestClassifier ExtraTreesClassifier",
        "fit predict_proba apply",
        by="trees.forests",
    ),
    *methods(
        _FORESTS,
        "RandomForestRegressor ExtraTreesRegressor",
        "fit predict apply",
        by="trees.forests",
    ),
    *methods(_ADABOOST, "AdaBoostClassifier", "fit decision_function", by="trees.boosted"),
    *methods(
        _BOOSTING,
        "GradientBoostingClassifier",
        "_fit_stages:fit decision_function",
        by="trees.gradient",
    ),
    *methods(
        _BOOSTING, "GradientBoostingRegressor", "_fit_stages:fit predict", by="trees.gradient"
    ),
)
