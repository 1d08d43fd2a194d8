from brisklearn.active import ActiveLearner
from brisklearn.neighbors import KNeighborsClassifier
from contract.case import Case

CASES = [
    Case(
        ActiveLearner(KNeighborsClassifier(3), strategy="committee", n_members=2),
        use=lambda learner, X: (learner.predict(X), learner.query(X, 5)),
    )
]
