"""A direction that is only the inputs' rounding has no variance; nothing overflows on the way."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from brisklearn import dask
from brisklearn.decomposition import PCA
from brisklearn.preprocessing import MinMaxScaler, StandardScaler

rng = np.random.default_rng(0)
CELSIUS = rng.normal(37, 0.4, 300)
HEAT = np.c_[CELSIUS, CELSIUS + 273.15]
SHARES = rng.dirichlet(np.ones(4), 300).astype(np.float32)
LAST_BITS = 1e20 + np.spacing(1e20) * rng.integers(-3, 4, 300)
SECONDS = 1.7e9 + np.linspace(0, 3600, 300)[:, None]
# Each table, and the number of directions in which it truly varies.
TABLES = {
    "Kelvin": (HEAT, 1),
    "Kelvin in float32": (HEAT.astype(np.float32), 1),
    "scaled Kelvin": (StandardScaler().fit_transform(HEAT), 1),
    "scaled Kelvin in float32": (StandardScaler().fit_transform(HEAT.astype(np.float32)), 1),
    "Kelvin in float32 from 0 to 1": (MinMaxScaler().fit_transform(HEAT.astype(np.float32)), 1),
    "scaled seconds and days": (StandardScaler().fit_transform(SECONDS / [1, 86400]), 1),
    "shares": (SHARES, 3),
    "widened shares": (SHARES.astype(float), 3),
    "last bits": (np.c_[LAST_BITS, CELSIUS], 1),
    "wide": ((rng.normal(size=(20, 2)) @ rng.normal(size=(2, 500)) + 50).astype(np.float32), 2),
    "timestamps": (1.7e9 + rng.normal(0, 1e-3, (300, 2)), 2),
    "small difference": (np.c_[CELSIUS, CELSIUS + rng.normal(0, 1e-9, 300)], 2),
}


@pytest.mark.parametrize("on_dask", [False, True])
@pytest.mark.parametrize("solver", ["auto", "full"])
@pytest.mark.parametrize("table", TABLES)
def test_whitening_scales_only_true_directions(table, solver, on_dask):
    X, rank = TABLES[table]
    given = pytest.importorskip("dask.array").from_array(X, chunks=170) if on_dask else X
    scores = dask.PCA(whiten=True, svd_solver=solver).fit(given).transform(X)
    assert_allclose(scores[:, :rank].std(axis=0, ddof=1), 1, rtol=1e-2)
    assert not scores[:, rank:].any()


def test_last_bits_take_no_true_components_place():
    model = PCA(1).fit(TABLES["last bits"][0])
    assert_allclose(model.explained_variance_, CELSIUS.var(ddof=1))
    assert model.noise_variance_ == 0


def test_the_randomized_solver_resolves_columns_beside_a_huge_one():
    X = np.random.default_rng(1).normal(size=(1200, 400)) * np.r_[1e12, 30, 20, np.ones(397)]
    found = PCA(3, svd_solver="randomized", random_state=0).fit(X).explained_variance_
    assert_allclose(found, X[:, :3].var(axis=0), rtol=0.02)


@pytest.mark.parametrize("unit", [3e38, 1e-39])
def test_the_ends_of_float32(unit):
    X = np.array([[-1, -1], [1, 0.9], [0.9, 1], [1, 1]])
    extreme = (unit * X).astype(np.float32)
    model = PCA(whiten=True).fit(extreme)
    assert_allclose(model.transform(extreme), PCA(whiten=True).fit_transform(X), atol=1e-3)
    assert_allclose(model.inverse_transform(model.transform(extreme)), extreme, rtol=1e-4)


def test_a_position_beyond_the_type_is_refused():
    with pytest.raises(ValueError, match="Row 1 of X maps to values beyond the range of float64"):
        PCA(1).fit(HEAT).transform([[0, 0], [1.7e308, 1.7e308]])


def test_a_component_without_variance_shows_a_real_departure_but_no_rounding():
    metres = np.random.default_rng(0).normal(1.7, 0.1, 100)
    X = np.column_stack([metres, metres / 0.3048])
    model = PCA().fit(X)
    assert not model.transform(X)[:, 1].any()
    X[:, 1] += 1e-8
    np.testing.assert_allclose(model.inverse_transform(model.transform(X)), X, rtol=1e-12)
