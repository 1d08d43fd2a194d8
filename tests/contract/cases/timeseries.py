from brisklearn.datasets import load_sunspots
from brisklearn.timeseries import AutoRegressor
from contract.case import Case


def ranges(model, series):
    ahead = model.forecast(5, level=[0.5, 0.9])
    return ahead.prediction, ahead.lower, ahead.upper


CASES = [
    Case(AutoRegressor(transformation="sqrt"), data=lambda: (load_sunspots().target,), use=ranges)
]
