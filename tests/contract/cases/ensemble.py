from brisklearn.ensemble import (
    AdaBoostClassifier,
    AutoClassifier,
    AutoRegressor,
    BaggingClassifier,
    BaggingRegressor,
    CascadeClassifier,
    ExtraTreesClassifier,
    ExtraTreesRegressor,
    GradientBoostingClassifier,
    GradientBoostingRegressor,
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
    IsolationForest,
    MixtureOfExpertsClassifier,
    MixtureOfExpertsRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
    VotingClassifier,
    VotingRegressor,
)
from brisklearn.neighbors import KNeighborsClassifier
from brisklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from contract.case import Case

STAGES = [("rough", KNeighborsClassifier(1)), ("fine", KNeighborsClassifier(3))]

RANDOM_DRAWS = {
    f"check_sample_weight_equivalence_on_{kind}_data": (
        "Weights and copies give rows the same chances of being drawn, but not the same draws."
    )
    for kind in ("dense", "sparse")
}
RANDOM_FOLDS = {
    "check_sample_weight_equivalence_on_dense_data": "Copies of a row fall into different folds."
}


def two_depths(tree):
    return [("shallow", tree(max_depth=2, random_state=0)), ("deep", tree(random_state=0))]


CASES = [
    *(
        Case(
            kind(effort=0.01, cv=2),
            "quick",
            expected_failures=RANDOM_FOLDS,
            threaded_shape=(600, 8),
        )
        for kind in (AutoClassifier, AutoRegressor)
    ),
    Case(RandomForestClassifier(10), expected_failures=RANDOM_DRAWS),
    Case(RandomForestRegressor(10), expected_failures=RANDOM_DRAWS),
    Case(
        IsolationForest(n_estimators=10),
        expected_failures=RANDOM_DRAWS,
        threaded_shape=(20_000, 24),
    ),
    Case(ExtraTreesClassifier(10)),
    Case(ExtraTreesRegressor(10)),
    Case(GradientBoostingClassifier(n_estimators=7), threaded_shape=(8000, 24)),
    Case(GradientBoostingRegressor(n_estimators=20), threaded_shape=(8000, 24)),
    Case(HistGradientBoostingClassifier(max_iter=7, min_samples_leaf=1)),
    Case(HistGradientBoostingRegressor(max_iter=20, min_samples_leaf=1)),
    Case(AdaBoostClassifier(n_estimators=5)),
    Case(BaggingClassifier(n_estimators=5), expected_failures=RANDOM_DRAWS),
    Case(
        BaggingClassifier(KNeighborsClassifier(1), 5),
        "neighbors",
        expected_failures=RANDOM_DRAWS,
        threaded_shape=(600, 24),
    ),
    Case(BaggingRegressor(n_estimators=5), expected_failures=RANDOM_DRAWS),
    Case(VotingClassifier(two_depths(DecisionTreeClassifier), voting="soft")),
    Case(VotingRegressor(two_depths(DecisionTreeRegressor), weights=[1, 2])),
    Case(CascadeClassifier(STAGES, target_recall=0.9)),
    Case(MixtureOfExpertsClassifier(n_init=1, max_iter=2)),
    Case(MixtureOfExpertsRegressor(n_init=2, max_iter=2)),
]
