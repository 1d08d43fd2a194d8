"""KNNImputer under the accelerator, against plain scikit-learn."""

import numpy as np
import pandas as pd
import pytest
from sklearn.impute import KNNImputer

from accelerate.comparing import falling_back, natively

TRANSFORM = "KNNImputer.transform"


def with_gaps(is_whole=False, marker=np.nan, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.integers(0, 5, (120, 6)) * 1.0 if is_whole else rng.normal(size=(120, 6))
    X[rng.random(X.shape) < 0.15] = marker
    X[0] = X[:, 1] = X[3:, 2] = marker
    return X


@pytest.mark.parametrize("is_whole", [False, True], ids=["distinct", "tied"])
@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"weights": "distance", "n_neighbors": 2},
        {"n_neighbors": 500},
        {"add_indicator": True, "keep_empty_features": True},
        {"missing_values": -1, "add_indicator": True},
    ],
    ids=lambda settings: "-".join(settings),
)
def test_the_same_values(settings, is_whole):
    marker = settings.get("missing_values", np.nan)
    imputer = KNNImputer(**settings).fit(with_gaps(is_whole, marker))
    X = with_gaps(is_whole, marker, seed=1)
    with natively(TRANSFORM):
        filled = imputer.transform(X)
    np.testing.assert_allclose(filled, imputer.transform(X), 1e-8, 1e-10)


def test_frames_and_float32_keep_their_types():
    frame = pd.DataFrame(with_gaps(is_whole=True), columns=list("abcdef"), dtype=np.float32)
    imputer = KNNImputer().set_output(transform="pandas")
    with natively(TRANSFORM):
        filled = imputer.fit_transform(frame)
    pd.testing.assert_frame_equal(filled, imputer.fit_transform(frame))


def test_without_a_copy_the_input_is_filled():
    X, Y = with_gaps(seed=1), with_gaps(seed=1)
    imputer = KNNImputer(copy=False).fit(with_gaps())
    with natively(TRANSFORM):
        imputer.transform(X)
    imputer.transform(Y)
    np.testing.assert_allclose(X, Y)


def test_a_column_at_a_large_offset():
    imputer = KNNImputer(n_neighbors=1).fit(np.column_stack([1.7e9 + np.arange(10), range(10)]))
    with natively(TRANSFORM):
        assert imputer.transform([[1.7e9 + 5.25, np.nan]])[0, 1] == 5


def test_a_function_as_the_weights_is_left_to_scikit_learn():
    imputer = KNNImputer(weights=np.exp).fit(with_gaps())
    with falling_back(TRANSFORM, "a function as the weights"):
        filled = imputer.transform(with_gaps())
    np.testing.assert_allclose(filled, imputer.transform(with_gaps()))
