from brisklearn.calibration import CalibratedClassifierCV
from brisklearn.linear_model import LogisticRegression
from brisklearn.naive_bayes import GaussianNB
from contract.case import Case

SMALL = (200, 4)

CASES = [
    Case(CalibratedClassifierCV(cv=2), threaded_shape=SMALL),
    Case(
        CalibratedClassifierCV(GaussianNB(), method="isotonic", cv=2, ensemble=False),
        "isotonic",
        threaded_shape=SMALL,
    ),
    Case(
        CalibratedClassifierCV(LogisticRegression(), method="temperature", cv=2),
        "temperature",
        threaded_shape=SMALL,
    ),
]
