import gzip
import struct
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from brisklearn.datasets import load_idx


def header(*shape, code=8):
    return struct.pack(f">HBB{len(shape)}I", 0, code, len(shape), *shape)


@pytest.fixture(params=[bytes, gzip.compress])
def load(request, tmp_path):
    def write_and_load(content):
        (tmp_path / "data").write_bytes(request.param(content))
        return load_idx(tmp_path / "data")

    return write_and_load


@pytest.mark.parametrize(
    ("code", "kind"), [(8, "B"), (9, "b"), (11, "h"), (12, "i"), (13, "f"), (14, "d")]
)
def test_every_type(load, code, kind):
    array = load(header(2, 1, 3, code=code) + struct.pack(f">6{kind}", *range(100, 106)))
    assert_array_equal(array, np.arange(100, 106, dtype=kind).reshape(2, 1, 3), strict=True)
    assert array.flags.writeable


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "truncated: its header"),
        (header(5, 5)[:-1], "truncated: its header"),
        (header(5, 5) + bytes(24), "needs 25 bytes, and only 24"),
        (header(2**31, 100) + bytes(24), "only 24 are there"),
        (header(2**31, 2**31, 2**31), "beyond the limit"),
        (header(0, 2**31, 2**31, 2**31), "beyond the limit"),
        (header(5, 5) + bytes(26), "goes on after"),
        (header(1, code=7) + bytes(1), "not an IDX file"),
        (b"<!DOCTYPE html>", "not an IDX file"),
    ],
)
def test_bad_files_name_the_fault(load, content, message):
    with pytest.raises(ValueError, match=message):
        load(content)


def test_no_cut_or_flipped_byte_of_a_gzip_file_is_misread(tmp_path):
    packed = gzip.compress(header(20) + bytes(range(20)))
    cut = [packed[:size] for size in range(2, len(packed))]
    flipped = [
        packed[:at] + bytes([packed[at] ^ 255]) + packed[at + 1 :] for at in range(10, len(packed))
    ]
    for content in cut + flipped:
        (tmp_path / "labels.gz").write_bytes(content)
        with pytest.raises(ValueError, match=r"labels\.gz"):
            load_idx(tmp_path / "labels.gz")


@pytest.mark.reference
def test_fashion_mnist():
    folder = Path("/usr/share/datasets/fashion-mnist")
    if not folder.exists():
        pytest.skip("Debian's package dataset-fashion-mnist is not installed")
    images = load_idx(folder / "train-images-idx3-ubyte.gz")
    assert images.shape == (60_000, 28, 28)
    assert images.mean() / 255 == pytest.approx(0.2860, abs=1e-4)
    assert np.bincount(load_idx(folder / "t10k-labels-idx1-ubyte.gz")).tolist() == [1000] * 10
