"""What only a real process shows: imports, signals, pipes, a full disk and limits on memory."""

import os
import signal
import subprocess
import sys
import time
import zipfile
from contextlib import suppress

import pandas as pd
import pytest

resource = pytest.importorskip("resource")


def start(*arguments, python=(), limit=None, **streams):
    """`limit` is the name of a resource and its cap."""
    cap = f"resource.setrlimit(resource.RLIMIT_{limit[0]}, ({limit[1]}, {limit[1]}))" if limit else "pass"
    script = f"import resource; {cap}; from featlift.cli import main; main()"
    threads = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"], "1")
    return subprocess.Popen(
        [sys.executable, *python, "-c", script, *map(str, arguments)],
        **{"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **streams},
        env=os.environ | threads,
        text=True,
    )


def finish(process, status):
    try:
        message = process.communicate(timeout=120)[1]
    finally:
        process.kill()
    assert (process.returncode, "Traceback" in message, "Exception" in message) == (status, False, False), (
        message
    )
    return message


def imported(*arguments):
    lines = finish(start(*arguments, python=["-X", "importtime"]), 0).splitlines()
    return {line.rpartition("|")[2].strip() for line in lines}


@pytest.fixture(scope="module")
def long_file(visits, tmp_path_factory):
    path = tmp_path_factory.mktemp("long") / "long.csv"
    pd.concat([visits] * 20).to_csv(path, index=False)
    return path


def test_help_and_predict_import_only_what_they_need(saved):
    assert not imported("--help") & {"numpy", "pandas", "rich"}
    modules = imported("predict", saved.model, saved.data)
    assert "numpy" in modules
    assert not modules & {"sklearn", "matplotlib", "torch", "dask"}


def test_a_terminal_gets_a_progress_bar_and_the_same_messages(saved, tmp_path, monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    screen, terminal = os.openpty()
    process = start("fit", saved.data, "--target", "state", "-o", tmp_path / "m", stderr=terminal)
    os.close(terminal)
    shown = b""
    with (
        suppress(OSError),
        os.fdopen(screen, "rb", buffering=0) as reader,
    ):  # Linux ends a terminal with an error.
        while part := reader.read(4096):
            shown += part
    assert "weighted features" in process.communicate()[0]
    assert b"reading" in shown
    assert b"150 rows" in shown


def test_a_closed_pipe_ends_quietly(saved, long_file):
    process = start("predict", saved.model, long_file)
    assert process.stdout.readline().startswith("prediction")
    process.stdout.close()
    assert finish(process, 1) == ""


def test_a_full_disk_is_named_and_leaves_the_old_file(saved, long_file, tmp_path):
    out = tmp_path / "out.csv"
    out.write_text("old")
    assert "Cannot write" in finish(
        start("predict", saved.model, long_file, "-o", out, limit=("FSIZE", 100_000)), 1
    )
    assert (list(tmp_path.iterdir()), out.read_text()) == ([out], "old")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interruption_leaves_no_draft(saved, long_file, tmp_path, number):
    process = start("predict", saved.model, long_file, "-o", tmp_path / "out.csv")
    while not list(tmp_path.iterdir()) and process.poll() is None:
        time.sleep(0.001)
    process.send_signal(number)
    assert finish(process, 128 + number) == ""
    assert not list(tmp_path.iterdir())


OVERSIZED = {
    "100,000": lambda: "".join(f"c{number}," for number in range(100_000)) + "y\n" + "1," * 100_000 + "a\n",
    "1,000,000": lambda: "x,y\n1,a\n" + "9" * 1_000_001 + ",b\n",
    "33,554,432": lambda: "x" * (2**25 + 1),
    "1,000": lambda: "x,y\n" + "".join(f"{number % 7},class {number}\n" for number in range(1001)),
}


@pytest.mark.parametrize("limit", OVERSIZED)
def test_a_table_past_a_limit_is_refused_under_a_memory_cap(tmp_path, limit):
    (tmp_path / "a.csv").write_text(OVERSIZED[limit]())
    process = start("fit", tmp_path / "a.csv", "--target", "y", "-o", tmp_path / "m", limit=("DATA", 2**31))
    assert f"limit of {limit}" in finish(process, 2)


def test_a_model_that_unpacks_to_gigabytes_is_refused_under_a_memory_cap(saved, tmp_path):
    with zipfile.ZipFile(saved.model) as old, zipfile.ZipFile(tmp_path / "m", "w") as new:
        for name in old.namelist():
            new.writestr(name, old.read(name))
        new.getinfo("arrays/0.npy").file_size = 3 * 2**30
    assert "over the limit of 2 GiB" in finish(start("explain", tmp_path / "m", limit=("DATA", 2**30)), 2)
