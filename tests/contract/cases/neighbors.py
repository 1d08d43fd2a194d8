from brisklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor, LocalOutlierFactor
from contract.case import Case

CASES = [
    Case(KNeighborsClassifier()),
    Case(KNeighborsRegressor(weights="distance")),
    Case(KNeighborsRegressor(metric="precomputed"), "precomputed", threaded_shape=(600, 4)),
    Case(LocalOutlierFactor(5)),
    Case(LocalOutlierFactor(5, novelty=True), "novelty"),
]
