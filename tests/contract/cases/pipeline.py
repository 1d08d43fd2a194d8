from brisklearn.neighbors import KNeighborsClassifier
from brisklearn.pipeline import make_pipeline
from brisklearn.preprocessing import StandardScaler
from contract.case import Case

IN_PLACE = "A Pipeline fits its steps in place, as scikit-learn's does."

CASES = [
    Case(
        make_pipeline(StandardScaler(), KNeighborsClassifier(3)),
        expected_failures={
            "check_estimators_overwrite_params": IN_PLACE,
            "test_failed_fit_leaves_the_earlier_fit_intact": IN_PLACE,
            "test_nan_is_allowed_or_refused_by_name": (
                "The scaler hands gaps on in an array, so the next step names a column by number."
            ),
        },
    ),
]
