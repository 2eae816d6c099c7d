"""The commands on recordings of several hours, beside loading each whole.

python -m benchmarks.recordings [--hours 1 8] [--fit] [--folder DIR]
"""

import argparse
import sys
import tempfile
from contextlib import chdir

import pandas as pd

from benchmarks.command_line import run
from benchmarks.harness import markdown

# Each minute is of one of two classes, which differ in the pace of a rhythm. Files are written by the minute.
WRITE = """
import sys, numpy as np, pyarrow as pa, pyarrow.csv
name, minutes, rng = sys.argv[1], round(60 * float(sys.argv[2])), np.random.default_rng(0)
def minute(number, channels, rate):
    seconds = 60 * number + np.arange(60 * rate) / rate
    rhythm = np.sin(2 * np.pi * (6 + 4 * (number % 2)) * seconds)
    return seconds, rng.normal(size=(channels, 60 * rate)) + rhythm
def rows(number):
    seconds, values = minute(number, 6, 100)
    columns = {f"sensor {place}": column for place, column in enumerate(values.round(3))}
    return pa.table({"time": seconds.round(2)} | columns | {"label": ["ab"[number % 2]] * len(seconds)})
with open(f"{name}.csv", "wb") as file, pyarrow.csv.CSVWriter(file, rows(0).schema) as writer:
    for number in range(minutes):
        writer.write(rows(number))
with open(f"{name}.eeg", "wb") as file:
    for number in range(minutes):
        (100 * minute(number, 32, 250)[1].T).astype("<i2").tofile(file)
common = f"[Common Infos]\\nDataFile={name}.eeg\\n"
marks = "".join(f"Mk{n + 1}=Stage,{'ab'[n % 2]},{15000 * n + 1},15000,0\\n" for n in range(minutes))
with open(f"{name}.vmrk", "w") as file:
    file.write(f"Brain Vision Data Exchange Marker File, Version 1.0\\n{common}[Marker Infos]\\n{marks}")
with open(f"{name}.vhdr", "w") as file:
    file.write(f"Brain Vision Data Exchange Header File Version 1.0\\n{common}MarkerFile={name}.vmrk\\n")
    file.write("DataFormat=BINARY\\nDataOrientation=MULTIPLEXED\\nNumberOfChannels=32\\n")
    file.write("SamplingInterval=4000\\n[Binary Infos]\\nBinaryFormat=INT_16\\n[Channel Infos]\\n")
    file.write("".join(f"Ch{n + 1}=E{n},,1,uV\\n" for n in range(32)))
"""
LOAD = {
    "vhdr": "import sys, mne; mne.io.read_raw(sys.argv[1], preload=True)",
    "csv": "import sys, pandas; pandas.read_csv(sys.argv[1])",
}
FEATLIFT = (sys.executable, "-m", "featlift")


def measure(hours: list[float], with_fits: bool) -> pd.DataFrame:
    """Models are fitted on 20 minutes, in windows of 4 s."""
    results = {}
    run(sys.executable, "-c", WRITE, "short", str(1 / 3))
    for suffix in LOAD:
        run(*FEATLIFT, "fit", f"short.{suffix}", "--window", "4", "-o", f"{suffix}.model")
    for length in hours:
        run(sys.executable, "-c", WRITE, "long", str(length))
        for suffix, load in LOAD.items():
            name = f"long.{suffix}"
            results[suffix, length, "predict"] = run(*FEATLIFT, "predict", f"{suffix}.model", name)
            if with_fits:
                results[suffix, length, "fit"] = run(*FEATLIFT, "fit", name, "--window", "4", "-o", "model")
            results[suffix, length, "only load it whole"] = run(sys.executable, "-c", load, name)
    return pd.DataFrame(results).T.sort_index().rename_axis(["file", "hours", "work"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hours", type=float, nargs="+", default=[1, 8])
    parser.add_argument("--fit", action="store_true", help="also fit on each long recording")
    parser.add_argument("--folder", help="where to put the files, which are deleted afterwards")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=given.folder) as folder, chdir(folder):
        print(markdown(measure(given.hours, given.fit), 1))


if __name__ == "__main__":
    main()
