import gc
import io
import signal
import sys
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import featlift
from featlift.cli import main


@pytest.fixture
def run(capfd, monkeypatch, tmp_path):
    """Run a command in this process, in an empty folder, and require its exit status."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    monkeypatch.setattr(gc, "freeze", gc.enable)

    def run(*arguments, status=0):
        monkeypatch.setattr(sys, "argv", ["featlift", *map(str, arguments)])
        with pytest.raises(SystemExit) as end:
            main()
        out, err = capfd.readouterr()
        assert end.value.code == status, err
        return SimpleNamespace(
            out=out, err=err, frame=lambda: pd.read_csv(io.StringIO(out), dtype={"id": str})
        )

    return run


@pytest.fixture(scope="session")
def visits():
    """Patients are ill if their glucose is high or they live in the north."""
    rng = np.random.default_rng(0)
    count = 150
    frame = pd.DataFrame(
        {
            "id": [f"{row:04}" for row in range(count)],
            "glucose": rng.normal(110, 20, count).round(1),
            "noise": rng.normal(size=count).round(2),
            "region": rng.choice(["north", "south", "east"], count),
            "seen": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 300, count), "D"),
        }
    )
    frame.loc[::17, "noise"] = np.nan
    return frame.assign(state=np.where((frame.glucose > 120) | (frame.region == "north"), "ill", "well"))


@pytest.fixture(scope="session")
def saved(visits, tmp_path_factory):
    """The visits as a file, and a model of them that was fitted in Python."""
    folder = tmp_path_factory.mktemp("saved")
    estimator = featlift.SupportFeatureClassifier().fit(visits.drop(columns=["id", "state"]), visits.state)
    featlift.save(estimator, folder / "visits.featlift")
    visits.to_csv(folder / "visits.csv", index=False)
    return SimpleNamespace(estimator=estimator, model=folder / "visits.featlift", data=folder / "visits.csv")
