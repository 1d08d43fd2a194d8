import pickle
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn import datasets as peer

from brisklearn.datasets import load_digits, load_penguins, load_sunspots
from facilities import pl

LICENCES = {load_digits: "CC BY 4.0", load_penguins: "CC0", load_sunspots: "public domain"}


def test_digits_equal_scikit_learns():
    ours, theirs = load_digits(n_class=4), peer.load_digits(n_class=4)
    for name in ("data", "target", "images", "feature_names"):
        assert_array_equal(ours[name], theirs[name], strict=True)
    frame = load_digits(as_frame=True).frame
    pd.testing.assert_frame_equal(frame, peer.load_digits(as_frame=True).frame)


def test_penguins_equal_their_file_in_pandas_and_polars():
    penguins = load_penguins(as_frame=True)
    read = pd.read_csv(penguins.path)
    pd.testing.assert_frame_equal(penguins.frame[read.columns], read)
    assert read.species.value_counts().to_dict() == {"Adelie": 152, "Gentoo": 124, "Chinstrap": 68}
    assert pl.read_csv(penguins.path).null_count().row(0) == (0, 0, 2, 2, 2, 2, 11, 0)


def test_sunspots():
    years, sunspots = load_sunspots(return_X_y=True)
    assert_array_equal(years[:, 0], np.arange(1700, 2009))
    assert sunspots[[0, 257, -1]].tolist() == [5, 190.2, 2.9]


@pytest.mark.parametrize("load", LICENCES)
def test_only_frames_need_pandas(load, monkeypatch):
    monkeypatch.setitem(sys.modules, "pandas", None)
    dataset = pickle.loads(pickle.dumps(load()))
    assert dataset.data.shape == (len(dataset.target), len(dataset.feature_names))
    assert f"Licence: {LICENCES[load]}" in dataset.DESCR
    assert dataset.frame is None
    with pytest.raises(ImportError, match="needs pandas"):
        load(as_frame=True)
