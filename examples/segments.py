"""From a raw table to named segments in its own units, a map, and its oddest rows.

    python examples/segments.py                  # 344 penguins
    python examples/segments.py customers.csv    # any table; leave out columns of identifiers

It needs pandas and matplotlib, and draws segments.png.
"""

import sys

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from brisklearn import plot
from brisklearn.cluster import KMeans
from brisklearn.datasets import load_penguins
from brisklearn.ensemble import IsolationForest
from brisklearn.manifold import TSNE
from brisklearn.metrics import silhouette_score
from brisklearn.preprocessing import TableEncoder

if len(sys.argv) > 1:
    table = pd.read_csv(sys.argv[1])
else:
    table = pd.read_csv(load_penguins().path).drop(columns=["species", "year"])
numbers, texts = table.select_dtypes("number"), table.select_dtypes(exclude="number")

# Distances need numbers in comparable units, without missing values.
X = TableEncoder().fit_transform(table)

trials = [KMeans(k, n_init=10, random_state=0).fit_predict(X) for k in range(3, 9)]
labels = max(trials, key=lambda each: silhouette_score(X, each, sample_size=5000, random_state=0))


def name_of(members):
    """The two things that most set these rows apart, in standard deviations of the whole table."""
    shifts = ((numbers[members].mean() - numbers.mean()) / numbers.std()).dropna()
    traits = {f"{'high' if by > 0 else 'low'} {name}": abs(by) for name, by in shifts.items()}
    for name, column in texts.items():
        for value in column[members].mode()[:1]:
            has = column == value
            traits[f"{name} {value}"] = (has[members].mean() - has.mean()) / (has.std() or 1)
    return ", ".join(sorted(traits, key=traits.get, reverse=True)[:2])


names = {label: f"{label + 1}: {name_of(labels == label)}" for label in np.unique(labels)}
segment = pd.Series(labels).map(names)

typical = pd.concat(
    [
        segment.value_counts().rename("rows"),
        numbers.groupby(segment).median(),
        texts.groupby(segment).agg(lambda column: column.mode().get(0)),
    ],
    axis=1,
).sort_index()
print(*typical.index, sep="\n", end="\n\n")
print("The median or commonest value in each segment:")
print(typical.set_axis(range(1, len(typical) + 1)).T.to_string(), end="\n\n")

# An isolation forest takes the table as it is.
oddness = pd.Series(
    -IsolationForest(random_state=0).fit(table).score_samples(table), name="oddness"
)
oddest = oddness.nlargest(5).index
print("The oddest rows:")
print(table.assign(oddness=oddness.round(2)).loc[oddest].T.to_string())

places = TSNE(random_state=0).fit_transform(X)
figure, (left, right) = plt.subplots(1, 2, figsize=(13, 7), layout="constrained")
plot.scatter(places, segment, ax=left).set_title("Segments")
left.get_legend().set(loc="upper center", bbox_to_anchor=(0.5, -0.06))
plot.scatter(places, values=oddness, ax=right).set_title("The oddest rows are circled")
right.scatter(*places[oddest].T, s=160, facecolors="none", edgecolors="red", zorder=9)
figure.savefig("segments.png", dpi=110)
