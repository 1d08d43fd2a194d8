import numpy as np

from brisklearn.feature_extraction import SpectrogramFeatures
from brisklearn.feature_extraction.text import (
    CountVectorizer,
    HashingVectorizer,
    TfidfTransformer,
    TfidfVectorizer,
)
from contract.case import Case


def recordings():
    rng = np.random.default_rng(0)
    return ([rng.normal(size=length) for length in (100, 700, 1500)],)


def texts():
    """Long enough to start threads."""
    words = ["Spam", "ham", "and", "eggs,", "café", "ΟΔΟΣ", "a", "हिन्दी", "42", "marmalade_toast"]
    return ([" ".join(words[i * j % 13 % 10] for j in range(i * 150)) for i in range(24)],)


FRAME_CHECKS = [
    "check_set_output_transform",
    "check_set_output_transform_pandas",
    "check_set_output_transform_polars",
    "check_global_output_transform_pandas",
    "check_global_set_output_transform_polars",
]
ALWAYS_SPARSE = "Like scikit-learn's, it always gives a sparse matrix, and has no set_output."

CASES = [
    Case(SpectrogramFeatures(), data=recordings),
    Case(CountVectorizer(analyzer="char_wb", ngram_range=(2, 3)), data=texts),
    Case(TfidfVectorizer(ngram_range=(1, 2), min_df=2, stop_words="english"), data=texts),
    Case(HashingVectorizer(n_features=64), data=texts),
    Case(TfidfTransformer(), expected_failures=dict.fromkeys(FRAME_CHECKS, ALWAYS_SPARSE)),
]
