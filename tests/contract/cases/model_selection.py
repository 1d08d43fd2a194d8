from brisklearn.model_selection import GridSearchCV, RandomizedSearchCV, TunedThresholdClassifierCV
from brisklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from contract.case import Case

SPACE = {"n_neighbors": [1, 3]}
SMALL = (200, 4)

CASES = [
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
