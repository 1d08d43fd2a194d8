"""The shared links and moments, against SciPy and exact arithmetic."""

import statistics

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse, special

from brisklearn._numeric import links, moments

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize("size", [1e-3, 1, 1e3, 1e300])
def test_links_at_any_size_of_score(size):
    scores = size * np.random.default_rng(0).normal(size=(20, 4))
    logs, sums = links.log_softmax_and_sum(scores)
    assert_allclose(logs, special.log_softmax(scores, axis=1), rtol=1e-14)
    assert_allclose(sums[:, 0], special.logsumexp(scores, axis=1), rtol=1e-14)
    assert_allclose(links.class_probabilities(scores), special.softmax(scores, axis=1), rtol=1e-14)
    both = scores[:, :1] * [-1, 1]
    assert_allclose(links.class_probabilities(scores[:, :1]), special.expit(both), rtol=1e-14)
    found = links.class_log_probabilities(scores[:, :1])
    assert_allclose(found, special.log_expit(both), rtol=1e-14)


@pytest.mark.parametrize("offset", [0, 1e9])
def test_every_pass_gives_the_same_moments(offset):
    X = offset + np.random.default_rng(0).normal(size=(100, 3))
    means = [statistics.mean(column) for column in X.T.tolist()]
    variances = [statistics.pvariance(column) for column in X.T.tolist()]
    whole = moments.exact_moments(X)
    merged = moments.exact_moments(X[:30]).merged(moments.complete_moments(X[30:], None, 1))
    # Merging knows the parts' means only to their last bit.
    for (mean, variance), error in [
        ((whole.mean, whole.variance), 1e-13),
        ((merged.mean, merged.variance), 1e-13 + 1e-16 * offset),
        (moments.centres_and_variances(X, None, 1), 1e-13),
        (moments.centres_and_variances(sparse.csr_array(X), None, 1), 1e-11),
    ]:
        assert_allclose(mean, means, rtol=1e-13)
        assert_allclose(variance, variances, rtol=error)
