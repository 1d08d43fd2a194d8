"""The scalers and the imputer against scikit-learn's."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.impute import SimpleImputer
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, RobustScaler, StandardScaler
from threadpoolctl import threadpool_limits

from accelerate.comparing import falling_back, natively
from accelerate.outcomes import assert_same, same_outcome
from facilities import pl
from sparse_forms import sparse_forms

RANDOM = np.random.default_rng(0)
WHOLE = RANDOM.normal(size=(301, 5)) * [1, 1e-3, 1e6, 0, 3] + [0, 1e3, 0, 0.1, -5]
GAPPED = np.where(RANDOM.random(WHOLE.shape) < 0.1, np.nan, WHOLE)
FRAME = pd.DataFrame(GAPPED, columns=list("abcde")).assign(count=range(301), flag=WHOLE[:, 0] > 0)
TABLES = {
    "rows": GAPPED,
    "columns": np.asfortranarray(WHOLE),
    "strided": WHOLE[::2, ::-2],
    "wide": RANDOM.random((4, 131)),
    "one column": WHOLE[:, :1],
    "float32": GAPPED.astype(np.float32),
    "integers": RANDOM.integers(9, size=(20, 3)),
    "list": WHOLE[:5].tolist(),
    "pandas": FRAME,
    "polars": pl.from_pandas(FRAME.drop(columns="flag")),
}
TRANSFORMERS = [
    StandardScaler(),
    StandardScaler(with_mean=False),
    StandardScaler(with_std=False),
    MinMaxScaler((-1, 3), clip=True),
    MaxAbsScaler(clip=True),
    RobustScaler(quantile_range=(10, 77.7), unit_variance=True),
    SimpleImputer(),
    SimpleImputer(strategy="median", add_indicator=True),
]


def use(transformer, train, *others):
    fitted = clone(transformer)
    results = [fitted.fit_transform(train), *map(fitted.transform, others)]
    return fitted, results, [result.flags.c_contiguous for result in results]


@pytest.mark.parametrize("transformer", TRANSFORMERS, ids=repr)
def test_numbers(transformer):
    for name, X in TABLES.items():
        ran = same_outcome(partial(use, transformer, X, X[:1]), 1e-6 * (name == "float32"))
        assert f"{type(transformer).__name__}.fit" in ran, name
        assert f"{type(transformer).__name__}.transform" in ran or name == "float32", name


@pytest.mark.parametrize("transformer", TRANSFORMERS[2:], ids=repr)
def test_odd_tables(transformer):
    for train, test in [
        (WHOLE, 9 * WHOLE),
        (WHOLE, WHOLE.astype(np.float32)),
        (WHOLE.astype(np.float32), WHOLE),
        (WHOLE, WHOLE[:, :2]),
        (WHOLE.astype(">f4"), FRAME.iloc[:, :5].astype(">f8")),
        (WHOLE, WHOLE + np.inf),
        (FRAME, FRAME.to_numpy(float)),
        (FRAME, FRAME.iloc[:, ::-1]),
        ([[1, np.nan], [2, np.nan]], [[1, 2]]),
        ([[1.0], [-np.inf]], None),
        ([["a"]], None),
        ([1, 2], None),
    ]:
        same_outcome(partial(use, transformer, train, test), 1e-6)


@pytest.mark.parametrize("kind", [StandardScaler, MinMaxScaler, MaxAbsScaler])
def test_fitting_in_parts(kind):
    assert same_outcome(lambda: kind().partial_fit(GAPPED[:99]).partial_fit(GAPPED[99:]))


@pytest.mark.parametrize("strategy", ["most_frequent", "constant"])
def test_imputing_text(strategy):
    words = RANDOM.choice(np.array(["b", "a", np.nan, "c"], object), 300)
    tied = pd.Series(["z", "y", np.nan] * 100, dtype=object)
    X = pd.DataFrame({"str": pd.array(words, "str"), "kind": pd.Categorical(words), "tied": tied})
    imputer = SimpleImputer(strategy=strategy, add_indicator=True)
    assert len(same_outcome(partial(use, imputer, X, X[:2]))) == 2
    assert len(same_outcome(partial(use, imputer, GAPPED))) == 2
    for odd in X.assign(tied=tied.replace("z", None)), X.assign(tied=1), X[2:3], FRAME:
        same_outcome(partial(use, imputer, odd))


def test_the_input_is_changed_only_on_request():
    X = GAPPED.copy()
    with natively("StandardScaler.transform", "SimpleImputer.transform"):
        SimpleImputer().fit_transform(X), StandardScaler().fit_transform(X)
    assert_same(X, GAPPED)
    with falling_back("StandardScaler.transform", "copy=False"):
        assert StandardScaler(copy=False).fit_transform(X) is X


def test_a_strategy_cannot_write_into_the_input():
    X = np.asfortranarray(WHOLE)
    same_outcome(
        lambda: SimpleImputer(strategy=lambda column: column.sort() or 0).fit(X).statistics_
    )
    assert_same(X, WHOLE)


def test_changed_statistics_are_seen():
    with natively("StandardScaler.transform"):
        scaler = StandardScaler().fit(WHOLE)
        scaler.transform(WHOLE)
        scaler.mean_[:], scaler.scale_ = 0, np.full(5, 2.0)
        assert_same(scaler.transform(WHOLE), WHOLE / 2)


@pytest.mark.parametrize("order", "CF")
def test_threads_change_nothing(order):
    X = np.asarray(RANDOM.random((2000, 300)), order=order)
    for threads in 1, 2:
        with threadpool_limits(threads):
            assert same_outcome(partial(use, StandardScaler(), X))


HOLED = np.where(RANDOM.random(WHOLE.shape) < [0.2, 0.5, 0.9, 1, 0], 0, WHOLE.round(1))


def use_sparse(transformer, X):
    fitted = clone(transformer).fit(X)
    results = [fitted.transform(X), fitted.transform(X.tocsr()[:1])]
    return fitted, [(type(result).__name__, result.toarray()) for result in results]


@pytest.mark.parametrize("transformer", [*TRANSFORMERS[:2], *TRANSFORMERS[3:5]], ids=repr)
def test_scaling_sparse_input(transformer):
    odd = [HOLED.astype(np.float32), HOLED.astype(int), HOLED + GAPPED * 0, HOLED + np.inf]
    for X in *sparse_forms(HOLED).values(), *map(sparse.csr_matrix, odd):
        same_outcome(lambda X=X: use_sparse(transformer, X.copy()))


def test_sparse_input_runs_natively_only_where_we_gain():
    X = sparse.csr_array(HOLED)
    with natively("MaxAbsScaler.fit", "MaxAbsScaler.transform", force=False):
        MaxAbsScaler().fit_transform(X)
    with falling_back("StandardScaler.fit", "sparse input"):
        StandardScaler(with_mean=False).fit(X)


@pytest.mark.parametrize("strategy", ["mean", "median", "most_frequent", "constant"])
@pytest.mark.parametrize("keep", [False, True])
def test_imputing_sparse_input_and_empty_columns(strategy, keep):
    gapped = np.c_[HOLED + GAPPED * 0, np.full(301, np.nan), np.zeros(301)]
    imputer = SimpleImputer(strategy=strategy, keep_empty_features=keep, add_indicator=keep)
    same_outcome(partial(use, imputer, gapped))
    if strategy == "median" and not keep:
        gapped[0, -2] = 1  # Theirs raises IndexError for a sparse column of NaN alone.
    for name, X in sparse_forms(gapped).items():
        if strategy == "median" and name.startswith("untidy"):
            continue  # Theirs raises IndexError for these too, as it miscounts the zeros.
        ran = same_outcome(lambda X=X: use_sparse(imputer, X.copy()), 1e-12)
        assert ("SimpleImputer.fit" in ran) == (name[:6] not in ("untidy", "COO")), name
    for X in gapped.astype(np.float32), HOLED.astype(int), HOLED + np.inf:
        same_outcome(partial(use_sparse, imputer, sparse.csr_array(X)), 1e-5)
