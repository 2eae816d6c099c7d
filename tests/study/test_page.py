import base64
import re
import subprocess
import sys
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

from featlift import InputError, study_evoked


def test_the_page_says_what_was_found_and_keeps_names_as_text(trials, tmp_path):
    X, y = trials(120, size=4)
    X[80:] = trials(40, seed=5)[0]
    y[3] = 0
    labels, subjects = np.array(["<b>$a", "=b$^{"])[y], np.repeat(["<script>", "_猫", "c"], 40)
    study = study_evoked(X, labels, subjects=subjects, times=np.arange(64) / 250, channels=["x", r"$\z$<i>"])
    study.report(tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    for words in (
        "in 2 of 3 subjects",
        "family-wise error",
        "Subject c: nothing significant",
        "wrong labels: 3.",
    ):
        assert words in page
    assert re.search(r"\d+ to \d+ ms", page) and "&lt;script&gt;" in page
    assert not re.search("<script|<b>|<i>|https?:", page)
    drawn = [ElementTree.fromstring(base64.b64decode(one)) for one in re.findall(r'base64,([^"]+)', page)]
    assert len(drawn) == 6 and {r"$\z$<i>", "=b$^{", "time (ms)"} <= set(drawn[1].itertext())
    study.to_csv(tmp_path / "trials.csv", "agreement")
    assert set(pd.read_csv(tmp_path / "trials.csv")["label"]) == {"<b>$a", "'=b$^{"}


def test_nothing_significant_is_a_result(trials, tmp_path):
    study = study_evoked(*trials())
    study.report(tmp_path / "page.html")
    assert "<strong>Nothing significant" in (tmp_path / "page.html").read_text(encoding="utf-8")
    assert (study.agreement["verdict"] == "undecided").all() and study.intervals.empty
    study.to_csv(tmp_path / "none.csv")
    assert list(pd.read_csv(tmp_path / "none.csv")) == list(study.findings)


def test_plots_show_the_averages_the_intervals_and_the_votes(trials):
    X, y = trials(size=3)
    study = study_evoked(X, y, times=np.arange(64) / 250)
    averages, times, votes = Figure().subplots(3)
    study.plot(ax=averages)
    assert averages.lines[1].get_ydata() == pytest.approx(X[y == 1, 1].mean(axis=0))
    assert averages.patches[0].get_x() == pytest.approx(study.intervals["start"][0] * 1000)
    assert study.plot("times", ax=times).get_yticklabels()[2].get_text() == "level 3\npeak 1"
    assert sum(len(dots.get_offsets()) for dots in study.plot("agreement", ax=votes).collections[:3]) == 60
    with pytest.raises(InputError, match="tested channels"):
        study.plot(channel="Oz")


def test_the_command_writes_the_page_and_the_findings(trials, tmp_path):
    X, subjects = trials(80)[0], np.arange(80) // 5
    X[subjects % 2 == 1, 1, 20:26] += 3
    np.savez(tmp_path / "groups.npz", X=X, y=subjects % 2, subject=subjects, sfreq=250)

    def run(*options):
        start = [sys.executable, "-c", "from featlift.cli import main; main()"]
        command = [*start, "study", "groups.npz", "-o", "page.html", *options]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    refused = run("--within-subjects")
    assert refused.returncode == 2 and "only one condition" in refused.stderr
    assert not (tmp_path / "page.html").exists()
    done = run("--csv", "found.csv")
    assert done.returncode == 0 and "whole subjects" in done.stderr and "The groups" in done.stdout
    assert set(pd.read_csv(tmp_path / "found.csv")["channel"]) == {"channel 1"}
    assert "among whole subjects" in (tmp_path / "page.html").read_text(encoding="utf-8")
