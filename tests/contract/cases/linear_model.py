from brisklearn.linear_model import (
    BayesianLinearClassifier,
    LassoCV,
    LogisticRegression,
    Perceptron,
    RidgeCV,
)
from contract.case import Case

ONE_LARGE_STEP = dict.fromkeys(
    [f"check_sample_weight_equivalence_on_{kind}_data" for kind in ("dense", "sparse")],
    "A weight scales one step, while copies of a row take steps only as long as it is wrong.",
)

CASES = [
    Case(LassoCV(alphas=5, cv=3)),
    Case(LogisticRegression()),
    Case(LogisticRegression(l1_ratio=0.5, tol=1e-8), "elastic-net"),
    Case(RidgeCV()),
    Case(RidgeCV(cv=3), "folds"),
    Case(Perceptron(), expected_failures=ONE_LARGE_STEP),
    Case(BayesianLinearClassifier(n_draws=256)),
]
