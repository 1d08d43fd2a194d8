"""LabelEncoder, which sorts and looks up only the distinct labels."""

from typing import Any

import numpy as np

from brisklearn._accelerate.fallback import require
from brisklearn._accelerate.preprocessing.levels import coded_labels, places_among, sorted_levels
from brisklearn._runtime.types import Array


def fit(self: Any, y: Any) -> Any:
    self.classes_ = sorted_levels(coded_labels(y).levels)
    return self


def fit_transform(self: Any, y: Any) -> Array:
    levels, codes, is_distinct = coded_labels(y)
    require(is_distinct, "mostly distinct numbers, or both 0.0 and -0.0")
    self.classes_ = sorted_levels(levels)
    encoded: Array = places_among(levels, self.classes_)[codes]
    return encoded


def transform(self: Any, y: Any) -> Array:
    known = getattr(self, "classes_", None)
    require(hasattr(known, "dtype"), "not fitted")
    # scikit-learn first converts y to the type of the classes.
    if type(y) in (list, tuple) and self.classes_.dtype == object:
        y = np.array(y, object)
    levels, codes, _ = coded_labels(y)
    kinds = levels.dtype.kind + self.classes_.dtype.kind
    is_text = set(kinds) <= set("OU") and set(map(type, levels.tolist())) == {str}
    is_alike = levels.dtype == self.classes_.dtype or kinds == "ii" or is_text
    require(is_alike, "labels of another type than in fit")
    places = places_among(levels, self.classes_)
    require(places.min() >= 0, "unknown labels")
    encoded: Array = places[codes]
    return encoded
