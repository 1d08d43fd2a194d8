"""Frequent itemsets against mlxtend: python benchmarks/itemsets.py path/to/adult-train.csv.gz"""

import argparse
import timeit

import pandas as pd
from mlxtend.frequent_patterns import apriori, fpgrowth

from brisklearn.patterns import frequent_itemsets


def adult_categories(path):
    """One boolean column for each value of the text columns of the UCI Adult table."""
    table = pd.read_csv(path, header=None, skipinitialspace=True, na_values="?")
    return pd.get_dummies(table.select_dtypes(exclude="number"))


def best_seconds(flags, min_support, repeats):
    """Each contestant's best time, after checking that all find the same sets and supports."""
    contestants = {
        "brisklearn": lambda: frequent_itemsets(flags, min_support=min_support),
        "apriori": lambda: apriori(flags, min_support, use_colnames=True),
        "apriori, low_memory": lambda: apriori(flags, min_support, True, low_memory=True),
        "fpgrowth": lambda: fpgrowth(flags, min_support, use_colnames=True),
    }
    ours, *theirs = (run() for run in contestants.values())
    for table in theirs:
        supports = dict(zip(table["itemsets"], table["support"], strict=True))
        assert supports == {found.items: found.support for found in ours}
    # Taking turns spreads any slow spell of the machine over all contestants.
    rounds = [
        [timeit.timeit(run, number=1) for run in contestants.values()] for _ in range(repeats)
    ]
    return dict(zip(contestants, map(min, zip(*rounds, strict=True)), strict=True))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("adult", help="the training file of the UCI Adult data set")
    parser.add_argument("--min-support", type=float, default=0.05)
    parser.add_argument("--repeats", type=int, default=7)
    options = parser.parse_args()
    seconds = best_seconds(adult_categories(options.adult), options.min_support, options.repeats)
    for name, best in seconds.items():
        print(f"{name}: {best:.4f} s")
    ours = seconds.pop("brisklearn")
    print(f"{min(seconds.values()) / ours:.1f}× mlxtend's fastest")


if __name__ == "__main__":
    main()
