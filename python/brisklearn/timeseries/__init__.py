"""Forecasting a series from its own past."""

from brisklearn._runtime.stored import publish
from brisklearn.timeseries._autoregression import AutoRegressor, Forecast
from brisklearn.timeseries._backtest import Backtest, backtest
from brisklearn.timeseries._lags import lag_matrix

__all__ = ["AutoRegressor", "Backtest", "Forecast", "backtest", "lag_matrix"]

publish(__name__)
