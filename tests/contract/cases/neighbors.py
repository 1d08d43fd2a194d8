from brisklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from contract.case import Case

CASES = [
    Case(KNeighborsClassifier()),
    Case(KNeighborsRegressor(weights="distance")),
    Case(KNeighborsRegressor(metric="precomputed"), "precomputed", threaded_shape=(600, 4)),
]
