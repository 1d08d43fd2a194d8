"""Where the `reference` tests find data that is not in the repository."""

import os
from pathlib import Path

import pandas as pd
import pytest

from brisklearn.datasets import load_idx

_BESIDE_CHECKOUT = Path(__file__).resolve().parents[2] / "shared" / "data"


def reference_file(name):
    path = Path(os.environ.get("BRISKLEARN_REFERENCE_DATA", _BESIDE_CHECKOUT)) / name
    if not path.exists():
        pytest.skip(f"{name} is absent; set BRISKLEARN_REFERENCE_DATA to the folder that holds it")
    return path


def fashion_mnist():
    """(X_train, y_train, X_test, y_test), with one row of 784 uint8 pixels per image."""
    folder = Path(os.environ.get("FASHION_MNIST", "/usr/share/datasets/fashion-mnist"))
    parts = ("images-idx3", "labels-idx1")
    paths = [folder / f"{split}-{part}-ubyte.gz" for split in ("train", "t10k") for part in parts]
    if not all(path.exists() for path in paths):
        pytest.skip("Fashion-MNIST is absent; set FASHION_MNIST to the folder of its four files")
    X_train, y_train, X_test, y_test = map(load_idx, paths)
    return X_train.reshape(len(X_train), -1), y_train, X_test.reshape(len(X_test), -1), y_test


def adult():
    """(X_train, y_train, X_test, y_test), with the text columns and gaps as they are."""
    options = {"header": None, "skipinitialspace": True, "na_values": "?", "comment": "|"}
    train, test = (
        pd.read_csv(reference_file(f"adult-{split}.csv.gz"), **options)
        for split in ("train", "test")
    )
    return train.iloc[:, :-1], train[14], test.iloc[:, :-1], test[14].str.rstrip(".")
