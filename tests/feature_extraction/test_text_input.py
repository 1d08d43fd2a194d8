"""Texts in every container, bad ones, stored vocabularies, and vectorizers among other steps."""

import copy
import io
import json
import pickle

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import sklearn
from scipy import sparse

import brisklearn
from brisklearn._numeric.terms import Terms
from brisklearn.exceptions import NotFittedError
from brisklearn.feature_extraction.text import (
    CountVectorizer,
    HashingVectorizer,
    TfidfTransformer,
    TfidfVectorizer,
)
from facilities import pl
from hard_texts import assert_identical, hard_texts

TEXTS = ["Spam and eggs", "", "café, spam, spam", "हिन्दी 😀 eggs"]
every_vectorizer = pytest.mark.parametrize(
    "cls", [CountVectorizer, TfidfVectorizer, HashingVectorizer], ids=lambda cls: cls.__name__
)
CONTAINERS = {
    "tuple": tuple,
    "generator": lambda texts: (text for text in texts),
    "dict values": lambda texts: dict(enumerate(texts)).values(),
    "objects": lambda texts: np.array(texts, object),
    "pandas": lambda texts: pd.Series(texts, index=[3, 1, 2, 0]),
    "pandas with NA": lambda texts: pd.Series(texts, dtype="string"),
    "pandas categories": lambda texts: pd.Series(texts, dtype="category"),
    "pandas array": pd.array,
    "polars": pl.Series,
    "Arrow": pa.array,
    "Arrow chunks": lambda texts: pa.chunked_array([texts[:1], texts[1:]], pa.string_view()),
}
WITHOUT_GAPS = {
    "NumPy text": np.array,
    "NumPy strings": lambda texts: np.array(texts, "T"),
    "NumPy scalars": lambda texts: list(np.array(texts)),
    "bytes": lambda texts: [text.encode() for text in texts],
}


@every_vectorizer
def test_every_container_gives_the_same_matrix(cls):
    expected = cls().fit_transform(TEXTS)
    assert expected[1].nnz == 0
    for container in (CONTAINERS | WITHOUT_GAPS).values():
        assert_identical(cls().fit_transform(container(TEXTS)), expected)
        assert_identical(cls().fit(container(TEXTS)).transform(container(TEXTS)), expected)


@every_vectorizer
def test_files(cls, tmp_path):
    paths = [tmp_path / f"{i}.txt" for i in range(len(TEXTS))]
    for path, text in zip(paths, TEXTS, strict=True):
        path.write_bytes(text.encode("utf-16"))

    def opened():
        for path in paths:
            with path.open("rb") as file:
                yield file

    expected = cls().fit_transform(TEXTS)
    assert_identical(cls(input="filename", encoding="utf-16").fit_transform(paths), expected)
    assert_identical(cls(input="file", encoding="utf-16").fit_transform(opened()), expected)
    assert_identical(cls().fit_transform(io.StringIO("\n".join(TEXTS))), expected)
    with pytest.raises(TypeError, match="input='filename'"):
        cls().fit_transform(paths)


@pytest.mark.parametrize("container", CONTAINERS.values(), ids=CONTAINERS)
@pytest.mark.parametrize("settings", [{}, {"tokenizer": str.split}], ids=["native", "Python"])
def test_a_missing_value_is_named(container, settings):
    with pytest.raises(ValueError, match=r"Document 2 is a missing value.*fillna"):
        CountVectorizer(**settings).fit(container(["spam", "ham", None, "eggs"]))


@every_vectorizer
@pytest.mark.parametrize(
    ("data", "message"),
    [
        ("spam and eggs", r"string object received.*\[text\]"),
        (b"spam and eggs", "string object received"),
        (np.array("spam"), "string object received"),
        (["spam", float("nan")], "Document 1 is a missing value"),
        (["spam", 7], "Document 1 is not text: it is 7"),
        ([["spam", "eggs"]], "analyzer=list"),
        (np.array([["spam"], ["eggs"]]), "one string for each document"),
        (pd.DataFrame({"message": TEXTS}), "table with the columns 'message'"),
        (pl.DataFrame({"message": TEXTS}), "table with the columns 'message'"),
        (pa.table({"message": TEXTS}), "table with the columns 'message'"),
        ({"message": "spam"}, "dict with the keys 'message'"),
        (sparse.eye(2), "TfidfTransformer"),
        (None, "got None"),
        ([b"spam", b"caf\xe9"], "Document 1 is not in this encoding.*decode_error"),
    ],
    ids=lambda value: value[:25] if isinstance(value, str) else type(value).__name__,
)
def test_what_is_no_list_of_texts_is_refused(cls, data, message):
    for method in (cls().fit_transform, cls().fit(TEXTS).transform):
        with pytest.raises((ValueError, TypeError), match=message):
            method(data)


@pytest.mark.parametrize(
    ("settings", "terms"),
    [
        ({"encoding": "latin-1"}, ["cafés"]),
        ({"decode_error": "replace"}, ["caf"]),
        ({"decode_error": "ignore"}, ["cafs"]),
    ],
)
def test_undecodable_bytes(settings, terms):
    assert list(CountVectorizer(**settings).fit([b"caf\xe9s"]).vocabulary_) == terms


@pytest.mark.parametrize(
    ("settings", "texts", "message"),
    [
        ({}, [], "no documents"),
        ({}, ["", "a b"], "empty vocabulary.*token_pattern"),
        ({"stop_words": "english"}, ["the and"], "empty vocabulary.*stop words"),
        ({"ngram_range": (3, 3), "min_df": 2}, ["spam ham"], "empty vocabulary.*ngram_range"),
        ({"analyzer": "char_wb"}, [" \n"], "empty vocabulary"),
        ({"min_df": 3}, TEXTS, "no terms remain.*at least 3"),
        ({"max_df": 0.0}, TEXTS, "max_df corresponds to < documents than min_df"),
        ({"vocabulary": []}, TEXTS, "empty vocabulary"),
        ({"vocabulary": ["a", "b", "a"]}, TEXTS, "Duplicate term in vocabulary: 'a'"),
        ({"vocabulary": {"a": 0, "b": 0}}, TEXTS, "doesn't contain index 1"),
        ({"token_pattern": None}, TEXTS, "only if there is a tokenizer"),
        ({"token_pattern": "(a)(b)"}, TEXTS, "More than 1 capturing group"),
        ({"token_pattern": "("}, TEXTS, "no regular expression"),
        ({"ngram_range": (2, 1)}, TEXTS, "ngram_range must go from low to high"),
        ({"encoding": "klingon"}, TEXTS, "no text encoding"),
        ({"preprocessor": len}, TEXTS, "preprocessor must return a string"),
        ({"analyzer": lambda text: ["a", 1]}, TEXTS, "not strings"),
        ({"dtype": np.int8}, ["spam " * 200], "200, which dtype=int8 cannot hold"),
    ],
)
def test_a_failed_fit_says_why_and_keeps_the_earlier_one(settings, texts, message):
    model = CountVectorizer().fit(["earlier"]).set_params(**settings)
    with pytest.raises((ValueError, TypeError), match=message):
        model.fit_transform(texts)
    assert model.vocabulary_ == {"earlier": 0}


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"stop_words": ["Don't"]}, "become 'don'"),
        ({"stop_words": "english", "analyzer": "char"}, "'stop_words' will not be used"),
        ({"ngram_range": (1, 2), "analyzer": str.split}, "'ngram_range' will not be used"),
        ({"vocabulary": ["Spam", "eggs"]}, "'Spam' will never be counted"),
        ({"dtype": int}, "gives float64"),
    ],
)
def test_settings_without_effect_are_pointed_out(settings, message):
    with pytest.warns(UserWarning, match=message):
        TfidfVectorizer(**settings).fit(TEXTS)


@every_vectorizer
def test_no_documents_give_no_rows_in_the_chosen_container(cls):
    assert cls().fit(TEXTS).transform([]).shape[0] == 0
    with sklearn.config_context(sparse_interface="sparray", transform_output="pandas"):
        assert type(cls().fit_transform(TEXTS)) is sparse.csr_array


def test_vocabularies_survive_storage(tmp_path):
    texts = hard_texts()
    learned = TfidfVectorizer(analyzer="char", ngram_range=(1, 3)).fit(texts)
    given = CountVectorizer(vocabulary=CountVectorizer().fit(texts).vocabulary_)
    for model in (learned, given, copy.deepcopy(given).fit(texts)):
        expected = model.transform(texts)
        brisklearn.save(model, tmp_path / "model.brisk")
        for loaded in (
            brisklearn.load(tmp_path / "model.brisk"),
            pickle.loads(pickle.dumps(model)),
        ):
            assert loaded.vocabulary_ == model.vocabulary_
            assert_identical(loaded.transform(texts), expected)


@pytest.mark.parametrize("ends", [[2, 9], [3, 2], [-1, 4], [2, 4]], ids=str)
def test_a_damaged_vocabulary_is_refused(ends):
    model = CountVectorizer().fit(TEXTS)
    model._terms = Terms(np.frombuffer(b"abab", np.uint8), np.array(ends))
    with pytest.raises(ValueError, match="damaged"):
        model.transform(TEXTS)


def test_a_vocabulary_is_changed_by_assigning_one():
    model = TfidfVectorizer(norm=None)
    assert not hasattr(model, "vocabulary_")
    assert json.loads(json.dumps(model.fit(["spam ham"]).vocabulary_)) == {"ham": 0, "spam": 1}
    with pytest.raises(TypeError, match="Change a copy"):
        model.vocabulary_["eggs"] = 2
    model.vocabulary_ = model.vocabulary_ | {"eggs": 2}
    with pytest.raises(ValueError, match="there are 3 terms"):
        model.transform(TEXTS)
    model.idf_ = [1, 2, 3]
    assert model.transform(["eggs spam"]).toarray().tolist() == [[0, 2, 3]]


def test_a_transformer_needs_no_fit_once_its_weights_are_assigned():
    model = TfidfTransformer(norm=None)
    model.idf_ = [1, 2, 3]
    assert model.transform([[0, 1, 2]]).toarray().tolist() == [[0, 2, 6]]
    with pytest.raises(ValueError, match="there are 2 terms"):
        model.transform([[0, 1]])


@pytest.mark.parametrize("kind", [dict, set, frozenset, list])
def test_a_large_vocabulary_is_printed_briefly(kind):
    vocabulary = kind({f"term{j}": j for j in range(1000)})
    assert len(repr(CountVectorizer(vocabulary=vocabulary))) < 200


def test_a_given_vocabulary_needs_a_fit_only_for_its_weights():
    assert CountVectorizer(vocabulary=["spam"]).transform(TEXTS).sum() == 3
    with pytest.raises(NotFittedError):
        TfidfVectorizer(vocabulary=["spam"]).transform(TEXTS)
