"""Decision trees with exact splits, on tables as they are."""

from brisklearn._estimator import publish
from brisklearn.tree._conditions import Condition
from brisklearn.tree._decision import DecisionTreeClassifier, DecisionTreeRegressor
from brisklearn.tree._export import Rule, export_rules, export_text
from brisklearn.tree._oblique import ObliqueTreeClassifier
from brisklearn.tree._structure import Tree

__all__ = [
    "Condition",
    "DecisionTreeClassifier",
    "DecisionTreeRegressor",
    "ObliqueTreeClassifier",
    "Rule",
    "Tree",
    "export_rules",
    "export_text",
]

publish(__name__)
