"""Items that often occur together, and rules that lead from some to others."""

from brisklearn._runtime.stored import publish
from brisklearn.patterns._itemsets import Itemset, frequent_itemsets
from brisklearn.patterns._rules import Rule, association_rules

__all__ = ["Itemset", "Rule", "association_rules", "frequent_itemsets"]

publish(__name__)
