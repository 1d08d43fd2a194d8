"""Decision trees with exact splits, on tables as they are."""

from brisklearn._estimator import publish
from brisklearn.tree._decision import DecisionTreeClassifier, DecisionTreeRegressor
from brisklearn.tree._structure import Tree

__all__ = ["DecisionTreeClassifier", "DecisionTreeRegressor", "Tree"]

publish(__name__)
