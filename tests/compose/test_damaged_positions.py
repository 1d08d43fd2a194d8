import numpy as np
import pytest
from scipy import sparse

from brisklearn.compose._selection import take_columns


@pytest.mark.parametrize("position", [np.nan, 1.5, 2**62])
def test_a_damaged_position_is_refused_before_scipy_reads_it(position):
    rows = sparse.csr_array(np.eye(3))
    assert take_columns(rows, [2, 0], None).toarray().tolist() == np.eye(3)[:, [2, 0]].tolist()
    with pytest.raises(IndexError):
        take_columns(rows, [0, position], None)
