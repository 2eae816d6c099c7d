import base64
import re
import subprocess
import sys
from html import unescape
from xml.etree import ElementTree

import mne
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

from featlift import InputError, study_evoked


@pytest.fixture(scope="module")
def experiment(tmp_path_factory):
    """Six subjects with long names of conditions. Pz dips and then rises, clearly so in two of them."""
    rng, names = np.random.default_rng(0), {"STANDARD_WIDE_MMMM_" * 3: 1, "目標の刺激" * 6: 2}
    info, codes = mne.create_info(["Fz", "C3", "Cz", "C4", "Pz", "Oz"], 250, "eeg"), np.arange(40) % 2 + 1
    events, recordings = np.column_stack([np.arange(40) * 99, 0 * codes, codes]), {}
    for subject in range(6):
        volts = rng.normal(size=(40, 6, 48)) * (2e-6 if subject < 2 else 6e-6)
        volts[codes == 2, 4, 16:32] += np.repeat([-4e-6, 4e-6], 8)
        recordings[f"participant_{subject:020}"] = mne.EpochsArray(
            volts, info, events, 0, names, verbose="error"
        )
    study, path = study_evoked(recordings), tmp_path_factory.mktemp("study") / "page.html"
    study.report(path)
    return study, path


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
        "Subject c.",
        "By number: 3.",
        "would by chance",
    ):
        assert words in page
    assert "wrong" not in page and "Rhythms were not" in page
    assert re.search(r"\d+ to \d+ ms", page) and "&lt;script&gt;" in page
    assert not re.search("<script|<b>|<i>|https?:", page)
    drawn = [ElementTree.fromstring(base64.b64decode(one)) for one in re.findall(r'base64,([^"]+)', page)]
    assert {r"$\z$<i>", "=b$^{", "time (ms)"} <= set(drawn[1].itertext())
    study.to_csv(tmp_path / "trials.csv", "agreement")
    assert set(pd.read_csv(tmp_path / "trials.csv")["label"]) == {"<b>$a", "'=b$^{"}


def test_nothing_significant_is_a_result(trials, tmp_path):
    study = study_evoked(*trials())
    study.report(tmp_path / "page.html")
    assert "<strong>Nothing significant" in (tmp_path / "page.html").read_text(encoding="utf-8")
    assert (study.agreement["verdict"] == "undecided").all() and study.intervals.empty
    study.to_csv(tmp_path / "none.csv")
    assert set(pd.read_csv(tmp_path / "none.csv")) > set(study.findings)


def test_plots_show_the_averages_the_intervals_and_the_votes(trials):
    X, y = trials(size=3)
    study = study_evoked(X, y, times=np.arange(64) / 250)
    averages, difference, times, votes = Figure().subplots(4)
    study.plot(ax=averages)
    assert averages.lines[1].get_ydata() == pytest.approx(X[y == 1, 1].mean(axis=0))
    assert averages.patches[0].get_x() == pytest.approx(study.intervals["start"][0] * 1000)
    study.plot("difference", ax=difference)
    wave = study.difference_waves.query("channel == 'channel 1'")
    assert difference.lines[0].get_ydata() == pytest.approx(wave["difference"])
    assert difference.collections[0].get_paths()[0].vertices[:, 1].max() == wave["high"].max()
    assert study.plot("times", ax=times).get_yticklabels()[2].get_text() == "level 3\npeak 1"
    assert sum(len(dots.get_offsets()) for dots in study.plot("agreement", ax=votes).collections[:3]) == 60
    with pytest.raises(InputError, match="tested channels"):
        study.plot(channel="Oz")


def test_the_summary_the_tables_and_the_csv_agree(experiment, tmp_path):
    study, path = experiment
    page = unescape(path.read_text(encoding="utf-8"))
    rows = [re.findall(r"<td[^>]*>([^<]*)", row) for row in page.split("<tr>")]
    study.to_csv(tmp_path / "findings.csv")
    findings = pd.read_csv(tmp_path / "findings.csv", dtype={"subject": str})
    assert set(findings["scope"]) == {"subject", "across subjects", "population"}
    assert set(zip(findings["unit"], findings["time_unit"], strict=True)) == {("V", "s")}
    told = set()
    keys = ["scope", "subject", "channel", "interval_start", "interval_stop"]
    for (scope, _, channel, start, stop), own in findings.groupby(keys):
        peak = own["amplitude"][own["amplitude"].abs().idxmax()] * 1e6
        when = f"{start * 1000:.0f} to {stop * 1000:.0f} ms"
        size = f"{peak:+.2f}".replace("-", "\N{MINUS SIGN}")
        accuracy = f"{own['accuracy'].max():.0%}" if scope == "subject" else ""
        shown = [row for row in rows if row[:2] == [channel, when] and row[2].startswith(f"{size} ± ")]
        assert any(accuracy in row[3] and row[4] == f"{own['p_value'].min():.2g}" for row in shown)
        told.add(f"{channel} {when} ({size} µV{f', accuracy {accuracy}' * bool(accuracy)})")
    claims = re.findall(r"\w+ \d+ to \d+ ms \([^)]*\)", study.summary())
    assert len(claims) >= 8 and set(claims) <= told and all(claim in page for claim in claims)


def test_a_scalp_map_shows_the_mean_difference_in_microvolts(experiment):
    study, path = experiment
    ax = study.plot("scalp", subject="all", channel="Pz", ax=Figure().subplots())
    assert ax.images[0].get_clim()[1] == pytest.approx(4, abs=0.7) and ax.get_title().endswith(" ms")
    assert ax.figure.axes[1].get_ylabel() == "difference (µV)"
    assert "on 6 of 6 channels" in path.read_text(encoding="utf-8")


@pytest.mark.parametrize("width", [320, 1440])
def test_nothing_is_cut_off_and_the_width_is_used(width, experiment, browser_page):
    browser_page.set_viewport_size({"width": width, "height": 800})
    browser_page.goto(experiment[1].as_uri())
    assert browser_page.evaluate("document.documentElement.scrollWidth") == width
    scrolling = (
        "[...document.querySelectorAll('main *')].filter(box => box.scrollWidth > box.clientWidth + 1)"
    )
    assert browser_page.evaluate(f"{scrolling}.map(box => box.outerHTML)") == []
    right = "Math.max(...[...document.images].map(image => image.getBoundingClientRect().right))"
    assert browser_page.evaluate(right) > 0.95 * width


def test_no_text_is_drawn_outside_its_picture(experiment, browser_page):
    sources = re.findall(r'base64,([^"]+)', experiment[1].read_text(encoding="utf-8"))
    browser_page.set_content("".join(base64.b64decode(source).decode() for source in sources))
    outside = """[...document.querySelectorAll('text')].filter(text => {
        const [own, frame] = [text, text.closest('svg')].map(box => box.getBoundingClientRect());
        return Math.min(own.left - frame.left, frame.right - own.right, own.top - frame.top,
                        frame.bottom - own.bottom) < -1;
    }).map(text => text.textContent)"""
    assert browser_page.locator("svg").count() == len(sources) and browser_page.evaluate(outside) == []


def test_a_printed_page_has_two_pictures_a_row(experiment, browser_page):
    browser_page.emulate_media(media="print")
    browser_page.set_viewport_size({"width": round((210 - 2 * 14) / 25.4 * 96), "height": 1000})
    browser_page.goto(experiment[1].as_uri())
    first, second = (image.bounding_box() for image in browser_page.locator("img").all()[:2])
    assert first["y"] == second["y"] and second["x"] + second["width"] == pytest.approx(688, abs=1)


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
    done = run("--csv", "found.csv", "--unit", "mV")
    assert done.returncode == 0 and "whole subjects" in done.stderr and "The groups" in done.stdout
    found = pd.read_csv(tmp_path / "found.csv")[["channel", "scope", "unit", "time_unit"]]
    assert found.drop_duplicates().to_numpy().tolist() == [["channel 1", "between subjects", "mV", "s"]]
    assert "signs of whole subjects" in (tmp_path / "page.html").read_text(encoding="utf-8")
