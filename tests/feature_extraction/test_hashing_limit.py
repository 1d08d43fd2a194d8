import pytest
from sklearn.feature_extraction import text as theirs

from brisklearn.exceptions import UnsupportedParameterError
from brisklearn.feature_extraction.text import HashingVectorizer


def test_n_grams_are_hashed_up_to_the_stated_length():
    documents = [" ".join(f"word{place}" for place in range(120))]
    longest = {"ngram_range": (99, 100), "norm": None}
    expected = theirs.HashingVectorizer(**longest).transform(documents)
    assert (HashingVectorizer(**longest).transform(documents) != expected).nnz == 0
    with pytest.raises(UnsupportedParameterError, match="up to 100 words"):
        HashingVectorizer(ngram_range=(1, 101)).transform(documents)
