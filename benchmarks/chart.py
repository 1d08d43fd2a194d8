"""Draws the README's chart, from what `pytest benchmarks --benchmark-json FILE` has kept."""

import argparse
import json
from collections import defaultdict
from pathlib import Path

from matplotlib.figure import Figure

from contestants import BASELINE, OURS

# Of each family, the fit that gains least over scikit-learn.
SHOWN = {
    "Gradient boosting, exact splits": "exact_boosting_30",
    "t-SNE": "tsne_50",
    "HDBSCAN": "hdbscan_10",
    "TF-IDF": "tfidf",
    "Decision tree": "tree_784",
    "Kernel SVM": "svc_784",
    "Nearest neighbours": "knn_3",
    "Random forest": "forest_784",
    "Logistic regression": "logistic_784",
    "k-means": "kmeans_16",
    "Neural network": "mlp_784",
    "Histogram boosting": "boosting_30",
    "PCA": "pca_784",
}


def best_seconds(paths):
    """By row and then by contestant. A later file's row replaces an earlier one's."""
    rows = {}
    for path in paths:
        found = defaultdict(dict)
        for entry in json.loads(path.read_text("utf-8"))["benchmarks"]:
            result = entry["extra_info"]
            found[result["row"]][result["contestant"]] = min(result["seconds"])
        rows |= found
    return rows


def speed_ups(seconds):
    """Over scikit-learn, and over the fastest of all peers."""
    fastest = min(time for name, time in seconds.items() if name not in (OURS, BASELINE))
    return seconds["sklearn"] / seconds[OURS], fastest / seconds[OURS]


def draw(rows):
    ratios = sorted((*speed_ups(rows[row]), title) for title, row in SHOWN.items())
    *series, titles = zip(*ratios, strict=True)
    figure = Figure(figsize=(7.5, 4.6), layout="constrained")
    axes = figure.subplots()
    legends = ["than scikit-learn", "than the fastest of all the libraries tried"]
    looks = zip(legends, ("#1f6fb2", "#b9c2cb"), (0.21, -0.21), strict=True)
    for values, (legend, colour, shift) in zip(series, looks, strict=True):
        places = [place + shift for place in range(len(titles))]
        lengths = [value - 1 for value in values]
        bars = axes.barh(places, lengths, 0.42, left=1, color=colour, label=legend)
        texts = [f"{value:.{0 if value >= 10 else 1}f}×" for value in values]
        axes.bar_label(bars, texts, padding=3, fontsize=8)
    axes.set(xscale="log", xlim=(1, 1.5 * max(series[0])), ylim=(-0.6, len(titles) - 0.4))
    axes.set_xticks([1, 3, 10, 30, 100], ["1×", "3×", "10×", "30×", "100×"])
    axes.set_yticks(range(len(titles)), titles)
    axes.tick_params(which="both", length=0)
    axes.spines[["top", "right", "bottom"]].set_visible(False)
    axes.set_title("How many times as fast brisklearn is, on two cores (log scale)", fontsize=11)
    axes.legend(loc="lower right", frameon=False)
    return figure


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, nargs="+")
    parser.add_argument("--to", default=Path(__file__).parents[1] / "docs/pictures/speed.png")
    options = parser.parse_args()
    draw(best_seconds(options.results)).savefig(options.to, dpi=110)


if __name__ == "__main__":
    main()
