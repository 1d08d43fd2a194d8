"""Association rules from frequent itemsets."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from brisklearn._runtime.errors import listing
from brisklearn._runtime.progress import progress_bar
from brisklearn._runtime.valid import Count, NonNegative, Probability, Verbose, checked
from brisklearn.patterns._itemsets import Itemset


@dataclass(frozen=True)
class Rule:
    """Baskets that hold the ``antecedent`` tend to hold the ``consequent``.

    Attributes
    ----------
    antecedent, consequent : frozenset
    support : float
        The share of all baskets that hold both.
    confidence : float
        The share of the baskets with the antecedent that hold the consequent too.
    lift : float
        The confidence divided by the consequent's support: 1 if the two are independent.
    """

    antecedent: frozenset[Any]
    consequent: frozenset[Any]
    support: float
    confidence: float
    lift: float


class _Counts(dict[frozenset[Any], int]):
    def __missing__(self, items: frozenset[Any]) -> int:
        raise ValueError(
            f"itemsets lacks the subset {{{listing(sorted(items, key=str))}}}, whose count a rule "
            "needs. Pass the whole result of frequent_itemsets, and filter the rules instead."
        )


def _confident_rules(itemset: Itemset, counts: _Counts, min_confidence: float) -> Iterator[Rule]:
    n_baskets = round(itemset.count / itemset.support)
    members = sorted(itemset.items, key=str)
    pending: list[tuple[frozenset[Any], int]] = [(frozenset(), 0)]
    while pending:
        smaller, start = pending.pop()
        if len(smaller) + 1 == len(members):
            continue
        for position in range(start, len(members)):
            consequent = smaller | {members[position]}
            antecedent = itemset.items - consequent
            confidence = itemset.count / counts[antecedent]
            # Moving a further item to the consequent can only lower the confidence.
            if confidence >= min_confidence:
                pending.append((consequent, position + 1))
                lift = itemset.count * n_baskets / (counts[antecedent] * counts[consequent])
                yield Rule(antecedent, consequent, itemset.support, confidence, lift)


@checked
def association_rules(
    itemsets: Iterable[Itemset],
    *,
    min_confidence: Probability = 0.8,
    min_lift: NonNegative = 0.0,
    max_rules: Count = 1_000_000,
    verbose: Verbose = False,
) -> list[Rule]:
    """Rules of the form "baskets with these items also hold those", from frequent itemsets.

    Parameters
    ----------
    itemsets : list of Itemset
        The whole result of `frequent_itemsets`.
    min_confidence : float in [0, 1]
        The minimum share of the baskets with the antecedent that must hold the consequent too.
    min_lift : float
        A value above 1 leaves out rules that hold only because their consequent is common.
    max_rules : int
        The limit on the number of results. Exceeding it raises ``ValueError``.
    verbose : bool
        Show a progress bar.

    Returns
    -------
    list of Rule
        In descending order of lift, then confidence, then support.

    Examples
    --------
    >>> baskets = [["tea", "milk"], ["tea", "milk", "jam"], ["tea"], ["bread"]]
    >>> association_rules(frequent_itemsets(baskets))
    [Rule(antecedent=frozenset({'milk'}), consequent=frozenset({'tea'}), support=0.5,
          confidence=1.0, lift=1.33...)]
    """
    given = list(itemsets)
    if not all(isinstance(itemset, Itemset) for itemset in given):
        raise TypeError("itemsets must be the list that frequent_itemsets returns.")
    counts = _Counts((itemset.items, itemset.count) for itemset in given)
    rules: list[Rule] = []
    with progress_bar(verbose, len(given), "Rules", "itemset") as bar:
        for itemset in given:
            confident = _confident_rules(itemset, counts, min_confidence)
            rules += (rule for rule in confident if rule.lift >= min_lift)
            if len(rules) > max_rules:
                raise ValueError(
                    f"There are more than max_rules={max_rules:,} rules. Raise min_confidence, "
                    "min_lift or max_rules, or start from fewer itemsets."
                )
            bar.update()
    return sorted(rules, key=lambda rule: (-rule.lift, -rule.confidence, -rule.support))
