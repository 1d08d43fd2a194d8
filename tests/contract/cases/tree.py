from brisklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from contract.case import Case

CASES = [Case(DecisionTreeClassifier()), Case(DecisionTreeRegressor())]
