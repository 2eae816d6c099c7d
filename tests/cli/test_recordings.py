"""Whole recordings, and tables of signals, through the commands."""

import json
import tracemalloc
from pathlib import Path

import mne
import numpy as np
import pandas as pd
import pytest

import featlift
from featlift.io.formats import source
from featlift.io.signals.recordings import CutRequest
from featlift.io.training_data import Request, read_training_data
from featlift.signals.recordings import windows

RATE = 50
CUT = ("--target", "activity", "--recording", "take", "--window", 2, "--step", 1)


def swings(labels, seed=0):
    """Two channels, the first of which swings faster where the label is 1."""
    noise = np.random.default_rng(seed).normal(size=(2, len(labels))) / 4
    return noise + [[1], [0]] * np.sin(np.arange(len(labels)) * (0.3 + 0.6 * labels))


def long_table(takes=8, seconds=6):
    take = np.arange(takes).repeat(seconds * RATE)
    ax, ay = swings(take % 2).round(3)
    known = {"take": [f"{number:03}" for number in take], "subject": take // 2, "arm": "left"}
    clock = np.tile(np.arange(seconds * RATE) / RATE, takes)
    return pd.DataFrame(
        known | {"time": clock, "ax": ax, "ay": ay, "activity": np.array(["walk", "run"])[take % 2]}
    )


def write_edf(path, values, codes):
    """EDF, or BDF by the suffix, with a record a second and a channel of triggers."""
    is_bdf, seconds = path.suffix == ".bdf", values.shape[1] // RATE
    head = [("", 160), ("01.01.24", 8), ("00.00.00", 8), (1024, 8), ("", 44), (seconds, 8), (1, 8), (3, 4)]
    head += [(name, 16) for name in ("C3", "C4", "Status")]
    for field in [("", 80), ("uV", 8), *[(-32768, 8), (32767, 8)] * 2, ("", 80), (RATE, 8), ("", 32)]:
        head += [field] * 3
    records = np.vstack([values * 1000, codes]).reshape(3, seconds, RATE).transpose(1, 0, 2)
    data = np.ascontiguousarray(records.round(), "<i4").view(np.uint8).reshape(-1, 4)[:, : 2 + is_bdf]
    text = "".join(f"{value:<{width}}" for value, width in head).encode()
    path.write_bytes((b"\xffBIOSEMI" if is_bdf else b"0       ") + text + data.tobytes())


def write_brainvision(path, values, codes):
    marks = [f"Mk{at + 2}=Stimulus,S  {codes[at]},{at + 1},1,0" for at in np.flatnonzero(codes)]
    common = f"[Common Infos]\nDataFile={path.stem}.eeg\n"
    path.with_suffix(".vmrk").write_text(
        f"Brain Vision Data Exchange Marker File, Version 1.0\n{common}[Marker Infos]\n"
        + "\n".join(["Mk1=New Segment,,1,1,0", *marks])
    )
    path.write_text(
        f"Brain Vision Data Exchange Header File Version 1.0\n{common}MarkerFile={path.stem}.vmrk\n"
        "DataFormat=BINARY\nDataOrientation=MULTIPLEXED\nNumberOfChannels=2\nSamplingInterval=20000\n"
        "[Binary Infos]\nBinaryFormat=IEEE_FLOAT_32\n[Channel Infos]\nCh1=C3,,1,uV\nCh2=C4,,1,uV\n"
    )
    values.T.astype("<f4").tofile(path.with_suffix(".eeg"))


def make_raw(values, codes=None):
    raw = mne.io.RawArray(values * 1e-6, mne.create_info(["C3", "C4"], RATE, "eeg"), verbose="error")
    starts = [] if codes is None else np.flatnonzero(codes)
    return raw.set_annotations(
        mne.Annotations(np.divide(starts, RATE), 4, [f"T{codes[at]}" for at in starts])
    )


def write_fif(path, values, codes=None, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    make_raw(values, codes).save(path, verbose="error", **options)


def trials(count=12, seed=0):
    """Trials of 4 s after one of rest, with a code at the start of each."""
    labels = np.r_[np.zeros(RATE), (np.arange(count) % 2).repeat(4 * RATE)]
    codes = np.zeros(len(labels), int)
    codes[RATE :: 4 * RATE] = 1 + np.arange(count) % 2
    return swings(labels, seed), codes


def test_a_long_table_is_fitted_predicted_and_explained_as_in_python(run, monkeypatch):
    table = long_table()
    table.to_csv("a.csv", index=False)
    account = run("fit", "a.csv", *CUT, "-o", "m").err
    assert "8 recording(s) at 50 Hz" in account
    assert "Groups: 4, by subject" in account
    model = featlift.SignalClassifier().fit(
        featlift.cut_windows(table, 2, 1, target="activity", recording_column="take")
    )
    monkeypatch.setattr(source, "BLOCK_BYTES", 20_000)
    monkeypatch.setattr(windows, "VALUES_PER_PIECE", 1500)
    table.rename(columns=str.upper).iloc[:, ::-1].to_csv("b.csv", index=False, sep=";", decimal=",")
    result = run("predict", "m", "b.csv", "--keep", "activity")
    answers = result.frame()
    np.testing.assert_allclose(answers.probability_run, model.predict_proba(table)[:, 0], atol=1e-4)
    assert answers.start.tolist() == [0, 1, 2, 3, 4] * 8
    assert answers.prediction.tolist() == answers.activity.tolist()
    assert ",recording,start," in result.out
    assert ",007,4,run" in result.out
    assert len(run("predict", "m", "a.csv", "--step", 2).frame()) == 24
    assert "Row 7: run" in run("explain", "m", "b.csv", "--row", 7).out
    assert "ax, " in run("explain", "m", "b.csv").out
    assert "fitted on windows of 2 s" in run("predict", "m", "a.csv", "--window", 3, status=2).err


def clock(table):
    return pd.Timestamp("2024-02-01 10:00", tz="Europe/Berlin") + pd.to_timedelta(table.time, "s")


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("a.parquet", lambda table: table.assign(time=clock(table))),
        ("a.xlsx", lambda table: table),
        ("a.tsv", lambda table: table.assign(time=clock(table).dt.strftime("%H:%M:%S.%f"))),
        ("a.csv", lambda table: table.assign(time=[f"{1000 * time:.0f} ms" for time in table.time])),
        ("a.csv", lambda table: table.assign(activity=table.activity.mask(table.index == 5, "Walk"))),
        ("a.csv", lambda table: table.sample(frac=1, random_state=0)),
    ],
)
def test_a_long_table_is_the_same_however_it_was_saved(tmp_path, name, change):
    table, path = long_table(2), tmp_path / name
    if name == "a.parquet":
        change(table).to_parquet(path)
    elif name == "a.xlsx":
        change(table).to_excel(path, index=False)
    else:
        change(table).to_csv(path, sep="\t" if name == "a.tsv" else ",")
    X, y, *_ = read_training_data(path, Request("activity"), cut=CutRequest(2, recording_column="take")).rows
    order = np.argsort(X.recordings, kind="stable")
    np.testing.assert_array_equal(np.hstack(X.values[order]).T, table[["ax", "ay"]])
    assert (X.layout.sfreq, y[order].tolist()) == (RATE, ["walk"] * 3 + ["run"] * 3)


def test_a_long_tables_target_is_classes_or_numbers_as_a_tables_is(tmp_path):
    def read(values, **request):
        long_table(24, 2).assign(y=np.repeat(values, 2 * RATE)).to_csv(tmp_path / "a.csv", index=False)
        data = read_training_data(
            tmp_path / "a.csv", Request("y", **request), cut=CutRequest(2, recording_column="take")
        )
        return data.is_regression, data.rows.y.tolist()

    speeds, codes = (np.arange(24) / 4).tolist(), [9, 10] * 12
    assert (read(speeds), read(codes)) == ((True, speeds), (False, codes))
    assert read(list(range(24)), task="classification") == (False, list(range(24)))
    assert read(codes, task="regression") == (True, codes)


def test_tables_in_a_folder_with_dates_for_stamps_take_their_labels_from_their_folders(run):
    for take, own in long_table().groupby("take"):
        folder = Path("data", own.activity.iloc[0])
        folder.mkdir(parents=True, exist_ok=True)
        stamps = pd.Timestamp("2024-02-01 10:00") + pd.to_timedelta(own.time, "s")
        own[["ax", "ay"]].assign(when=stamps).to_csv(folder / f"{take}.csv", index=False)
    assert "Groups: 8, by recording" in run("fit", "data", "--target", "folder", "--window", 3, "-o", "m").err
    answers = run("predict", "m", "data").frame()
    assert answers.recording.str.split("/").str[0].tolist() == answers.prediction.tolist()


@pytest.mark.parametrize(
    ("name", "write"),
    [("a.edf", write_edf), ("a.bdf", write_edf), ("a.vhdr", write_brainvision), ("a_raw.fif", write_fif)],
)
def test_a_raw_file_is_cut_around_its_events(run, name, write):
    write(Path(name), *trials())
    write(Path(f"new-{name}"), *trials(4, seed=1))
    assert "Signals: 12 epochs" in run("fit", name, "--epoch", -0.2, 2, "-o", "m").err
    answers = run("predict", "m", f"new-{name}", "--keep", "annotation").frame()
    assert answers.start.tolist() == [0.8, 4.8, 8.8, 12.8]
    assert answers.prediction.tolist() == answers.annotation.tolist()


def test_a_folder_of_raw_files_is_grouped_by_subject_and_read_once(run):
    for subject in (1, 2):
        write_fif(Path(f"data/sub-0{subject}/sub-0{subject}_run-1_eeg.fif"), *trials(4, subject))
    parts = {"split_size": 2**20 + 8000, "split_naming": "bids"}
    write_fif(Path("data/sub-02/sub-02_run-2_eeg.fif"), *trials(8), **parts)
    assert len(list(Path("data/sub-02").iterdir())) > 2
    result = run("evaluate", "data", "--window", 2, "--json")
    assert "Groups: 2, by subject" in result.err
    assert (json.loads(result.out)["rows"], json.loads(result.out)["accuracy"]) == (32, 1)


def test_a_model_of_epochs_reads_a_raw_file_when_told_how_to_cut_it(run):
    values, codes = trials(13)
    epochs = mne.Epochs(make_raw(values, codes), tmin=0, tmax=2, baseline=None, verbose="error")
    featlift.save(featlift.SignalClassifier().fit(epochs), "m")
    write_fif(Path("a_raw.fif"), *trials(4, seed=1))
    assert "Say how to cut" in run("predict", "m", "a_raw.fif", status=2).err
    assert run("predict", "m", "a_raw.fif", "--epoch", 0, 2).frame().prediction.tolist() == ["T1", "T2"] * 2


def test_overlapping_windows_of_one_drifting_recording_show_no_skill(run):
    rng = np.random.default_rng(0)
    labels = rng.permutation(np.arange(60) % 2).repeat(60)
    drift = rng.normal(size=(2, len(labels))).cumsum(axis=1)
    table = pd.DataFrame({"time": np.arange(len(labels)) / 10, "a": drift[0], "b": drift[1], "label": labels})
    table.to_csv("a.csv", index=False)
    cut = ("evaluate", "a.csv", "--window", 4, "--step", 0.5, "--json")
    assert json.loads(run(*cut).out)["accuracy"] < 0.62


def test_a_quiet_hour_is_predicted_but_another_unit_is_refused(run, monkeypatch):
    write_fif(Path("a_raw.fif"), *trials())
    run("fit", "a_raw.fif", "--window", 2, "-o", "m")
    monkeypatch.setattr(windows, "VALUES_PER_PIECE", 600)
    values = trials()[0]
    write_fif(Path("loud_raw.fif"), values * 1e6)
    values[:, :400] /= 1000
    write_fif(Path("quiet_raw.fif"), values)
    assert len(run("predict", "m", "quiet_raw.fif").frame()) == 24
    assert "another unit" in run("predict", "m", "loud_raw.fif", status=2).err


def test_a_long_recording_is_predicted_in_pieces(run, monkeypatch):
    values, codes = trials()
    write_fif(Path("a_raw.fif"), values, codes)
    run("fit", "a_raw.fif", "--window", 4, "--max-terms", 2, "-o", "m")
    monkeypatch.setattr(windows, "VALUES_PER_PIECE", 2**14)
    run("predict", "m", "a_raw.fif")

    def peak(repeats):
        """MNE keeps a record of each buffer in a file, so those are long."""
        write_fif(Path("long_raw.fif"), np.tile(values, repeats), overwrite=True, buffer_size_sec=100)
        tracemalloc.start()
        try:
            run("predict", "m", "long_raw.fif", "-o", "out.csv")
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(210) - peak(10) < 200 * values.nbytes / 10


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("gap.csv", *CUT), "gap.csv: The time stamps in 'time' of recording '001' are uneven"),
        (("a.csv", "--target", "activity", "--window", 2), "are repeated"),
        (("a.csv", *CUT, "--window", 9), "longer than every recording"),
        (("a.csv", *CUT[2:]), "Name the column to predict"),
        (("a.csv", *CUT, "--drop", "az"), "--drop names 'az'"),
        (("a.csv", *CUT, "--epoch", 0, 1), "either into windows, with --window"),
        (("word.csv", *CUT), "Column 'ax', line 9"),
        (("a.csv", "--target", "activity", "--signals"), "looks like a long table"),
        (("bare.csv", "--target", "activity", "--signals"), "looks like a long table"),
        (("bare_raw.fif", "--window", 2), "no annotations"),
        (("bare_raw.fif", "--epoch", 0, 1), "no annotations"),
        (("damaged.edf", "--window", 2), "damaged.edf: MNE cannot read"),
        (("cut.npz", "--window", 2), "cut already"),
    ],
)
def test_a_recording_that_cannot_be_used_gets_the_cause(run, arguments, message):
    table = long_table(4)
    table.to_csv("a.csv", index=False)
    table.drop(index=400).to_csv("gap.csv", index=False)
    table.assign(ax=table.ax.astype(object).mask(table.index == 7, "oops")).to_csv("word.csv", index=False)
    table.assign(ay=table.ay.cumsum())[["ax", "ay", "activity"]].to_csv("bare.csv", index=False)
    write_fif(Path("bare_raw.fif"), trials()[0])
    Path("damaged.edf").write_bytes(b"0" * 300)
    np.savez("cut.npz", X=np.ones((2, 3)), y=[0, 1])
    assert message in run("fit", *arguments, "-o", "m", status=2).err
    assert not Path("m").exists()


@pytest.fixture
def spectra():
    y = np.arange(40) // 20
    values = np.random.default_rng(0).normal(size=(40, 12)) + 6 * np.outer(y, np.arange(12) == 2)
    return pd.DataFrame(values, columns=np.arange(400, 424, 2.0)).assign(y=y)


@pytest.mark.parametrize("name", [str, "nm{:.0f}".format])
def test_a_column_that_is_no_sample_is_named_and_the_rows_names_are_left_out(run, spectra, name):
    table = spectra.rename(columns=lambda label: label if label == "y" else name(label))
    table.assign(age=np.arange(40) % 7 + 30).set_axis([f"scan.{row % 5}" for row in range(40)]).to_csv(
        "a.csv"
    )
    fit = ("fit", "a.csv", "--signals", "--target", "y", "-o", "m")
    assert "'age' is not named as a sample" in run(*fit, status=2).err
    assert "40 signals, 12 samples" in run(*fit, "--drop", "age").err
    assert "40 signals, 13 samples" in run(*fit, "--numeric", "age").err


def test_a_files_wavelengths_are_matched_to_those_of_a_frame_and_name_the_axis(run, spectra):
    featlift.save(featlift.SignalClassifier().fit(spectra.drop(columns="y"), spectra.y), "m")
    spectra.iloc[:, ::-1].rename(columns=lambda label: f"{label}".removesuffix(".0")).to_csv(
        "a.csv", index=False
    )
    assert run("predict", "m", "a.csv").frame().prediction.tolist() == spectra.y.tolist()
    named = ("--signals", "--target", "y", "--max-terms", 1, "--axis-name", "wavelength, nm")
    assert " nm" in run("fit", "a.csv", *named, "-o", "m").out


def test_a_files_subjects_are_left_out_together(run):
    X, y = np.random.default_rng(0).normal(size=(24, 8)), np.arange(24) % 2
    np.savez("a.npz", X=X, y=y, subject=np.arange(24) // 6, run=np.arange(24) // 4)
    assert "Groups: 4, by 'subject'" in run("fit", "a.npz", "-o", "m").err
    assert "Groups: 6, by 'run'" in run("fit", "a.npz", "--target", "subject", "-o", "m").err
