import numpy as np
import pytest
from numpy.testing import assert_array_equal

from brisklearn._input.targets import encode_labels


@pytest.mark.parametrize("dtype", [bool, np.int8, np.uint8, np.int64, np.uint64])
@pytest.mark.parametrize("values", [[0, 1], [3, 127], [-128, 0, 127], [0, 2**40]])
def test_many_integer_labels_are_encoded_as_by_sorting(values, dtype):
    labels = np.random.default_rng(0).choice(values, 1500).astype(dtype)
    classes, codes = encode_labels(labels)
    expected_classes, expected_codes = np.unique(labels, return_inverse=True)
    assert_array_equal(classes, expected_classes, strict=True)
    assert_array_equal(codes, expected_codes.astype(np.int32), strict=True)
