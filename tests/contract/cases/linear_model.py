from brisklearn.linear_model import BayesianLinearClassifier
from contract.case import Case

CASES = [
    Case(BayesianLinearClassifier(n_draws=256)),
]
