"""The converters of the encoders of categories."""

import re
from typing import Any

import numpy as np
from sklearn import preprocessing

from brisklearn._runtime.types import Array
from brisklearn._to_sklearn.conversion import counterpart, refuse
from brisklearn._to_sklearn.impute import after_filling_gaps
from brisklearn.preprocessing import LabelEncoder, OneHotEncoder, OrdinalEncoder

# How pandas prints an interval of numbers, which is all that we keep of one.
_INTERVAL = re.compile(r"[(\[]-?(inf|[\d.e+-]+), (inf|[\d.e+-]+)[)\]]")


def check_categories(model: Any, known: Array) -> None:
    """That scikit-learn would recognise these in the tables that we learned them from."""
    if known.dtype.kind in "Mm":
        refuse(model, "it has dates or durations as categories; turn them into text first")
    if len(known) and isinstance(known[0], str) and _INTERVAL.fullmatch(known[0]):
        refuse(model, f"it has intervals such as {known[0]} as categories; give pandas.cut labels")


def spare_word(word: str, known: Array) -> str:
    """The word, with underscores added until it is none of the categories."""
    taken = set(known.tolist())
    while word in taken:
        word += "_"
    return word


def with_word(known: Array, word: str) -> Array:
    # Through NumPy's scalars, which keep the short spelling of a float32.
    return np.fromiter([*known, word], object)


def one_hot(model: OneHotEncoder) -> Any:
    twin = counterpart(model, preprocessing.OneHotEncoder, drop=None)
    whole = set_categories(model, twin)
    if isinstance(model.drop, str):
        twin.drop = model.drop
    elif model.drop_idx_ is not None:
        twin.drop = [each[i] for each, i in zip(twin.categories_, model.drop_idx_, strict=True)]
    twin._set_drop_idx()
    twin._n_features_outs = twin._compute_n_features_outs()
    return whole


def ordinal(model: OrdinalEncoder) -> Any:
    twin = counterpart(model, preprocessing.OrdinalEncoder)
    vocabularies = enumerate(model._vocabularies)
    twin._missing_indices = {i: len(each.known) for i, each in vocabularies if each.has_gap}
    return set_categories(model, twin)


def labels(model: LabelEncoder) -> Any:
    twin = preprocessing.LabelEncoder()
    twin.classes_ = np.array(model.classes_)
    check_categories(model, twin.classes_)
    if not _is_searchable(twin.classes_):
        refuse(model, "its classes_ are not in order")
    return twin


def _is_searchable(known: Array) -> bool:
    """scikit-learn finds numbers by bisection."""
    return known.dtype.kind not in "iuf" or not (known[1:] < known[:-1]).any()


def set_categories(model: Any, twin: Any) -> Any:
    """Give the twin the model's categories. Returns it, or a pipeline that ends in it."""
    vocabularies = model._vocabularies
    for each in vocabularies:
        check_categories(model, each.known)
    twin.categories_ = [each.known.copy() for each in vocabularies]
    if not isinstance(twin.categories, str):
        twin.categories = list(twin.categories)
    twin._check_infrequent_enabled()
    if twin._infrequent_enabled:
        # Counts that are 0 or 1 let scikit-learn's own code group the rare ones as we did.
        grouper = type(twin)(min_frequency=1)
        grouper.categories_ = [each.categories for each in vocabularies]
        counts = [1 - each.rare for each in vocabularies]
        grouper._fit_infrequent_category_mapping(1, counts, getattr(twin, "_missing_indices", {}))
        twin._infrequent_indices = grouper._infrequent_indices
        twin._default_to_infrequent_mappings = grouper._default_to_infrequent_mappings
    if all(_is_searchable(each.known) and not each.has_gap for each in vocabularies):
        return twin
    # To scikit-learn None is not NaN, so all gaps become one word. Numbers then come as objects,
    # which it finds in any order.
    words = [spare_word("nan", each.known) for each in vocabularies]
    for index, (each, word) in enumerate(zip(vocabularies, words, strict=True)):
        if each.has_gap:
            twin.categories_[index] = with_word(each.categories[:-1], word)
    if twin.categories != "auto":
        twin.categories = [each.tolist() for each in twin.categories_]
    return after_filling_gaps(model, twin, np.array(words, dtype=object))
