"""A forecast of counts, with intervals

How many bicycles will be hired each day of the next three months, given the weather?
"""

# %%
# ## The data
#
# The days are **simulated**. Hires grow by a quarter each year, are higher at weekends, peak at 24 °C and
# fall with rain. We train on three years, and keep the next 90 days aside.
import numpy as np
import pandas as pd
from matplotlib import pyplot

import featlift

rng = np.random.default_rng(0)
dates = pd.date_range("2022-04-01", periods=1186)
seasons = -np.cos(2 * np.pi * (dates.day_of_year.to_numpy() - 15) / 365)
days = pd.DataFrame(
    {
        "date": dates,
        "temperature": (14 + 11 * seasons + rng.normal(0, 4, len(dates))).round(1),
        "rain": (rng.exponential(5, len(dates)) * (rng.random(len(dates)) < 0.35)).round(1),
    }
)
growth = 1.25 ** (np.arange(len(days)) / 365)
weather = np.exp(-(((days.temperature - 24) / 22) ** 2) - 0.2 * np.sqrt(days.rain))
expected = 200 * growth * weather * np.where(dates.day_of_week >= 5, 1.3, 1)
hires = rng.poisson(expected * rng.lognormal(0, 0.08, len(days)))
past, future = slice(None, -90), slice(-90, None)

# %%
# ## The model
#
# `loss="poisson"` is for counts: effects multiply, and no prediction is negative. `time_column` says that the
# model is for later days, so it may carry the trend on. `interactions=0` makes it one curve for each column.
model = featlift.SupportFeatureRegressor(loss="poisson", time_column="date", interactions=0)
model.fit(days[past], hires[past])
print(model.summary())
model.plot_effects(["date", "weekday of date", "temperature", "rain"])
pyplot.show()

# %%
# The curves show what was planted. They are on a log scale, so 0.1 is about 10% more hires. The curve of the
# date goes on past the training days, and that part is the forecast of the trend.
#
# ## The next 90 days
forecast = model.predict(days[future])
low, high = model.predict_interval(days[future], level=0.9).T
covered = np.mean((low <= hires[future]) & (hires[future] <= high))
print(f"The 90% intervals hold {covered:.0%} of the days.")

timeless = featlift.SupportFeatureRegressor(loss="poisson").fit(days[past], hires[past])
errors = {
    "with time_column": abs(forecast - hires[future]).mean(),
    "without": abs(timeless.predict(days[future]) - hires[future]).mean(),
    "the same weekday a year before": abs(hires[-454:-364] - hires[future]).mean(),
}
for name, error in errors.items():
    print(f"Mean error, {name}: {error:.0f} hires")

figure, ax = pyplot.subplots(figsize=(8, 3.2), layout="constrained")
ax.fill_between(dates[future], low, high, alpha=0.25, linewidth=0, label="90% interval")
ax.plot(dates[future], forecast, linewidth=1, label="forecast")
ax.plot(dates[-150:], hires[-150:], ".", color="black", markersize=4, label="hires")
ax.set_ylabel("hires a day")
ax.legend()
pyplot.show()

# %%
# ## What to conclude
#
# - Name the `time_column` of a model that will be used on later rows. Without it the trend stops where the
#   training days do, and the forecast falls short.
# - The intervals hold most days. They are sized on the last quarter of the training days, so they can hold
#   less than 90% of a busier stretch. Check them as the days come in.
# - The forecast was given the true weather. With a weather forecast in its place, expect larger errors. And
#   no interval allows for a change that has no precedent, such as a new fare.
