"""The data of the benchmarks. Everything is seeded, and float32 unless asked otherwise."""

import gzip
import os
from pathlib import Path

import numpy as np

# Where Debian's package dataset-fashion-mnist puts the files.
FASHION = Path(os.environ.get("FASHION_MNIST", "/usr/share/datasets/fashion-mnist"))


def fashion(part="train"):
    """Fashion-MNIST's pixels over 255, and its labels: 60,000 rows to "train", 10,000 to "test"."""
    prefix = {"train": "train", "test": "t10k"}[part]

    def read(name, header_bytes):
        content = gzip.decompress((FASHION / f"{prefix}-{name}-ubyte.gz").read_bytes())
        return np.frombuffer(content, np.uint8, offset=header_bytes)

    pixels = read("images-idx3", 16).reshape(-1, 784)
    return pixels / np.float32(255), read("labels-idx1", 8).astype(np.int64)


def labelled_mixture(n, d, c, *, spread=1.0, dtype=np.float32, seed=0):
    """Unit Gaussian noise around c Gaussian centres, and the centre of each row.

    The centres do not depend on the seed, so another seed gives queries from the same mixture.
    """
    centres = np.random.default_rng([c, d]).normal(0, spread, (c, d)).astype(dtype)
    rng = np.random.default_rng(seed)
    labels = rng.integers(c, size=n)
    X = rng.standard_normal((n, d), dtype=dtype)
    X += centres[labels]
    return X, labels


def mixture(n, d, c, **options):
    return labelled_mixture(n, d, c, **options)[0]


def regression_table(n, d, *, dtype=np.float32, seed=0):
    """Standard normal columns, and a noisy non-linear function of the first ten."""
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n, d), dtype=dtype)
    return X, target_of(X, rng)


def target_of(X, rng):
    signal = X[:, 0] * X[:, 1] + np.sin(2 * X[:, 2]) + np.abs(X[:, 3]) - 0.8 + X[:, 4:10].sum(1) / 3
    return signal + rng.normal(0, 0.5, len(X))


def table(n, d, **options):
    """``regression_table`` with the sign of its target as the label, 0 or 1."""
    X, target = regression_table(n, d, **options)
    return X, (target > 0).astype(np.int64)
