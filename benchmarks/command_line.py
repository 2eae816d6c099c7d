"""Commands from a cold start, and on a file that is read in blocks.

python -m benchmarks.command_line start --data DIR
python -m benchmarks.command_line large --gigabytes 1 --kind mixed
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from contextlib import chdir
from pathlib import Path

import pandas as pd

from benchmarks.harness import markdown

FEATLIFT = (sys.executable, "-m", "featlift")
# An installed package has its bytecode compiled.
ENVIRONMENT = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}

FIT_PIPELINE = """
import joblib, pandas as pd
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
X = pd.read_csv("all.csv")
y, numbers = X.pop("class"), make_column_selector(dtype_include="number")
columns = make_column_transformer((StandardScaler(), numbers), remainder=OneHotEncoder())
joblib.dump(make_pipeline(columns, LogisticRegression()).fit(X, y), "pipeline")
"""
USE_PIPELINE = """
import sys, joblib, pandas as pd
pd.DataFrame(joblib.load("pipeline").predict_proba(pd.read_csv(sys.argv[1]))).to_csv(sys.stdout)
"""
# Each row is drawn afresh. The first half of the file is of one class and the second of the other.
WRITE_LARGE = """
import sys, numpy as np, pyarrow as pa, pyarrow.csv
rng, size, is_mixed = np.random.default_rng(0), float(sys.argv[1]) * 1e9, sys.argv[2] == "mixed"
def words(form, count, rows):
    return pa.array([form.format(number) for number in range(count)]).take(rows)
def rows(count):
    X, ward = rng.normal(size=(count, 10 if is_mixed else 27)).round(6), rng.integers(0, 20, count)
    score = X[:, 0] * X[:, 1] + np.sin(2 * X[:, 2]) + X[:, 3] + (ward % 2 - 0.5) + rng.normal(size=count) / 2
    columns = {f"x{place}": column for place, column in enumerate(X.T)} | {"ward": ward}
    if is_mixed:
        columns["x9"] = pa.array(X[:, 9], mask=rng.random(count) < 0.1)
        columns["ward"] = words("ward {}", 20, ward)
        for place, levels in enumerate((2, 3, 5, 8, 12, 40)):
            columns[f"kind{place}"] = words("sort {}, or like it", levels, rng.integers(0, levels, count))
        columns["postcode"] = words("N{}", 2000, rng.integers(0, 2000, count))
        columns["seen"] = np.datetime64("2020-01-01") + rng.integers(0, 1000, count)
        columns["smoker"] = rng.random(count) < 0.3
    return pa.table(columns | {"class": score > 0})
pyarrow.csv.write_csv(test := rows(100_000), "test.csv")
with open("large.csv", "wb") as file, pyarrow.csv.CSVWriter(file, test.schema) as writer:
    while file.tell() < size:
        block = rows(100_000)
        writer.write(block.filter(np.asarray(block["class"]) == (file.tell() > size / 2)))
"""
# Each of these prints the seconds of its own work. The model's own is on rows that are in memory, as frames.
ONE_PASS = """
import time, pyarrow.csv
start = time.perf_counter()
for batch in pyarrow.csv.open_csv("large.csv"):
    pass
print(time.perf_counter() - start)
"""
WHOLE_READ = """
import time, pyarrow.csv
start = time.perf_counter()
pyarrow.csv.read_csv("large.csv")
print(time.perf_counter() - start)
"""
OWN_TIME = """
import sys, time, featlift
from featlift.io.tables.request import Request
from featlift.io.tables.training_table import TrainingTable
blocks = list(TrainingTable("large.csv", Request("class")))
model = featlift.SupportFeatureClassifier() if sys.argv[1] == "fit" else featlift.load("model")
start = time.perf_counter()
if sys.argv[1] == "fit":
    model.fit_blocks(blocks)
else:
    for block in blocks:
        model.predict_proba(block.X)
print(time.perf_counter() - start)
"""


def run(*command: str, **variables: str) -> dict[str, float]:
    """Run a process. This one holds no data, as a child's peak memory starts from its parent's."""
    start = time.perf_counter()
    silent = subprocess.DEVNULL
    process = subprocess.Popen(command, stdout=silent, stderr=silent, env=ENVIRONMENT | variables)
    _, status, used = os.wait4(process.pid, 0)
    assert status == 0, command
    seconds = time.perf_counter() - start
    return {
        "seconds": seconds,
        "CPU seconds": used.ru_utime + used.ru_stime,
        "peak MB": used.ru_maxrss * 1024e-6,
    }


def cold_start(data: Path) -> pd.DataFrame:
    """The median of five runs, taken in turns, after one that fills the caches."""
    adult = pd.read_csv(data / "tables/suite/adult.csv.gz")
    adult.to_csv("all.csv", index=False)
    adult[:10].to_csv("ten.csv", index=False)
    del adult
    fit = (*FEATLIFT, "fit", "all.csv", "--target", "class", "-o", "model")
    commands = {
        "featlift --help": (*FEATLIFT, "--help"),
        "import numpy": (sys.executable, "-c", "import numpy"),
        "featlift fit, 48,842 rows": fit,
        "scikit-learn, fit and save": (sys.executable, "-c", FIT_PIPELINE),
        "featlift predict, 10 rows": (*FEATLIFT, "predict", "model", "ten.csv"),
        "scikit-learn, 10 rows": (sys.executable, "-c", USE_PIPELINE, "ten.csv"),
        "featlift predict, 48,842 rows": (*FEATLIFT, "predict", "model", "all.csv"),
        "scikit-learn, 48,842 rows": (sys.executable, "-c", USE_PIPELINE, "all.csv"),
        "featlift explain --row 0": (*FEATLIFT, "explain", "model", "ten.csv", "--row", "0"),
    }
    rounds = [{name: run(*command)["seconds"] for name, command in commands.items()} for _ in range(6)]
    seconds = pd.DataFrame(rounds[1:]).median()
    firsts = [run(*fit, NUMBA_CACHE_DIR=tempfile.mkdtemp(dir="."))["seconds"] for _ in range(3)]
    seconds["featlift fit, the first after installing"] = pd.Series(firsts).median()
    return seconds.to_frame("seconds")


def own_seconds(script: str, *arguments: str) -> float:
    return float(subprocess.check_output([sys.executable, "-c", script, *arguments], env=ENVIRONMENT))


def large_file(gigabytes: float, kind: str, names: list[str]) -> pd.DataFrame:
    """All that a command takes beyond the model's own time, start-up included, in passes of PyArrow."""
    if not Path("large.csv").exists():
        run(sys.executable, "-c", WRITE_LARGE, str(gigabytes), kind)
    commands = {
        "fit": (*FEATLIFT, "fit", "large.csv", "--target", "class", "-o", "model"),
        "predict": (*FEATLIFT, "predict", "model", "large.csv", "-o", "large.out"),
    }
    one_pass, whole = (min(own_seconds(script) for _ in range(2)) for script in (ONE_PASS, WHOLE_READ))
    print(f"PyArrow takes {one_pass:.2f} s in blocks (open_csv), and {whole:.2f} s at once (read_csv).")
    results = pd.DataFrame(
        {name: run(*commands[name]) | {"model's own": own_seconds(OWN_TIME, name)} for name in names}
    ).T
    run(*FEATLIFT, "predict", "model", "test.csv", "--keep", "class", "-o", "test.out")
    test = pd.read_csv("test.out")
    print(f"The test error is {(test.prediction != test['class']).mean():.4f}.")
    return results.assign(passes=(results.seconds - results["model's own"]) / one_pass)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["start", "large"])
    parser.add_argument("--data", type=lambda name: Path(name).resolve())
    parser.add_argument("--gigabytes", type=float, default=1)
    parser.add_argument("--kind", choices=["numbers", "mixed"], default="numbers")
    parser.add_argument("--commands", nargs="+", choices=["fit", "predict"], default=["fit", "predict"])
    parser.add_argument("--folder", help="keep the files here, and use those that are here already")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, chdir(given.folder or scratch):
        table = (
            cold_start(given.data)
            if given.part == "start"
            else large_file(given.gigabytes, given.kind, given.commands)
        )
    print(markdown(table.rename_axis("command"), 2))


if __name__ == "__main__":
    main()
