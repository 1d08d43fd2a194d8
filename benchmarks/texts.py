"""The workloads of text. A tiny run makes up its documents, so that it needs no files."""

import gzip
import os
from pathlib import Path

import numpy as np

from inputs import Input

# Where Debian's package dict-gcide puts it.
DICTIONARY = Path(os.environ.get("GCIDE", "/usr/share/dictd/gcide.dict.dz"))
BANKING = Path(os.environ.get("BRISKLEARN_REFERENCE_DATA", "data")) / "banking77-train.csv.gz"
N_PARAGRAPHS, N_HELD_OUT = 200_000, 50_000


def _made_up(n, n_topics=5):
    """Documents of twenty words, in which a topic's own words are the common ones."""
    rng = np.random.default_rng(0)
    words = np.array(["".join(word) for word in rng.choice(list("aeioubdklmnrst"), (2000, 6))])
    topics = rng.integers(n_topics, size=n)
    chosen = ((2000 ** rng.random((n, 20))).astype(int) + 100 * topics[:, None]) % 2000
    return [" ".join(row) for row in words[chosen]], topics


def _paragraphs(size, n):
    if size.tiny:
        return _made_up(n)[0]
    with gzip.open(DICTIONARY, "rt", encoding="utf-8", errors="replace") as file:
        return [paragraph for paragraph in file.read().split("\n\n") if paragraph.strip()][:n]


def dictionary(size):
    """The dictionary's first paragraphs. To grow, it repeats them."""
    return Input(_paragraphs(size, size.fixed(N_PARAGRAPHS)) * size.growth)


def terms(size):
    """The shuffled TF-IDF rows of those paragraphs with a noisy linear label; then later ones."""
    from sklearn.feature_extraction.text import TfidfVectorizer

    n = size.fixed(N_PARAGRAPHS)
    documents, vectorizer = _paragraphs(size, n + size.fixed(N_HELD_OUT)), TfidfVectorizer(min_df=2)
    X, queries = vectorizer.fit_transform(documents[:n]), vectorizer.transform(documents[n:])
    rng = np.random.default_rng(0)
    slopes = rng.standard_normal(X.shape[1])
    middle = np.median(X @ slopes)

    def labels(rows):
        return (rows @ slopes + rng.normal(0, 0.3, rows.shape[0]) > middle).astype(np.int64)

    X = X[rng.permutation(n * size.growth) % n]
    return Input(X, labels(X), queries, labels(queries))


def banking(size):
    """banking77 as TF-IDF of its 2- to 5-grams of characters within words."""
    import pandas as pd
    from sklearn.feature_extraction.text import TfidfVectorizer

    if size.tiny:
        (documents, y), n = _made_up(600), 300
    else:
        train, test = map(pd.read_csv, (BANKING, BANKING.with_name("banking77-test.csv.gz")))
        both, n = pd.concat([train, test]), len(train)
        documents, y = both.iloc[:, 0].tolist(), pd.factorize(both.iloc[:, 1])[0]
    vectorizer = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5))
    X, queries = vectorizer.fit_transform(documents[:n]), vectorizer.transform(documents[n:])
    rows = np.arange(n * size.growth) % n
    return Input(X[rows], y[rows], queries, y[n:])
