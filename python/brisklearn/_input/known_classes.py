"""Labels that come after a model's classes are settled: in later batches, or for validation."""

from typing import Any

import numpy as np

from brisklearn._input.labels import positions
from brisklearn._input.targets import check_labels, encode_labels
from brisklearn._runtime.errors import ParameterError, listing
from brisklearn._runtime.fitted import is_fitted
from brisklearn._runtime.types import Array, Data


def announced_classes(model: Any, classes: Data) -> Array:
    """The classes of a ``partial_fit``: those listed on the first call."""
    if isinstance(getattr(model, "class_weight", None), str):
        raise ParameterError(
            f"partial_fit sees too few rows for class_weight={model.class_weight!r}; give a dict."
        )
    if classes is None:
        if not is_fitted(model):
            raise ValueError("classes must be passed on the first call to partial_fit.")
        return np.asarray(model.classes_)
    listed = encode_labels(check_labels(classes, name="classes"))[0]
    if is_fitted(model) and listed.tolist() != model.classes_.tolist():
        raise ValueError(
            f"classes={listing(listed)} differs from those of the first call, "
            f"{listing(model.classes_)}."
        )
    return listed


def codes_among(classes: Array, labels: Array, name: str) -> Array:
    """Each label's position among known classes, as int32."""
    distinct, inverse = encode_labels(labels)
    places = positions(distinct, classes)
    if len(unknown := distinct[places == len(classes)]):
        raise ValueError(
            f"{name} has labels that are not among the model's classes: {listing(unknown)}. "
            f"The classes are {listing(classes)}."
        )
    codes: Array = places.astype(np.int32)[inverse]
    return codes
