import numpy as np
import pandas as pd
import pytest

from featlift.tables.rounding import roundest, roundest_dates
from featlift.tables.rules.grid import Grid
from featlift.tables.rules.lines import Choice
from featlift.tables.rules.scan import Hurdles, scan, scan_lanes
from featlift.tables.schema.columns import Column


@pytest.mark.parametrize("outputs", [1, 9])
def test_the_scan_finds_what_trying_every_condition_does(outputs):
    rng = np.random.default_rng(outputs)
    inputs = np.column_stack([rng.integers(0, 7, 300), rng.integers(0, 3, 300)]).astype(float)
    grid = Grid(inputs, {0: Column("size"), 1: Column("kind", "category", ("a", "b", "c"))}, np.zeros(2))
    parent = (rng.random(300) * (rng.random(300) < 0.7)).astype(np.float32)
    residuals = rng.normal(size=(300, outputs)) + np.clip(inputs[:, :1], 2, 5) + 2 * (inputs[:, 1:] == 1)
    curvatures = rng.uniform(0.5, 1, (300, 1))

    def gain(choice):
        feature, weights = parent * grid.degrees(choice), curvatures[:, 0]
        feature = feature - parent * (weights @ (feature * parent)) / (weights @ parent**2)
        return ((feature @ residuals) ** 2).sum() / (weights @ feature**2 + 0.5) / 2

    lanes, hurdles = scan_lanes(residuals, curvatures, np.ones(300)), Hurdles(*np.float32([0.5, 0, 1]))
    gains, picks = scan(parent[None], lanes, grid.bins, np.arange(2), hurdles)
    for line, options in enumerate([range(len(grid.lines[0].shapes)), range(1, 16)]):
        best = max(gain(Choice(line, pick)) for pick in options)
        np.testing.assert_allclose([gains[0, line], gain(Choice(line, int(picks[0, line])))], best, rtol=1e-3)


def test_the_roundest_value_of_a_range():
    low, high, wanted = np.transpose(
        [
            (3, 4, 3),
            (-0.3, 2, 0),
            (126.4, 128.9, 128),
            (0.29, 0.31, 0.3),
            (930, 1240, 1000),
            (12, 17, 15),
            (7, 7, 7),
        ]
    )
    assert roundest(low, high).tolist() == wanted.tolist()


def test_the_roundest_date_of_a_range():
    def days(*dates):
        return (pd.to_datetime(dates, format="ISO8601").to_numpy() - np.datetime64(0, "D")) / np.timedelta64(
            1, "D"
        )

    found = roundest_dates(
        days("2020-11-05", "2020-03-20", "2020-03-20 10:10"),
        days("2021-01-09", "2020-04-11", "2020-03-20 11:20"),
    )
    assert found.tolist() == days("2021-01-01", "2020-04-01", "2020-03-20 11:00").tolist()
