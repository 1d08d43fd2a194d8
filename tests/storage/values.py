"""One value of each kind that a model file holds, and a strict comparison."""

import datetime
import functools
import zoneinfo

import numpy as np
import pandas as pd
from scipy import sparse, stats

from brisklearn import metrics, model_selection
from brisklearn._base.left_out import LeftOut
from brisklearn._runtime.bunch import Bunch

GRID = np.arange(12.0).reshape(3, 4)
LONDON = zoneinfo.ZoneInfo("Europe/London")


def used(source):
    source.standard_normal(3)
    if isinstance(source, np.random.RandomState):
        # The last bit of its spare deviate would depend on the platform.
        source.set_state(source.get_state(legacy=False) | {"gauss": -1.0729686221561705})
    return source


VALUES = {
    "plain": [None, True, -(2**80), 0.1, -0.0, 5e-324, '["{\\', "naïve \ud800", b"\0\xff", 1 - 2j],
    "not_finite": [np.nan, np.inf, -np.inf, np.float32("nan"), complex(np.inf, 1)],
    "collections": [(), (1, [2, (3,)]), {"b", 1, (2, 3)}, frozenset([None]), Bunch(a=1)],
    "keys": {1: "a", "1": "b", (2, None): "c", 2.5: "d", np.int8(3): "e", "dict": {"array": 0}},
    "ranges": [range(1, 10**20, 3), slice(None), slice("a", "c"), slice(np.int64(1), 9, 2)],
    "scalars": [np.float16(0.1), np.float64(0.1), np.uint64(2**64 - 1), np.True_, np.str_("")],
    "dtypes": [np.dtype(name) for name in ("f4", "?", "O", "U", "U3", "M8[ns]", "c16")],
    "types": [float, int, bool, str, object, np.float32, np.int64, np.bool_, np.str_],
    "numbers": [GRID.astype(code) for code in "?bBhHiIqQefdFD"],
    "layouts": [GRID, GRID.T, GRID[::-1, ::2], GRID[:0], np.array(7), np.broadcast_to(1, (2, 3))],
    "text": [np.array(["a", "żółć"]), np.array([b"ab"]), np.array(["a", ""], dtype="T")],
    "objects": np.array([["yes", None], [np.nan, np.str_("no")]], dtype=object),
    "ragged": np.array([np.arange(2), (1, 2, 3)], dtype=object),
    "numpy_dates": [
        np.array(["2024-02-29", "NaT"], "M8[D]"),
        np.array([5], "m8[25ns]"),
        np.datetime64("2024-02-29T12:00"),
        np.datetime64("NaT"),
    ],
    "dates": [
        datetime.date(2024, 2, 29),
        datetime.datetime(2024, 2, 29, 1, 2, 3, 4, datetime.UTC),
        datetime.time(23, 59),
        datetime.timedelta(-1, 2, 3),
    ],
    "zoned": [
        datetime.datetime(2024, 10, 27, 1, 30, tzinfo=LONDON),
        datetime.datetime(2024, 10, 27, 1, 30, tzinfo=LONDON, fold=1),  # The clocks went back.
        datetime.datetime(2024, 3, 31, 1, 30, tzinfo=LONDON),  # No clock showed this.
        datetime.time(9, tzinfo=LONDON),
        datetime.time(9, tzinfo=datetime.timezone(datetime.timedelta(hours=5.5), "IST")),
        datetime.timezone(datetime.timedelta(hours=-3)),
        LONDON,
    ],
    "pandas_na": pd.NA,
    "sparse": [
        getattr(sparse, f"{layout}_{api}")(GRID % 3)
        for layout in ("csr", "csc", "coo")
        for api in ("matrix", "array")
    ],
    "unsorted_sparse": sparse.csr_array(([1, 2, 3], [2, 0, 2], [0, 3, 3]), shape=(2, 3)),
    "random_state": used(np.random.RandomState(1)),
    "generators": [
        used(np.random.Generator(getattr(np.random, name)(2)))
        for name in ("MT19937", "PCG64", "PCG64DXSM", "Philox", "SFC64")
    ],
    "distributions": [stats.loguniform(1e-3, 10), stats.randint(1, 9), stats.norm(scale=2.0)],
    "functions": [np.log1p, np.abs, metrics.f1_score],
    "scorers": [
        metrics.get_scorer("neg_log_loss"),
        metrics.make_scorer(metrics.fbeta_score, beta=2).set_score_request(sample_weight=True),
        metrics.check_scoring(scoring=["accuracy", "roc_auc"]),
    ],
    "left_out": LeftOut("profit"),
    "splitters": [
        model_selection.StratifiedKFold(3, shuffle=True, random_state=np.random.RandomState(0)),
        model_selection.LeaveOneOut(),
        model_selection.ParameterGrid({"a": [1, 2]}),
    ],
}


@functools.singledispatch
def contents(value):
    """What must come back of a value, as nested lists that end in text."""
    if hasattr(value, "rvs"):
        return repr(value.rvs(3, random_state=0))
    if isinstance(value, (type, np.ufunc)) or not hasattr(value, "__dict__"):
        return repr(value)
    return getattr(value, "__name__", None) or described(sorted(vars(value).items()))


def described(value):
    return [f"{type(value).__module__}.{type(value).__name__}", contents(value)]


@contents.register(list | tuple)
def _(items):
    return [described(item) for item in items]


@contents.register(set | frozenset)
def _(items):
    return sorted(map(repr, items))


@contents.register(dict)
def _(mapping):
    return contents(list(mapping.items()))


@contents.register(np.ndarray)
def _(array):
    elements = contents(list(array.flat)) if array.dtype.kind in "OT" else array.tobytes()
    return [str(array.dtype), array.shape, array.flags.fnc, elements]


@contents.register(sparse.spmatrix | sparse.sparray)
def _(matrix):
    canonical = matrix.copy()
    canonical.sum_duplicates()
    return [matrix.has_canonical_format or matrix.format == "coo", contents(canonical.toarray())]


@contents.register(np.random.RandomState)
def _(source):
    return contents(source.get_state(legacy=False))


@contents.register(np.random.Generator)
def _(generator):
    return contents(generator.bit_generator.state)
