from brisklearn.neighbors import KNeighborsClassifier
from brisklearn.semi_supervised import LabelSpreading, SelfTrainingClassifier
from contract.case import Case

CASES = [
    Case(LabelSpreading(alpha=0.5)),
    Case(LabelSpreading("rbf", alpha=0.5), "rbf", threaded_shape=(500, 24)),
    Case(
        SelfTrainingClassifier(KNeighborsClassifier(3)),
        expected_failures={
            "check_non_transformer_estimators_n_iter": "Its data leaves no row to label."
        },
    ),
]
