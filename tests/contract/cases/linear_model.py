from brisklearn.linear_model import BayesianLinearClassifier, Perceptron
from contract.case import Case

ONE_LARGE_STEP = {
    "check_sample_weight_equivalence_on_dense_data": (
        "A weight scales one step, while copies of a row take steps only as long as it is wrong."
    )
}

CASES = [
    Case(Perceptron(), expected_failures=ONE_LARGE_STEP),
    Case(BayesianLinearClassifier(n_draws=256)),
]
