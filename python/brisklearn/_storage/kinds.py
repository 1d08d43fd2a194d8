"""Values that are stored as a few named parts, each kind with the way there and the way back."""

import datetime as dt
import importlib
import inspect
import math
import sys
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from brisklearn._runtime.bunch import Bunch
from brisklearn._runtime.stored import stored_name
from brisklearn._runtime.types import Array
from brisklearn._storage import classes, times
from brisklearn._storage.arrays import check_elements, checked_shape, dtype_named, name_of_dtype
from brisklearn._storage.errors import Unstorable, require

Parts = dict[str, Any]

_NUMPY_TYPES = [np.dtype(code).type for code in "?bhiqlBHIQLefdFDSUMmO"]
_TYPES: dict[str, type] = {
    # Each system has two of these as types apart, and must read the other two as well.
    **{f"numpy.{name}": getattr(np, name) for name in ("intc", "uintc", "longlong", "ulonglong")},
    **{cls.__name__: cls for cls in (bool, int, float, complex, str, object)},
    **{f"numpy.{cls.__name__}": cls for cls in _NUMPY_TYPES},
}
_UFUNCS = {ufunc.__name__: ufunc for ufunc in vars(np).values() if isinstance(ufunc, np.ufunc)}
_BIT_GENERATORS = ("MT19937", "PCG64", "PCG64DXSM", "Philox", "SFC64")
_DISTRIBUTIONS = (
    *("bernoulli", "beta", "binom", "expon", "gamma", "geom", "halfnorm", "lognorm", "loguniform"),
    *("norm", "poisson", "randint", "reciprocal", "triang", "truncnorm", "uniform"),
)
_SPARSE = [f"{layout}_{api}" for layout in ("csr", "csc", "coo") for api in ("matrix", "array")]


@dataclass(frozen=True)
class Kind:
    matches: Callable[[Any], object]
    take_apart: Callable[[Any], Parts]
    put_together: Callable[..., Any]
    # Whether two holders of one such value still hold one after loading.
    is_shared: bool = False


def _exactly(cls: type) -> Callable[[Any], bool]:
    return lambda value: type(value) is cls


def instance_of(module: str, *names: str) -> Callable[[Any], bool]:
    """A test that imports nothing: a value cannot be from a module that is not loaded."""
    return lambda value: (
        module in sys.modules
        and isinstance(value, tuple(getattr(sys.modules[module], name) for name in names))
    )


def _by_attributes(cls: type, *names: str) -> Kind:
    return Kind(
        _exactly(cls),
        lambda value: {name: getattr(value, name) for name in names},
        lambda **parts: cls(*(parts[name] for name in names)),
    )


def _by_name(table: dict[str, Any]) -> Kind:
    names = {id(value): name for name, value in table.items()}
    return Kind(
        lambda value: id(value) in names,
        lambda value: {"name": names[id(value)]},
        lambda name: table[name],
    )


def _by_own_parts(name: str, put_together: Callable[..., Any]) -> Kind:
    """For the class of ours with this stable name, which has a method ``parts``."""
    return Kind(
        lambda value: stored_name(type(value)) == name, lambda value: value.parts(), put_together
    )


def _scalar_parts(scalar: np.generic) -> Parts:
    dtype = name_of_dtype(np.asarray(scalar).dtype)
    return {"dtype": dtype, "hex": np.asarray(scalar, dtype).tobytes().hex()}


def _scalar(dtype: str, hex: str) -> Any:
    array = np.frombuffer(bytes.fromhex(hex), dtype_named(dtype)).reshape(())
    check_elements(array)
    return array[()]


def _dtype_parts(dtype: np.dtype[Any]) -> Parts:
    is_unsized = dtype.kind == "O" or (dtype.kind in "SU" and dtype.itemsize == 0)
    return {"name": dtype.kind if is_unsized else name_of_dtype(dtype)}


def _item_parts(array: Array) -> Parts:
    return {"shape": list(array.shape), "items": array.ravel().tolist()}


def _object_array(shape: Any, items: list[Any]) -> Array:
    is_full = type(items) is list and math.prod(checked_shape(shape)) == len(items)
    require(is_full, "an array does not have the items that its shape declares")
    return np.fromiter(items, object, len(items)).reshape(shape)


def _text_array(shape: Any, items: list[Any]) -> Array:
    array = _object_array(shape, items)
    require(all(type(item) is str for item in items), "an array of text holds something else")
    return array.astype("T")


def _bit_generator(state: Parts) -> Any:
    name, inner = state["bit_generator"], state["state"]
    require(name in _BIT_GENERATORS, "a random generator is of an unknown kind")
    # NumPy indexes by these positions unchecked, and some states give only zeros, for ever.
    is_sound = 0 <= inner.get("pos", 0) <= 624 and 0 <= state.get("buffer_pos", 0) <= 4
    if name == "MT19937":
        key = inner["key"]
        is_sound = is_sound and key.dtype == np.uint32 and key.shape == (624,) and key[1:].any()
    require(is_sound and inner.get("inc", 1) % 2, "a random generator's state is impossible")
    generator = getattr(np.random, name)()
    generator.state = state
    return generator


def _random_state(state: Parts) -> Any:
    source = np.random.RandomState(_bit_generator(state))
    source.set_state(state)  # For the spare normal deviate that it may hold.
    return source


def _sparse_parts(matrix: Any) -> Parts:
    name = type(matrix).__name__
    if name not in _SPARSE or matrix.ndim != 2:
        raise Unstorable(f"it is a {matrix.ndim}-D {name}. Use a 2-D matrix, after tocsr().")
    is_coo = matrix.format == "coo"
    major, minor = matrix.coords if is_coo else (matrix.indptr, matrix.indices)
    return {
        "name": name,
        "shape": [int(length) for length in matrix.shape],
        "data": matrix.data[: matrix.nnz],
        "major": major,
        "minor": minor[: matrix.nnz],
    }


def _are_below(indices: Array, limit: int) -> bool:
    return indices.size == 0 or bool(indices.min() >= 0 and indices.max() < limit)


def _sparse(name: str, shape: Any, data: Array, major: Array, minor: Array) -> Any:
    """SciPy's own checks let through indices that crash it, and its constructors copy."""
    from scipy import sparse

    fault = "a sparse matrix is malformed"
    require(name in _SPARSE and type(data) is type(major) is type(minor) is np.ndarray, fault)
    require(major.dtype == minor.dtype and minor.dtype in (np.int32, np.int64), fault)
    require(data.ndim == 1 and data.shape == minor.shape and data.dtype.kind in "biufc", fault)
    n_major, n_minor = checked_shape(shape)[:: -1 if name.startswith("csc") else 1]
    require(_are_below(minor, n_minor) and max(shape) <= np.iinfo(minor.dtype).max, fault)
    if name.startswith("coo"):
        require(major.shape == data.shape and _are_below(major, n_major), fault)
        parts = {"coords": (major, minor), "has_canonical_format": False}
    else:
        require(major.shape == (n_major + 1,) and (major[:-1] <= major[1:]).all(), fault)
        require(major[0] == 0 and major[-1] == len(data), fault)
        parts = {"indptr": major, "indices": minor}
    matrix = getattr(sparse, name)(tuple(shape), dtype=data.dtype)
    for attribute, part in {"data": data, **parts}.items():
        setattr(matrix, attribute, part)
    return matrix


def _distribution_parts(frozen: Any) -> Parts:
    from scipy import stats

    name = frozen.dist.name
    if name not in _DISTRIBUTIONS or type(getattr(stats, name)) is not type(frozen.dist):
        raise Unstorable(
            f"it is the distribution {name!r}, and files hold only {', '.join(_DISTRIBUTIONS)}. "
            "Use one of those, or a list of values."
        )
    return {"name": name, "args": list(frozen.args), "kwds": frozen.kwds}


def _distribution(name: str, args: list[Any], kwds: Parts) -> Any:
    from scipy import stats

    require(name in _DISTRIBUTIONS and type(args) is list, "a distribution is of an unknown kind")
    are_numbers = all(isinstance(value, Real) for value in (*args, *kwds.values()))
    require(are_numbers, "a distribution's arguments are not single numbers")
    return getattr(stats, name)(*args, **kwds)


def _scorer(score_func: Any, kwargs: Parts, requests: Parts, **options: Any) -> Any:
    from brisklearn.metrics import make_scorer

    require(type(options["response_method"]) is list, "a scorer is malformed")
    scorer: Any = make_scorer(score_func, **options, **kwargs)
    return scorer.set_score_request(**requests) if requests else scorer


def _scorers(by_name: Parts) -> Any:
    from brisklearn.metrics import check_scoring

    return check_scoring(scoring={**by_name})


def _is_array_of(kind: str) -> Callable[[Any], bool]:
    return lambda value: type(value) is np.ndarray and value.dtype.kind == kind


KINDS = {
    "scalar": Kind(lambda value: isinstance(value, np.generic), _scalar_parts, _scalar),
    "object_array": Kind(_is_array_of("O"), _item_parts, _object_array, is_shared=True),
    "text_array": Kind(_is_array_of("T"), _item_parts, _text_array, is_shared=True),
    "bytes": Kind(
        _exactly(bytes), lambda value: {"hex": value.hex()}, lambda hex: bytes.fromhex(hex)
    ),
    "complex": _by_attributes(complex, "real", "imag"),
    "range": _by_attributes(range, "start", "stop", "step"),
    "slice": _by_attributes(slice, "start", "stop", "step"),
    "timedelta": _by_attributes(dt.timedelta, "days", "seconds", "microseconds"),
    "date": Kind(_exactly(dt.date), times.parts_of, lambda iso: dt.date.fromisoformat(iso)),
    "time": Kind(_exactly(dt.time), times.parts_of, times.time_from),
    "datetime": Kind(instance_of("datetime", "datetime"), times.parts_of, times.datetime_from),
    "time_zone": Kind(instance_of("datetime", "tzinfo"), times.zone_parts, times.zone_from),
    "pandas_na": Kind(
        lambda value: value is getattr(sys.modules.get("pandas"), "NA", None),
        lambda value: {},
        lambda: importlib.import_module("pandas").NA,
    ),
    "bunch": Kind(
        _exactly(Bunch), lambda bunch: {"items": dict(bunch)}, lambda items: Bunch(**items)
    ),
    "dtype": Kind(
        lambda value: isinstance(value, np.dtype),
        _dtype_parts,
        lambda name: np.dtype(name) if name in ("O", "S", "U") else dtype_named(name),
    ),
    "type": _by_name(_TYPES),
    "ufunc": _by_name(_UFUNCS),
    "function": Kind(
        lambda value: inspect.isfunction(value) and classes.is_allowed(value),
        lambda function: {"name": stored_name(function)},
        lambda name: classes.look_up(name, is_class=False),
    ),
    "scorer": _by_own_parts("brisklearn.metrics._Scorer", _scorer),
    "scorers": _by_own_parts("brisklearn.metrics._Scorers", _scorers),
    "random_state": Kind(
        instance_of("numpy.random", "RandomState"),
        lambda source: {"state": source.get_state(legacy=False)},
        _random_state,
        is_shared=True,
    ),
    "generator": Kind(
        instance_of("numpy.random", "Generator"),
        lambda generator: {"state": generator.bit_generator.state},
        lambda state: np.random.Generator(_bit_generator(state)),
        is_shared=True,
    ),
    "sparse": Kind(
        instance_of("scipy.sparse", "spmatrix", "sparray"), _sparse_parts, _sparse, is_shared=True
    ),
    "distribution": Kind(
        instance_of("scipy.stats.distributions", "rv_frozen"), _distribution_parts, _distribution
    ),
}
