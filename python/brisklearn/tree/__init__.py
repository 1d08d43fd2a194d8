"""Decision trees with exact splits, on tables as they are."""

from brisklearn._runtime.stored import publish
from brisklearn._trees.conditions import Condition
from brisklearn._trees.structure import Tree
from brisklearn.tree._decision import (
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    ObliqueTreeClassifier,
)
from brisklearn.tree._export import Rule, export_rules, export_text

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
