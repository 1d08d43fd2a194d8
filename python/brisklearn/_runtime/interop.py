"""All that lets our estimators and scikit-learn's work inside each other.

Nothing here loads scikit-learn in a program that has not: the imports stand in functions that
only scikit-learn calls.
"""

import functools
import inspect
import sys
from typing import Any, TypeVar

from brisklearn._runtime.traits import Traits
from brisklearn._runtime.types import Estimator

_Error = TypeVar("_Error", bound=BaseException)
_ROUTED_METHODS = ("fit", "partial_fit", "score", "split")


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


def global_transform_output() -> str:
    sklearn = sys.modules.get("sklearn")
    return "default" if sklearn is None else str(sklearn.get_config()["transform_output"])


def as_sparse_output(matrix: Any) -> Any:
    """A CSR matrix, as an array if scikit-learn's ``sparse_interface`` setting asks for one."""
    sklearn = sys.modules.get("sklearn")
    wants_array = sklearn is not None and sklearn.get_config().get("sparse_interface") == "sparray"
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
            positive_only=traits.pairwise,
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
        takes_table=tags.input_tags.two_d_array,
        multi_output=tags.target_tags.multi_output,
        multi_label=getattr(tags.classifier_tags, "multi_label", False),
        multi_class=getattr(tags.classifier_tags, "multi_class", True),
        poor_score=getattr(tags.classifier_tags or tags.regressor_tags, "poor_score", False),
    )


def metadata_names(estimator: Estimator, method: str) -> list[str]:
    """The arguments of a method, beyond X and y, that scikit-learn can route to it."""
    function = getattr(estimator, method, None)
    if function is None:
        return []
    names = [
        "sample_weight" if parameter.kind is parameter.VAR_KEYWORD else name
        for name, parameter in inspect.signature(function).parameters.items()
    ]
    return [name for name in dict.fromkeys(names) if name not in ("X", "y")]


def metadata_request(estimator: Estimator, requests: dict[str, dict[str, Any]]) -> Any:
    from sklearn.utils.metadata_routing import MetadataRequest

    request = MetadataRequest(owner=estimator)
    for method in _ROUTED_METHODS:
        for name in metadata_names(estimator, method):
            # An alias of None makes scikit-learn raise, rather than drop what was not asked for.
            alias = requests.get(method, {}).get(name)
            getattr(request, method).add_request(param=name, alias=alias)
    return request
