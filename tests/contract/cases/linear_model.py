from brisklearn.linear_model import (
    BayesianLinearClassifier,
    LassoCV,
    LogisticRegression,
    Perceptron,
    RidgeCV,
    SGDClassifier,
    SGDRegressor,
)
from contract.case import Case

ONE_LARGE_STEP = dict.fromkeys(
    [f"check_sample_weight_equivalence_on_{kind}_data" for kind in ("dense", "sparse")],
    "A weight scales one step, while copies of a row take steps only as long as it is wrong.",
)
STOPS_BY_CHANCE = {
    "check_class_weight_classifiers": "The stopping rule watches the unweighted loss, so for some "
    "seeds the mean is still young when training ends. scikit-learn's fails on other seeds."
}
# On a narrow table, a few classes share one vector and so one thread.
ROW_BY_ROW = {"expected_failures": ONE_LARGE_STEP, "threaded_shape": (2000, 80)}

CASES = [
    Case(LassoCV(alphas=5, cv=3)),
    Case(LogisticRegression()),
    Case(LogisticRegression(l1_ratio=0.5, tol=1e-8), "elastic-net"),
    Case(RidgeCV()),
    Case(RidgeCV(cv=3), "folds"),
    Case(Perceptron(), **ROW_BY_ROW),
    Case(SGDClassifier(), **ROW_BY_ROW),
    Case(
        SGDClassifier("log_loss", average=True),
        "averaged",
        expected_failures=ONE_LARGE_STEP | STOPS_BY_CHANCE,
    ),
    # The contract's features are not scaled, and squared errors would diverge on them.
    Case(SGDRegressor("huber", epsilon=1.0), **ROW_BY_ROW),
    Case(BayesianLinearClassifier(n_draws=256)),
]
