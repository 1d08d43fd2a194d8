"""Vocabularies as users give them and get them."""

from collections import Counter
from collections.abc import Mapping
from numbers import Integral
from typing import Any, NoReturn

from brisklearn._numeric.terms import Terms
from brisklearn._runtime.errors import listing


class ReadOnlyVocabulary(dict[Any, int]):
    """A view of a model's terms, in which a change would have no effect. Its copies are dicts."""

    def _refuse(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise TypeError(
            "vocabulary_ cannot be changed in place. Change a copy, dict(vectorizer.vocabulary_), "
            "and assign that to vocabulary_ or pass it as vocabulary=."
        )

    __setitem__ = __delitem__ = __ior__ = _refuse
    clear = pop = popitem = setdefault = update = _refuse

    def __reduce__(self) -> Any:
        return dict, (dict(self),)


def terms_of(vocabulary: Any) -> Terms:
    """From a dict of terms' columns, a list of terms, or a set of them, which is sorted."""
    if len(vocabulary) == 0:
        raise ValueError("An empty vocabulary was passed. List some terms, or use None.")
    if isinstance(vocabulary, Mapping):
        by_column = {j: term for term, j in vocabulary.items() if isinstance(j, (int, Integral))}
        columns = range(len(vocabulary))
        if lacking := [column for column in columns if column not in by_column]:
            raise ValueError(
                f"The vocabulary must give each column from 0 to {columns[-1]} to one term, but it "
                f"doesn't contain index {listing(lacking, 3)}. Pass a list of the terms instead."
            )
        return Terms.of(list(map(by_column.get, columns)))
    if isinstance(vocabulary, (set, frozenset)):
        return Terms.of(sorted(vocabulary))
    terms = vocabulary.to_pylist() if hasattr(vocabulary, "to_pylist") else list(vocabulary)
    if len(set(terms)) < len(terms):
        repeated = [term for term, count in Counter(terms).items() if count > 1]
        raise ValueError(f"Duplicate term in vocabulary: {listing(repeated)}. List each once.")
    return Terms.of(terms)
