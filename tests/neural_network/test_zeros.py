"""Products that skip the zeros of dense rows and of rectified units must change no result."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from brisklearn import _core
from brisklearn.neural_network import MLPClassifier
from brisklearn.neural_network._layers import Architecture
from network_oracle import softmax_gradients

pytestmark = pytest.mark.filterwarnings("ignore::brisklearn.exceptions.ConvergenceWarning")
both_types = pytest.mark.parametrize("dtype", [np.float32, np.float64])


def mostly_zeros(n_rows, n_columns, dtype):
    """A few full columns come first, as in a table of quantities and one-hot categories."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, n_columns))
    X[:, 5:] *= rng.random((n_rows, n_columns - 5)) < 0.1  # Half of these zeros are negative.
    X[3] = 0
    return X.astype(dtype), rng.integers(3, size=n_rows, dtype=np.int32)


@both_types
@pytest.mark.parametrize(
    ("n_rows", "sizes"),
    [(256, (128, 128, 64)), (67, (203, 531, 150)), *((99, (65, n, 17)) for n in range(9, 130, 13))],
    ids=str,
)
def test_the_gradient_is_that_of_plain_products(n_rows, sizes, dtype, simd_level):
    X, y = mostly_zeros(n_rows, sizes[0], dtype)
    shape = Architecture((*sizes, 3), ("relu", "relu", "identity"))
    flat = shape.draw_weights(0).astype(dtype)
    coefs, intercepts = shape.split(flat)
    for biases in intercepts[:2]:
        biases -= 0.1  # Most units are then zero.
    trainer = _core.NetworkTrainer(
        shape.sizes, shape.activations, "softmax_entropy", X, y, None, np.arange(n_rows), 0, 2
    )
    trainer.write("weights", flat)
    trainer.evaluate(True)
    found = [part for parts in shape.split(trainer.read("gradient")) for part in parts]
    expected = softmax_gradients(coefs, intercepts, "relu", X.astype(float), np.eye(3)[y], 0, 0)
    for ours, plain in zip(found, expected, strict=True):
        assert_allclose(ours, plain, rtol=0, atol=200 * np.finfo(dtype).eps * abs(plain).max())


@both_types
@pytest.mark.parametrize("batch_size", [50, 300])
def test_bits_depend_neither_on_threads_nor_on_the_other_rows(batch_size, dtype, simd_level):
    X, y = mostly_zeros(300, 203, dtype)
    settings = {"batch_size": batch_size, "max_iter": 2, "dropout": 0.4, "random_state": 0}
    model, *others = (MLPClassifier((270, 70), **settings, n_jobs=n).fit(X, y) for n in (1, 2, 5))
    for other in others:
        assert other.loss_curve_ == model.loss_curve_
        for pair in zip(model.coefs_, other.coefs_, strict=True):
            assert_array_equal(*pair)
    # So few rows are multiplied in full.
    in_fives = np.vstack([model.predict_proba(rows) for rows in np.split(X, 60)])
    assert_array_equal(model.predict_proba(X), in_fives)
