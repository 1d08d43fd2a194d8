from brisklearn.model_selection import (
    ConformalClassifier,
    ConformalRegressor,
    GridSearchCV,
    RandomizedSearchCV,
    TunedThresholdClassifierCV,
)
from brisklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from contract.case import Case

SPACE = {"n_neighbors": [1, 3]}
SMALL = (200, 4)

CASES = [
    Case(
        ConformalClassifier(KNeighborsClassifier(3), cv=2),
        use=lambda fitted, X: fitted.predict_set(X),
        threaded_shape=SMALL,
    ),
    Case(ConformalRegressor(KNeighborsRegressor(3), cv=2), threaded_shape=SMALL),
    Case(
        GridSearchCV(KNeighborsClassifier(), SPACE, cv=2, error_score="raise"),
        threaded_shape=SMALL,
    ),
    Case(
        RandomizedSearchCV(KNeighborsRegressor(), SPACE, n_iter=1, cv=2, error_score="raise"),
        threaded_shape=SMALL,
    ),
    Case(
        TunedThresholdClassifierCV(KNeighborsClassifier(3, weights="distance"), thresholds=4, cv=2),
        threaded_shape=SMALL,
    ),
]
