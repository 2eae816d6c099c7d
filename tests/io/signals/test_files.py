import gzip
import io

import mne
import numpy as np
import pandas as pd
import pytest

from featlift import InputError
from featlift.io.signals.files import read_signal_file

UCR = "café\t0.5\t-1.25\t3\t1\ntea\t1.5\tNaN\t-4\t2\ncafé\t0.125\t7\t2.5\t3\n"
UCR_VALUES = [[[0.5, -1.25, 3, 1]], [[1.5, np.nan, -4, 2]], [[0.125, 7, 2.5, 3]]]
TS = "# A note\n@problemName x\n@classLabel true up down\n@data\n1,2,3:4,?,6:up\n7,8:9,10:down\n"
STAMPED = "@timeStamps true\n@classLabel true a b\n@data\n(2,1),(4,2),(6,3):a\n(2,4),(4,?),(6,6):b\n"
RELATIONAL = (
    "@relation r\n@attribute who string\n@attribute bag relational\n@attribute t0 numeric\n"
    "@attribute t1 numeric\n@end bag\n@attribute y {up,down}\n@data\n"
    "ann,'1,2\\n3,?',up\nbo,\"5,6\\n7,8\",down\n"
)


def npz(**arrays):
    buffer = io.BytesIO()
    np.savez(buffer, **arrays)
    return buffer.getvalue()


@pytest.fixture
def read(tmp_path):
    def read(name, content):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_signal_file(tmp_path / name)

    return read


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.tsv", UCR),
        ("A.TSV.GZ", gzip.compress(UCR.encode())),
        ("a.tsv", UCR.replace("\n", "\r\n").encode("cp1252")),
        ("a.tsv", UCR.encode("utf-16")),
        ("a.tsv", "\ufeff" + UCR.replace("\n", "\t\n\n")),
        ("a.tsv", UCR.replace("NaN", "n/a").replace("-", "\N{MINUS SIGN}").replace("\t", " \t ")),
        ("a.tsv", UCR.replace("NaN", "").replace("café", '"café"').replace("0.5", '"0.5"')),
    ],
)
def test_a_ucr_file_is_the_same_however_it_was_saved(read, name, content):
    file = read(name, content)
    assert file.labels.tolist() == ["café", "tea", "café"]
    np.testing.assert_array_equal(file.signals.values, UCR_VALUES)


@pytest.mark.parametrize(
    ("words", "labels"),
    [("10 9", [10, 9]), ("007 7", ["007", "7"]), ("#1 None", ["#1", "None"]), ("a ?", ["a", None])],
)
def test_labels_come_back_as_typed(read, words, labels):
    assert read("a.tsv", "".join(f"{word}\t1\t2\n" for word in words.split())).labels.tolist() == labels


def test_a_ts_file_has_channels_gaps_and_unequal_lengths(read):
    file = read("a.ts", TS)
    assert file.labels.tolist() == ["up", "down"]
    assert file.signals.lengths.tolist() == [3, 2]
    np.testing.assert_array_equal(file.signals.values[0], [[1, 2, 3], [4, np.nan, 6]])
    assert read("a.ts", "@classLabel false\n@data\n1,2:3,4\n").labels is None


def test_time_stamps_that_all_signals_share_are_the_axis(read):
    signals = read("a.ts", STAMPED).signals
    np.testing.assert_array_equal(signals.values, [[[1, 2, 3]], [[4, np.nan, 6]]])
    assert signals.layout.times.tolist() == [2, 4, 6]


def test_dated_samples_start_at_their_first_and_a_skipped_stamp_is_a_gap(read):
    def channel(day, minutes):
        return ",".join(f"(2024-01-0{day} 10:0{minute}:00,{minute})" for minute in minutes)

    lines = [
        f"{channel(1, [0, 1, 2, 3])}:{channel(1, [1, 2])}:a",
        f"{channel(2, [5, 7])}:{channel(2, [5, 6, 7])}:b",
    ]
    signals = read("a.ts", STAMPED.partition("(")[0] + "\n".join(lines)).signals
    expected = [[[0, 1, 2, 3], [np.nan, 1, 2, np.nan]], [[5, np.nan, 7, np.nan], [5, 6, 7, np.nan]]]
    np.testing.assert_array_equal(signals.values, expected)
    assert signals.layout.sfreq == pytest.approx(1 / 60)


def test_a_relational_arff_file_has_a_channel_on_each_line_of_a_cell(read):
    file = read("a.arff", RELATIONAL)
    np.testing.assert_array_equal(file.signals.values, [[[1, 2], [3, np.nan]], [[5, 6], [7, 8]]])
    assert (file.labels.tolist(), file.column("who").tolist()) == (["up", "down"], ["ann", "bo"])


def test_an_npz_file_names_its_axes_classes_and_annotations(read):
    arrays = {"y": [1, 0], "classes": ["no", "yes"], "channels": ["Cz"], "sfreq": 100, "run": [4, 5]}
    file = read("a.npz", npz(X=np.ones((2, 1, 5)), **arrays))
    assert file.labels.tolist() == ["yes", "no"]
    assert (file.signals.layout.channels, file.signals.layout.span(0, 4)) == (("Cz",), "0 to 40 ms")
    assert file.column("run").tolist() == [4, 5]
    with pytest.raises(InputError, match="it has 'run'"):
        file.column("subject")


def test_epochs_bring_event_names_and_metadata_but_no_stimulus_channel(tmp_path):
    info = mne.create_info(["eeg", "Pz", "STI"], 100.0, ["eeg", "eeg", "stim"])
    data, events = np.arange(60.0).reshape(2, 3, 10), np.array([[0, 0, 7], [50, 0, 3]])
    metadata = pd.DataFrame({"run": [1, 2]})
    epochs = mne.EpochsArray(
        data, info, events, event_id={"rare": 3, "usual": 7}, metadata=metadata, verbose="error"
    )
    epochs.save(tmp_path / "a-epo.fif", verbose="error")
    file = read_signal_file(tmp_path / "a-epo.fif")
    assert (file.labels.tolist(), file.column("run").tolist()) == (["usual", "rare"], [1, 2])
    np.testing.assert_array_equal(file.signals.values, data[:, :2])


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.tsv", "", "no signals"),
        ("a.tsv", UCR.replace("\t", ","), "Line 1 has no tab"),
        ("a.tsv", UCR.replace("1.5", "1,5"), "Line 2 holds '1,5'"),
        ("a.tsv", "label\t1\t2\t3\t4\n" + UCR, "header"),
        ("a.tsv", UCR + "Total\t2.125\t5.75\t1.5\t6\n", "sum of the others"),
        ("a.tsv", UCR[:-4], "cut off"),
        ("a.tsv.gz", gzip.compress(UCR.encode())[:-9], "Cannot read"),
        ("a.ts", TS.replace("@data\n", ""), "before @data"),
        ("a.ts", TS.replace("9,10", "9"), "line 6 differ in length"),
        ("a.ts", TS.replace(":down", ""), "does not list"),
        ("a.ts", STAMPED.replace("(4,2)", "(2,2)"), "line 4 are repeated"),
        ("a.ts", STAMPED.replace("(6,3)", "(7,3)"), "line 4 are uneven"),
        ("a.ts", STAMPED.replace("(6,3)", "(6e12,3)"), "line 4 are uneven"),
        ("a.ts", STAMPED.replace("(4,2)", "2"), "must hold pairs"),
        ("a.arff", RELATIONAL.replace("7,8", "7"), "Line 10 has 1 values for 2"),
        ("a.npz", npz(data=np.ones((2, 3))), "saved as X"),
        ("a.npz", npz(X=np.array([{}], object)), "only numbers or text"),
        ("a.npz", npz(X=np.ones((2, 3)), y=[1, 2, 3]), "y has shape"),
        ("a.npz", npz(X=np.ones((2, 3)), y=[1, 2], classes=["a", "b"]), "must index classes"),
        ("a-epo.fif", "not epochs", "MNE cannot read"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 25 else "",
)
def test_a_bad_file_gets_a_message_with_its_name_and_the_cause(read, name, content, message):
    with pytest.raises(InputError, match=message) as caught:
        read(name, content)
    assert name in str(caught.value)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.tsv", UCR.encode()),
        ("a.ts", TS.encode()),
        ("a.ts.gz", gzip.compress(TS.encode(), mtime=0)),
        ("a.npz", npz(X=np.ones((2, 3)), y=[0, 1], classes=["a", "b"], sfreq=2)),
        ("a.ts", STAMPED.encode()),
        ("a.arff", RELATIONAL.encode()),
    ],
    ids=["tsv", "ts", "gz", "npz", "stamped", "arff"],
)
def test_damaged_files_are_read_or_refused_and_nothing_else(read, name, content):
    rng, refused = np.random.default_rng(0), 0
    pieces = [b"", b"\0", b"\t", b"\n", b":", b",", b"@", b"\xff", b"1e999", b"?", b'"', b"\x1c", b"\xc2\xa0"]
    for _ in range(250):
        damaged = bytearray(content)
        for place in rng.integers(len(content), size=rng.integers(1, 4)):
            damaged[place : place + rng.choice([0, 1, 1, 5, 500])] = pieces[rng.integers(len(pieces))]
        try:
            assert read(name, bytes(damaged)).signals.values.ndim == 3
        except InputError:
            refused += 1
    assert refused > 25


def test_a_ts_file_can_say_that_its_target_is_a_number(read):
    file = read("a.ts", "@targetLabel true\n@data\n1,2:0.5\n3,4:2\n")
    assert file.is_numeric and list(map(float, file.labels)) == [0.5, 2]
    assert not read("a.ts", TS).is_numeric
