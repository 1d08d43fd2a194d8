from brisklearn.linear_model import LogisticRegressionCV
from contract.case import Case

CASES = [Case(LogisticRegressionCV(Cs=[0.01, 1], cv=3, scoring="neg_log_loss", tol=1e-8))]
