import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.cbook import is_math_text
from matplotlib.dates import date2num

from brisklearn import plot
from brisklearn.datasets import load_sunspots
from brisklearn.timeseries import AutoRegressor
from facilities import pl

YEARS, SUNSPOTS = load_sunspots(return_X_y=True)
MODEL = AutoRegressor().fit(SUNSPOTS)
DAYS = pd.date_range("2020-01-01", periods=309 + 5)


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def test_each_level_has_a_band_and_the_narrow_ones_lie_on_top():
    ahead = MODEL.forecast(5, level=[0.9, 0.5])
    ax = plot.forecast(SUNSPOTS, ahead, times=YEARS)
    expected = [range(2008, 2014), [SUNSPOTS[-1], *ahead.prediction]]
    np.testing.assert_allclose(ax.lines[1].get_data(), expected)
    narrow, wide = ax.collections
    assert (narrow.get_label(), wide.get_label()) == ("50% interval", "90% interval")
    assert narrow.get_zorder() > wide.get_zorder()
    heights = set(wide.get_paths()[0].vertices[:, 1])
    assert heights == {SUNSPOTS[-1], *ahead.lower[0], *ahead.upper[0]}


@pytest.mark.parametrize(
    ("series", "times"),
    [
        (pd.Series(SUNSPOTS, DAYS[:309]), None),
        (pd.Series(SUNSPOTS, DAYS[:309].to_period()), None),
        (pd.Series(SUNSPOTS, DAYS[:309].tz_localize("UTC")), None),
        (pl.Series(SUNSPOTS), pl.Series(DAYS[:309].date.tolist())),
        (pd.Series(SUNSPOTS, DAYS[:309].astype(str)), None),
        (SUNSPOTS, DAYS),
    ],
)
def test_dates_are_continued(series, times):
    ax = plot.forecast(series, MODEL.forecast(5), times=times)
    np.testing.assert_allclose(ax.lines[1].get_xdata(), date2num(DAYS[308:]))
    ax.figure.canvas.draw()


def test_names_stay_text_and_mistakes_leave_no_figure():
    with pytest.raises(ValueError, match="309 values"):
        plot.forecast(SUNSPOTS, MODEL.forecast(5), times=YEARS[1:])
    with pytest.raises(TypeError, match="forecast returns"):
        plot.forecast(SUNSPOTS, MODEL)
    assert not plt.get_fignums()
    label = plot.forecast(pd.Series(SUNSPOTS, name="$ to $"), MODEL.forecast()).get_ylabel()
    assert "to" in label
    assert not is_math_text(label)


@pytest.mark.parametrize("count", [30, 33])
def test_text_times_are_dates_or_labels(count):
    series = np.random.default_rng(0).normal(size=30)
    ahead, days = AutoRegressor().fit(series).forecast(3), pd.date_range("2020", periods=count)
    expected = plot.forecast(series, ahead, times=days).lines[1].get_xdata()
    as_text = plot.forecast(series, ahead, times=days.strftime("%Y-%m-%d"))
    np.testing.assert_array_equal(as_text.lines[1].get_xdata(), expected)
    ax = plot.forecast(series, ahead, times=[f"week {number}" for number in range(count)])
    assert len(ax.get_xticks()) > 5
    assert [tick.get_text() for tick in ax.get_xticklabels()] == [
        f"week {x}" for x in ax.get_xticks()
    ]


def test_zoned_times_are_labelled_in_their_zone():
    series = np.random.default_rng(0).normal(size=8)
    hours = pd.date_range("2020-01-01 09:00", periods=8, freq="h", tz="Asia/Tokyo")
    ax = plot.forecast(series, AutoRegressor().fit(series).forecast(1), times=hours)
    labels = dict(zip(ax.get_xticks(), ax.get_xticklabels(), strict=True))
    assert labels[ax.lines[0].get_xdata()[0]].get_text() == "09:00"
