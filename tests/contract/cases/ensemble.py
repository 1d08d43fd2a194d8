from brisklearn.ensemble import (
    CascadeClassifier,
    ExtraTreesClassifier,
    ExtraTreesRegressor,
    MixtureOfExpertsClassifier,
    MixtureOfExpertsRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from brisklearn.neighbors import KNeighborsClassifier
from contract.case import Case

STAGES = [("rough", KNeighborsClassifier(1)), ("fine", KNeighborsClassifier(3))]

RANDOM_DRAWS = {
    "check_sample_weight_equivalence_on_dense_data": (
        "Weights and copies give rows the same chances of being drawn, but not the same draws."
    )
}

CASES = [
    Case(RandomForestClassifier(10), expected_failures=RANDOM_DRAWS),
    Case(RandomForestRegressor(10), expected_failures=RANDOM_DRAWS),
    Case(ExtraTreesClassifier(10)),
    Case(ExtraTreesRegressor(10)),
    Case(CascadeClassifier(STAGES, target_recall=0.9)),
    Case(MixtureOfExpertsClassifier(n_init=1, max_iter=2)),
    Case(MixtureOfExpertsRegressor(n_init=2, max_iter=2)),
]
