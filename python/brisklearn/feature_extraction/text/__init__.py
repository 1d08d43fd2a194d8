"""Turning text into features: counts of words or character n-grams, their TF-IDF, or their hashes.

``ENGLISH_STOP_WORDS`` is the frozenset of the words that ``stop_words="english"`` removes.
"""

from brisklearn._runtime.stored import publish
from brisklearn.feature_extraction.text._analysis import ENGLISH_STOP_WORDS
from brisklearn.feature_extraction.text._counting import CountVectorizer
from brisklearn.feature_extraction.text._hashing import HashingVectorizer
from brisklearn.feature_extraction.text._tfidf import TfidfTransformer, TfidfVectorizer

__all__ = [
    "ENGLISH_STOP_WORDS",
    "CountVectorizer",
    "HashingVectorizer",
    "TfidfTransformer",
    "TfidfVectorizer",
]

publish(__name__)
