"""The vectorizers against scikit-learn's, bit for bit."""

import itertools
import sys
import unicodedata

import numpy as np
import pytest
from scipy import sparse
from sklearn.feature_extraction import text as theirs

from brisklearn._numeric.terms import weighted_entries
from brisklearn.exceptions import DataWarning
from brisklearn.export import to_sklearn
from brisklearn.feature_extraction import text as ours
from hard_texts import assert_identical, encodable, hard_texts, zipf_texts

pytestmark = pytest.mark.filterwarnings("ignore:Your stop_words", "ignore:The parameter")
TRAIN, TEST = hard_texts(), hard_texts(seed=1)


def split_at_commas(text):
    return text.split(",")


def split_at_spaces(text):
    return text.split(" ")


CUTTINGS = {
    "words": {},
    "pairs": {"ngram_range": (1, 2)},
    "long n-grams": {"ngram_range": (3, 9)},
    "cased": {"lowercase": False, "ngram_range": (2, 2)},
    "no accents": {"strip_accents": "unicode"},
    "ascii": {"strip_accents": "ascii", "lowercase": False},
    "english": {"stop_words": "english", "ngram_range": (1, 3)},
    "stop list": {"stop_words": ["spam", "οδος", "long" * 20]},
    "single letters": {"token_pattern": r"(?u)\b\w+\b"},
    "three letters": {"token_pattern": r"\w\w{2,}"},
    "pattern": {"token_pattern": r"[^\s,]+", "ngram_range": (1, 2)},
    "group": {"token_pattern": r"(\w)\w*", "stop_words": ["a"]},
    "tokens with spaces": {"tokenizer": split_at_commas, "ngram_range": (1, 3)},
    "empty tokens": {"tokenizer": split_at_spaces, "ngram_range": (2, 3)},
    "preprocessor": {"preprocessor": str.upper},
    "accent function": {"strip_accents": str.swapcase, "analyzer": "char"},
    "analyzer": {"analyzer": str.split},
    "char": {"analyzer": "char", "ngram_range": (1, 7)},
    "char no accents": {"analyzer": "char", "ngram_range": (2, 3), "strip_accents": "unicode"},
    "char_wb": {"analyzer": "char_wb", "ngram_range": (1, 4)},
    "char_wb long": {"analyzer": "char_wb", "ngram_range": (5, 6), "strip_accents": "ascii"},
}
LIMITS = {
    "counts": {"min_df": 2, "max_df": 9},
    "shares": {"min_df": 0.05, "max_df": 0.25},
    "ties": {"max_features": 70},
    "ties in floats": {"max_features": 70, "dtype": np.float32, "min_df": 2},
    "binary ties": {"max_features": 40, "binary": True, "dtype": np.uint8},
    "flags": {"max_features": 40, "dtype": bool},
    "list": {"vocabulary": ["spam", "absent", "spam ham", "", "οδος", "ham"]},
    "set": {"vocabulary": {"spam", "ham", "the"}, "dtype": np.int32},
    "dict": {"vocabulary": {"spam": 1, "ham": 2, "the": 0}, "binary": True},
}


def each(table):
    return pytest.mark.parametrize("settings", table.values(), ids=table)


def assert_counts_agree(settings, train=TRAIN, test=TEST):
    mine, peer = ours.CountVectorizer(**settings), theirs.CountVectorizer(**settings)
    assert_identical(mine.fit_transform(train), peer.fit_transform(train).sorted_indices())
    assert mine.vocabulary_ == peer.vocabulary_
    assert mine.get_feature_names_out().tolist() == peer.get_feature_names_out().tolist()
    assert_identical(mine.fit(train).transform(test), peer.transform(test))
    return mine, peer


@each(CUTTINGS)
def test_terms_and_counts(settings):
    mine, peer = assert_counts_agree(settings)
    assert list(map(mine.build_analyzer(), TEST)) == list(map(peer.build_analyzer(), TEST))


@each(LIMITS)
def test_limits_and_given_vocabularies(settings):
    assert_counts_agree({"ngram_range": (1, 2), **settings})


@each({name: CUTTINGS[name] for name in ("words", "english", "analyzer", "char", "char_wb")})
def test_hashes(settings):
    texts = encodable(TRAIN)
    mine, peer = ours.HashingVectorizer(**settings), theirs.HashingVectorizer(**settings)
    assert_identical(mine.transform(texts), peer.transform(texts))


@each(
    {
        "collisions": {"n_features": 3, "norm": "l1"},
        "one column": {"n_features": 1, "alternate_sign": False, "norm": None},
        "most columns": {"n_features": 2**31 - 2, "dtype": np.float32},
        "binary": {"n_features": 5, "binary": True, "dtype": np.int32},
        "integers": {"n_features": 5, "norm": None, "dtype": np.int16},
        "bytes": {"analyzer": lambda text: text.encode().split()},
    }
)
def test_hashing_options(settings):
    texts = encodable(TRAIN)
    mine, peer = ours.HashingVectorizer(**settings), theirs.HashingVectorizer(**settings)
    assert_identical(mine.fit_transform(texts), peer.fit_transform(texts))
    assert_identical(to_sklearn(mine).transform(texts), peer.transform(texts))


WEIGHTINGS = {
    "default": {},
    "sublinear": {"sublinear_tf": True, "norm": "l1", "smooth_idf": False},
    "no idf": {"use_idf": False},
    "no norm": {"norm": None},
}


@each(WEIGHTINGS)
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("vocabulary", [None, ["spam", "ham", "the"]], ids=["learned", "given"])
def test_tfidf(settings, dtype, vocabulary):
    settings = {**settings, "dtype": dtype, "vocabulary": vocabulary, "ngram_range": (1, 2)}
    mine, peer = ours.TfidfVectorizer(**settings), theirs.TfidfVectorizer(**settings).fit(TRAIN)
    assert_identical(mine.fit_transform(TRAIN), peer.transform(TRAIN))
    for texts in (TEST, TEST[5:6]):
        assert_identical(mine.fit(TRAIN).transform(texts), peer.transform(texts))
    assert_identical(to_sklearn(mine).transform(TEST), peer.transform(TEST))


@each(WEIGHTINGS)
def test_transformer(settings):
    counts = ours.CountVectorizer().fit_transform(TRAIN)
    for X in (counts, counts.toarray(), counts.tocsc(), counts.astype(np.float32)):
        before = X.copy()
        mine, peer = ours.TfidfTransformer(**settings), theirs.TfidfTransformer(**settings)
        assert_identical(mine.fit_transform(X), peer.fit_transform(X))
        assert_identical(mine.transform(X, copy=False), to_sklearn(mine).transform(X))
        assert (before != X).sum() == 0


@pytest.mark.parametrize("scale", [1e-300, 1e-160, 1e160, 1e300])
def test_rows_of_any_scale_get_unit_length(scale):
    counts = np.array([[3.0, 4.0], [0.0, 0.0], [1.0, 2.0]])
    expected = ours.TfidfTransformer().fit_transform(counts).toarray()
    np.testing.assert_allclose(
        ours.TfidfTransformer().fit_transform(counts * scale).toarray(), expected
    )


def test_weights_that_cannot_be_computed_are_explained():
    with pytest.raises(ValueError, match=r"X\[1, 0\] is negative"):
        ours.TfidfTransformer(sublinear_tf=True).fit_transform(sparse.csr_array([[1], [-2]]))
    with pytest.warns(DataWarning, match="column 1 is in no document"):
        ours.TfidfTransformer(smooth_idf=False).fit([[1, 0]])


@each({name: CUTTINGS[name] for name in ("pairs", "char_wb")})
def test_many_blocks_on_any_number_of_threads(settings):
    texts = zipf_texts(400 if "analyzer" in settings else 2500, 60)
    mine, _ = assert_counts_agree({**settings, "min_df": 2}, texts, texts[::9])
    expected = mine.transform(texts)
    for n_jobs in (1, 5):
        assert_identical(mine.set_params(n_jobs=n_jobs).fit_transform(texts), expected)


def test_long_documents_and_long_words():
    texts = [" ".join(zipf_texts(100, 80)), "ab" * 9000 + " " + "cd" * 2048, "x" * 4095 + " yz"]
    assert_counts_agree({"ngram_range": (1, 2)}, texts, texts)
    assert_counts_agree({"analyzer": "char", "ngram_range": (4000, 4001)}, texts[2:], texts[2:])


def test_all_of_ascii_at_every_place_of_a_mask():
    texts = [f"{'.' * place}Az{chr(code)}Za" for code in range(128) for place in (0, 5, 61, 62)]
    assert_counts_agree({}, texts, texts)


@pytest.mark.parametrize("n_jobs", [1, 2])
@pytest.mark.parametrize("stem", ["", "a_stem_that_all_share"], ids=["short", "long"])
def test_a_vocabulary_of_several_buckets_is_sorted(stem, n_jobs):
    numbers = np.random.default_rng(0).integers(16, 30_000, (2000, 20))
    texts = [" ".join(f"{stem}{number:x}" for number in row) for row in numbers.tolist()]
    model = ours.CountVectorizer(n_jobs=n_jobs)
    counts = model.fit_transform(texts)
    words, totals = np.unique(" ".join(texts).split(), return_counts=True)
    assert model.get_feature_names_out().tolist() == words.tolist()
    np.testing.assert_array_equal(np.ravel(counts.sum(axis=0)), totals)


@pytest.mark.parametrize("sublinear_tf", [False, True])
def test_weighted_counts_share_no_memory_with_the_given(sublinear_tf):
    counts = sparse.csr_matrix([[3.0, 0], [1, 2]])
    weighted = ours.TfidfTransformer(sublinear_tf=sublinear_tf).fit_transform(counts)
    assert counts.data.tolist() == [3, 1, 2]
    for part in ("data", "indices", "indptr"):
        assert not np.shares_memory(getattr(weighted, part), getattr(counts, part))


@pytest.mark.parametrize(
    ("part", "values"),
    [
        ("indices", np.int32([0, 2, 1])),
        ("indices", np.int32([0, -1, 1])),
        ("indices", np.int64([0, 2**32, 1])),
        ("indices", np.int32([0, 1])),
        ("indptr", np.int32([0, 4, 3])),
        ("indptr", np.int32([0, 1, 4])),
        ("indptr", np.int32([-1, 1, 3])),
    ],
    ids=str,
)
def test_weighting_refuses_a_damaged_matrix(part, values):
    counts = sparse.csr_matrix([[3.0, 0], [1, 2]])
    setattr(counts, part, values)
    with pytest.raises(ValueError, match="damaged"):
        weighted_entries(counts, np.ones(2), "l2", False, 1, in_place=False)


def test_lowering_twice_changes_nothing():
    """The core relies on this for texts with a sigma, which Python lowers first."""
    lowered = "".join(map(chr, range(0x20000))).lower()
    assert lowered.lower() == lowered


@pytest.mark.reference
@pytest.mark.parametrize("strip_accents", [None, "ascii", "unicode"])
def test_every_character(strip_accents):
    codes = [
        c for c in range(sys.maxunicode + 1) if unicodedata.category(chr(c)) not in ("Cn", "Co")
    ]
    texts = [" a".join(map(chr, codes[i : i + 50])) for i in range(0, len(codes), 50)]
    for analyzer in ("word", "char_wb"):
        assert_counts_agree({"strip_accents": strip_accents, "analyzer": analyzer}, texts, texts)


@each(
    {
        "tuples": {"analyzer": itertools.pairwise, "min_df": 3},
        "numbers": {"tokenizer": lambda text: map(len, text.split()), "stop_words": [3]},
        "mixed": {
            "analyzer": lambda text: [len(text) % 3, "a"],
            "vocabulary": [1, "a", 0],
            "lowercase": False,
        },
    }
)
def test_terms_that_are_not_strings(settings):
    mine, peer = ours.CountVectorizer(**settings), theirs.CountVectorizer(**settings)
    assert_identical(mine.fit_transform(TRAIN), peer.fit_transform(TRAIN).sorted_indices())
    assert mine.vocabulary_ == peer.vocabulary_
    assert_identical(mine.transform(TEST), peer.transform(TEST))


@pytest.mark.parametrize(
    ("name", "step"),
    [
        ("build_analyzer", lambda usual: lambda doc: [term[:3] for term in usual()(doc)]),
        ("build_tokenizer", lambda usual: lambda text: [word[:3] for word in usual()(text)]),
        ("build_preprocessor", lambda usual: lambda text: usual()(text)[::-1]),
        ("get_stop_words", lambda usual: frozenset(["ham"])),
        ("decode", lambda usual, doc: usual(doc)[3:]),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_subclass_may_replace_any_step(name, step):
    def subclass(base):
        def method(self, *args):
            return step(getattr(base, name).__get__(self), *args)

        return type("Stemming", (base,), {name: method})(ngram_range=(1, 2)).fit(TRAIN)

    mine, peer = subclass(ours.TfidfVectorizer), subclass(theirs.TfidfVectorizer)
    assert mine.vocabulary_ == peer.vocabulary_
    assert_identical(mine.transform(TEST), peer.transform(TEST))


def test_inverse_transform():
    mine, peer = assert_counts_agree({}, encodable(TRAIN))
    X = peer.transform(TEST)
    expected = [terms.tolist() for terms in peer.inverse_transform(X)]
    for given in (X, X.toarray()):
        assert [terms.tolist() for terms in mine.inverse_transform(given)] == expected


def test_the_stop_words_are_scikit_learns():
    assert ours.ENGLISH_STOP_WORDS == theirs.ENGLISH_STOP_WORDS


@pytest.mark.parametrize(
    ("text", "strip_accents", "default", "whole"),
    [
        ("हिन्दी भाषा है", None, [], ["भाषा", "हिन्दी", "है"]),
        ("हिन्दी Café", "unicode", ["cafe", "नद"], ["cafe", "हिन्दी"]),
        ("தமிழ் cafe\u0301s", None, ["cafe", "தம"], ["cafe\u0301s", "தமிழ்"]),
        ("Acme™ 𝐁𝐢𝐠 ™", "unicode", ["Big", "TM", "acmeTM"], ["acme", "big", "tm"]),
        ("Acme™", "ascii", ["acmeTM"], ["acme", "tm"]),
        ("İzmir \u0301\u0301", None, ["zmir"], ["i\u0307zmir"]),
    ],
    ids=["Hindi", "Hindi stripped", "Tamil", "signs", "signs in ASCII", "dotted I"],
)
def test_whole_words(text, strip_accents, default, whole):
    for whole_words, expected in ((False, default), (True, whole)):
        model = ours.CountVectorizer(strip_accents=strip_accents, whole_words=whole_words)
        model.fit([text, "zzzz"])
        assert sorted(model.vocabulary_.keys() - {"zzzz"}) == expected


@each({name: CUTTINGS[name] for name in ("pairs", "no accents", "ascii", "char no accents")})
def test_whole_words_are_those_of_the_analyzer(settings):
    model = ours.CountVectorizer(whole_words=True, **settings)
    peer = theirs.CountVectorizer(analyzer=model.build_analyzer())
    assert_identical(model.fit_transform(TRAIN), peer.fit_transform(TRAIN).sorted_indices())
    assert model.vocabulary_ == peer.vocabulary_
    with pytest.raises(ValueError, match="whole_words"):
        to_sklearn(model)
