"""The vectorizers under the accelerator give scikit-learn's objects, bit for bit and in order."""

import io
import pickle

import numpy as np
import pandas as pd
import pytest
import sklearn
from scipy.sparse import csr_array
from sklearn.feature_extraction.text import (
    CountVectorizer,
    HashingVectorizer,
    TfidfTransformer,
    TfidfVectorizer,
)

import brisklearn
from accelerate.comparing import falling_back, natively
from hard_texts import assert_identical, encodable, hard_texts, zipf_texts

pytestmark = pytest.mark.filterwarnings("ignore:The parameter")
TRAIN, TEST = hard_texts(), hard_texts(seed=1)
SETTINGS = {
    "default": {},
    "pairs": {"ngram_range": (1, 3), "min_df": 2, "stop_words": "english"},
    "ties": {"max_features": 30, "dtype": np.float32, "strip_accents": "unicode"},
    "char": {"analyzer": "char", "ngram_range": (1, 3), "binary": True},
    "char_wb": {"analyzer": "char_wb", "ngram_range": (4, 6), "max_df": 0.2},
    "tokenizer": {"tokenizer": str.splitlines, "ngram_range": (1, 2)},
    "analyzer": {"analyzer": str.split},
    "given": {"vocabulary": ["spam", "the", "ham"]},
}


def assert_same_state(actual, expected):
    assert vars(actual).keys() == vars(expected).keys()
    assert repr(actual.vocabulary_) == repr(expected.vocabulary_)
    if hasattr(expected, "_tfidf"):
        np.testing.assert_equal(vars(actual._tfidf), vars(expected._tfidf))
    assert b"brisklearn" not in pickle.dumps(actual)


@pytest.mark.parametrize("cls", [CountVectorizer, TfidfVectorizer])
@pytest.mark.parametrize("settings", SETTINGS.values(), ids=SETTINGS)
def test_vectorizers(cls, settings):
    batches = (TEST, TEST[7:8])
    with natively(*(f"{cls.__name__}.{name}" for name in ("fit", "fit_transform", "transform"))):
        model, only_fitted = cls(**settings), cls(**settings).fit(pd.Series(TRAIN, dtype=object))
        found = [model.fit_transform(iter(TRAIN)), *map(model.transform, batches)]
    peer = cls(**settings)
    expected = [peer.fit_transform(TRAIN), *map(peer.transform, batches)]
    for pair in zip(found, expected, strict=True):
        assert_identical(*pair)
    assert_same_state(model, peer)
    assert_same_state(only_fitted, peer)


def test_the_order_of_many_terms():
    texts = zipf_texts(2500, 50)
    with natively("TfidfVectorizer.fit_transform"):
        found = (model := TfidfVectorizer(ngram_range=(1, 2), min_df=2)).fit_transform(texts)
    assert_identical(found, (peer := sklearn.clone(model)).fit_transform(texts))
    assert_same_state(model, peer)


@pytest.mark.parametrize("interface", ["spmatrix", "sparray"])
def test_hashes_and_weights(interface):
    def run():
        hashes = HashingVectorizer(n_features=32, alternate_sign=False).transform(encodable(TRAIN))
        weights = TfidfTransformer(sublinear_tf=True).fit(counts)
        return hashes, weights.transform(counts), weights.transform(csr_array(counts))

    counts = CountVectorizer().fit_transform(TRAIN)
    with sklearn.config_context(sparse_interface=interface):
        with natively("HashingVectorizer.transform", "TfidfTransformer.transform"):
            found = run()
        for pair in zip(found, run(), strict=True):
            assert_identical(*pair)


@pytest.mark.parametrize("texts", [["eggs"], ["eggs spam"] * 50], ids=["few", "many"])
def test_a_vocabulary_changed_in_place_is_followed(texts):
    with natively("CountVectorizer.transform"):
        model = CountVectorizer().fit(["ham spam and more"])
        model.transform(texts)
        model.vocabulary_["eggs"] = model.vocabulary_.pop("ham")
        found = model.transform(texts)
    assert_identical(found, model.transform(texts))


@pytest.mark.parametrize("cls", [CountVectorizer, TfidfVectorizer])
@pytest.mark.parametrize("container", [list, iter])
@pytest.mark.parametrize(
    ("settings", "texts"),
    [
        ({}, ["spam", None]),
        ({}, ["spam", np.nan]),
        ({}, [b"caf\xe9"]),
        ({}, ["a"]),
        ({}, []),
        ({"min_df": 2}, ["spam", "ham"]),
        ({"min_df": 2, "max_df": 1}, ["spam", "spam"]),
        ({"ngram_range": (2, 1)}, ["spam"]),
        ({"max_features": 0}, ["spam"]),
        ({"vocabulary": ["a", "a"]}, ["spam"]),
        ({"tokenizer": int}, ["spam"]),
    ],
)
def test_errors_are_scikit_learns(cls, container, settings, texts):
    def error_of_fit():
        with pytest.raises((ValueError, AttributeError)) as caught:
            cls(**settings).fit(container(texts))
        return type(caught.value), str(caught.value)

    with brisklearn.accelerate():
        found = error_of_fit()
    assert found == error_of_fit()


def test_files_are_read_once():
    with natively("CountVectorizer.fit"):
        model = CountVectorizer(input="file").fit([io.BytesIO(b"spam"), io.StringIO("ham")])
    assert model.vocabulary_ == {"spam": 1, "ham": 0}


def test_a_replaced_step_is_obeyed():
    model = CountVectorizer()
    model.build_tokenizer = lambda: list
    with falling_back("CountVectorizer.fit_transform", "replaced a step"):
        model.fit_transform(["ab"])
    assert model.vocabulary_ == {"a": 0, "b": 1}
