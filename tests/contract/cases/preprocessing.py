import numpy as np

from brisklearn.preprocessing import (
    FunctionTransformer,
    LabelEncoder,
    OneHotEncoder,
    OrdinalEncoder,
    StandardScaler,
    TargetEncoder,
)
from contract.case import Case

CASES = [
    Case(FunctionTransformer(np.negative, validate=True, feature_names_out="one-to-one")),
    Case(LabelEncoder(), data=lambda: (np.array(["bee", "ant", "bee"]),)),
    Case(OneHotEncoder(handle_unknown="ignore")),
    Case(OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1)),
    Case(StandardScaler()),
    Case(StandardScaler(with_mean=False), "uncentred"),
    Case(TargetEncoder()),
]
