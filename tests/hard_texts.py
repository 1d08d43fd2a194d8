"""Texts that are hard to cut, and the comparison of sparse matrices bit by bit."""

import numpy as np

PIECES = [
    *["spam", "Spam", "SPAM", "ham", "the", "and", "a", "I", "x_1", "42", "don't", "e-mail"],
    *["eleven_byte", "twelve_bytes", "twelve_bytez", "sixteen_bytes_ab", "long" * 20, "aaa"],
    *["ΟΔΟΣ", "Σ", "ΑΣ.Α", "ΑΣ\u0301", "οδος", "İstanbul", "ıI", "ẞß", "ǅ", "Straße", "ﬁn", "™"],
    *[
        "café",
        "cafe\u0301",
        "¨",
        "½",
        "x²",
        "ÿµª",
        "हिन्दी",
        "भाषा",
        "ไม้",
        "한글",
        "が",
        "中文字",
        "ﷺ",
    ],
    *["𝐀𝐁", "𐐀𐐨", "😀", "\U0010ffff", "\ud800", "\ud83d\ude00", "\uffff", "\0", "a\0b", "\x7f"],
    *["@[`{/:", "a\u200db", "\u0345", "\u0e4d\u0301"],
]
GAPS = [" "] * 14 + [
    "",
    "",
    "  ",
    ", ",
    "\n",
    "\t\r\n",
    "\x1c",
    "\x85",
    "\xa0",
    "\u2003 ",
    "\u200b",
]


def hard_texts(count=60, seed=0, longest=25):
    """A third of them are ASCII, which has a path of its own."""
    rng = np.random.default_rng(seed)
    texts = ["", " ", "\0"]
    for i in range(count - len(texts)):
        pieces, gaps = ([p for p in each if i % 3 or p.isascii()] for each in (PIECES, GAPS))
        picks = rng.integers(0, [len(pieces), len(gaps)], (rng.integers(longest), 2))
        texts.append("".join(pieces[p] + gaps[g] for p, g in picks)[: -1 if i % 2 else None])
    return texts


def encodable(texts):
    return [text.encode(errors="ignore").decode() for text in texts]


def zipf_texts(count, length, seed=0):
    """Words as unevenly frequent as real ones."""
    rng = np.random.default_rng(seed)
    numbers = (np.exp(rng.uniform(0, 13, (count, length)))).astype(int)
    return [" ".join(map("w{:x}".format, row[: 1 + i % length])) for i, row in enumerate(numbers)]


def assert_identical(actual, expected):
    assert (type(actual), actual.shape) == (type(expected), expected.shape)
    for name in ("indptr", "indices", "data"):
        np.testing.assert_array_equal(getattr(actual, name), getattr(expected, name), strict=True)
