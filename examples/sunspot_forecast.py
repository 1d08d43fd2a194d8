"""The coming sunspot cycles as a fan chart, and how such intervals fared in the past."""

from brisklearn import plot
from brisklearn.datasets import load_sunspots
from brisklearn.timeseries import AutoRegressor, backtest

years, sunspots = load_sunspots(return_X_y=True)

# Square roots even out the errors of high and low years, and keep the bounds from going negative.
model = AutoRegressor(transformation="sqrt").fit(sunspots)
ahead = model.forecast(25, level=[0.5, 0.8, 0.95])

ax = plot.forecast(sunspots[-80:], ahead, times=years[-80:])
ax.set(xlabel="Year", ylabel="Sunspot number", title=f"Autoregression on {model.order_} years")
ax.legend(loc="upper center", ncols=5, frameon=False)
ax.set_ylim(0, 230)
ax.figure.savefig("sunspot_forecast.png", dpi=120)

past = backtest(model, sunspots, test_size=150, level=0.9)
print("One year ahead, over the last 150 years:")
print(f"  90% intervals held {past.coverage:.1%} of values, at a width of {past.mean_width:.1f}")
print(f"  mean error {past.mean_absolute_error:.1f}; repeating last year: {past.naive_error:.1f}")
