import numpy as np
import pandas as pd
import pytest

from featlift.io.formats.source import FileOptions
from featlift.io.tables.request import Request
from featlift.io.training_data import read_training_data


@pytest.fixture
def clean():
    rng = np.random.default_rng(0)
    count = 40
    frame = pd.DataFrame(
        {
            "age": rng.integers(20, 80, count).astype(float),
            "income": (500 + 5000 * rng.random(count)).round(2),
            "city": rng.choice(["Zürich", "São Paulo", "New York"], count),
            "visit": pd.Timestamp("2023-01-01") + pd.to_timedelta(rng.integers(0, 400, count), "D"),
            "smoker": rng.random(count) < 0.5,
            "y": rng.choice(["healthy", "ill"], count),
        }
    )
    frame.loc[[3, 9], "income"] = np.nan
    frame.loc[5, "city"] = None
    return frame


@pytest.fixture
def read(tmp_path):
    """Write content under a name and read it for training, with `y` as the target."""

    def read(content, name="data.csv", budget=2**28, target="y", **settings):
        path = tmp_path / name
        if content is not None:
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        options = {key: settings.pop(key) for key in list(settings) if hasattr(FileOptions, key)}
        return read_training_data(path, Request(target, options=FileOptions(**options), **settings), budget)

    return read
