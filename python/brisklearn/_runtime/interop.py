"""All that lets our estimators and scikit-learn's work inside each other.

Nothing here loads scikit-learn in a program that has not: the imports stand in functions that
only scikit-learn calls.
"""

import functools
import sys
from typing import Any, TypeVar

from brisklearn._runtime.traits import Traits

_Error = TypeVar("_Error", bound=BaseException)
ROUTED_METHODS = (
    *("fit", "partial_fit", "score", "split", "transform", "inverse_transform"),
    *("predict", "predict_proba", "predict_log_proba", "decision_function"),
)


def compatible(ours: type[_Error]) -> type[_Error]:
    """``ours``, or a subclass that scikit-learn's class of the same name catches too."""
    theirs = getattr(sys.modules.get("sklearn.exceptions"), ours.__name__, None)
    if theirs is None or issubclass(ours, theirs):
        return ours
    joined: type[_Error] = _joined(ours, theirs)  # type: ignore[arg-type]
    return joined


@functools.cache
def _joined(ours: type, theirs: type) -> Any:
    members = {
        "__module__": ours.__module__,
        "__reduce__": lambda error: (_rebuild, (ours, error.args)),
    }
    return type(ours.__name__, (ours, theirs), members)


def _rebuild(ours: type[_Error], args: tuple[Any, ...]) -> _Error:
    return compatible(ours)(*args)


def _setting(name: str, default: Any) -> Any:
    sklearn = sys.modules.get("sklearn")
    return default if sklearn is None else sklearn.get_config().get(name, default)


def global_transform_output() -> str:
    return str(_setting("transform_output", "default"))


def is_routing_enabled() -> bool:
    return bool(_setting("enable_metadata_routing", False))


def as_sparse_output(matrix: Any) -> Any:
    """A CSR matrix, as an array if scikit-learn's ``sparse_interface`` setting asks for one."""
    wants_array = _setting("sparse_interface", None) == "sparray"
    return sys.modules["scipy.sparse"].csr_array(matrix) if wants_array else matrix


def tags_from(traits: Traits) -> Any:
    from sklearn import utils

    tags = utils.Tags(
        estimator_type=traits.kind,
        target_tags=utils.TargetTags(required=traits.requires_y, multi_output=traits.multi_output),
        input_tags=utils.InputTags(
            two_d_array=traits.takes_table,
            sparse=traits.sparse,
            categorical=traits.categorical,
            string=traits.text,
            allow_nan=traits.allow_nan,
            pairwise=traits.pairwise,
            positive_only=traits.positive_only,
        ),
        requires_fit=traits.requires_fit,
        no_validation=not traits.validates_input,
    )
    if traits.transformer:
        tags.transformer_tags = utils.TransformerTags(list(traits.preserves_dtypes))
    if traits.kind == "classifier":
        tags.classifier_tags = utils.ClassifierTags(
            poor_score=traits.poor_score,
            multi_class=traits.multi_class,
            multi_label=traits.multi_label,
        )
    if traits.kind == "regressor":
        tags.regressor_tags = utils.RegressorTags(poor_score=traits.poor_score)
    return tags


def traits_of(estimator: Any) -> Traits:
    """The traits of any estimator: ours, scikit-learn's, or one that only has their methods."""
    # A subclass's own tags, or those of a mixin of scikit-learn's, win over ours.
    owner = getattr(getattr(type(estimator), "__sklearn_tags__", None), "__module__", "brisklearn.")
    if hasattr(type(estimator), "_traits") and owner.startswith("brisklearn."):
        return estimator._traits()  # type: ignore[no-any-return]
    if not hasattr(type(estimator), "__sklearn_tags__"):
        return Traits(
            kind=getattr(estimator, "_estimator_type", None),
            transformer=hasattr(estimator, "transform"),
        )
    tags = estimator.__sklearn_tags__()
    return Traits(
        kind=tags.estimator_type,
        transformer=tags.transformer_tags is not None,
        preserves_dtypes=tuple(getattr(tags.transformer_tags, "preserves_dtype", ())),
        requires_fit=tags.requires_fit,
        requires_y=tags.target_tags.required,
        validates_input=not tags.no_validation,
        allow_nan=tags.input_tags.allow_nan,
        sparse=tags.input_tags.sparse,
        text=tags.input_tags.string,
        categorical=tags.input_tags.categorical,
        pairwise=tags.input_tags.pairwise,
        positive_only=tags.input_tags.positive_only,
        takes_table=tags.input_tags.two_d_array,
        multi_output=tags.target_tags.multi_output,
        multi_label=getattr(tags.classifier_tags, "multi_label", False),
        multi_class=getattr(tags.classifier_tags, "multi_class", True),
        poor_score=getattr(tags.classifier_tags or tags.regressor_tags, "poor_score", False),
    )


def routing_of(owner: Any) -> Any:
    """The ``MetadataRequest`` or ``MetadataRouter`` of another library's object, or None."""
    if hasattr(owner, "fit") and not is_routing_enabled():
        # Only what the user has set: a router means nothing here, and may fail to be built.
        return getattr(owner, "_metadata_request", None)
    try:
        return owner.get_metadata_routing() if hasattr(owner, "get_metadata_routing") else None
    except NotImplementedError:
        return None


def metadata_request(owner: Any, by_method: dict[str, dict[str, Any]]) -> Any:
    from sklearn.utils.metadata_routing import MetadataRequest

    request = MetadataRequest(owner=owner)
    for method, requests in by_method.items():
        for name, alias in requests.items():
            getattr(request, method).add_request(param=name, alias=alias)
    return request
