from brisklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor, ObliqueTreeClassifier
from contract.case import Case

CASES = [
    Case(DecisionTreeClassifier()),
    Case(DecisionTreeRegressor()),
    Case(ObliqueTreeClassifier()),
]
