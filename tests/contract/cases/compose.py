from brisklearn.compose import ColumnTransformer, TransformedTargetRegressor
from brisklearn.preprocessing import StandardScaler
from contract.case import Case

CASES = [
    Case(
        ColumnTransformer([("first", StandardScaler(), [0])], remainder=StandardScaler()),
        ignores_n_jobs=True,
    ),
    Case(TransformedTargetRegressor(transformer=StandardScaler())),
]
