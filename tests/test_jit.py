"""Compiled code is reused from disk exactly while nothing that went into it has changed."""

import importlib
import os
import pickle
import subprocess
import sys

import numpy as np
import pytest

import featlift
from featlift import jit_cache
from featlift.jit import is_yet_to_be_kept

SOURCES = {
    "constants": "FACTOR = 2\nTABLE = __import__('numpy').array([1, 5])\nUNUSED = 0",
    "pairs": "import typing\nclass Pair(typing.NamedTuple):\n    low: int\n    high: int",
    "inner": """
from featlift.jit import compiled
from loops.constants import FACTOR
@compiled
def scaled(x):
    return FACTOR * x
""",
    "outer": """
from featlift.jit import compiled, inner
from loops import constants
from loops.inner import scaled
@compiled
def total(pair):
    return _later(pair.high) + constants.TABLE[1]
@inner
def _later(x):
    return scaled(x)
""",
    "handed": """
from featlift.jit import callback, compiled
from loops.inner import scaled
@callback("void(int64[::1])")
def scale(numbers):
    numbers[0] = scaled(numbers[0])
@compiled
def apply(loop, numbers):
    loop(numbers)
""",
    "apart": "from featlift.jit import compiled\n@compiled\ndef same(x):\n    return x",
}


def forget_package():
    for name in [name for name in sys.modules if name.partition(".")[0] == "loops"]:
        del sys.modules[name]
    jit_cache._file_digest.cache_clear()


@pytest.fixture
def package(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)  # Python would miss an edit within one second.
    (folder := tmp_path / "loops").mkdir()
    for name, source in SOURCES.items():
        (folder / f"{name}.py").write_text(source)
    yield folder
    forget_package()


def run_afresh():
    """The result, as a new process would find it, and the loops that had to be compiled."""
    forget_package()
    outer, apart, pairs = (importlib.import_module(f"loops.{name}") for name in ("outer", "apart", "pairs"))
    result = apart.same(outer.total(pairs.Pair(low=1, high=10)))
    return result, [loop.__name__ for loop in (outer.total, apart.same) if loop.stats.cache_misses]


@pytest.mark.parametrize(
    ("file", "old", "new", "expected"),
    [
        ("constants", "UNUSED = 0", "UNUSED = 1", (25, [])),
        ("constants", "FACTOR = 2", "FACTOR = 3", (35, ["total"])),
        ("constants", "[1, 5]", "[1, 6]", (26, ["total"])),
        ("inner", "FACTOR * x", "FACTOR + x", (17, ["total"])),
        ("pairs", "low: int\n    high: int", "high: int\n    low: int", (25, ["total"])),
    ],
)
def test_an_edit_in_another_file_recompiles_only_the_loops_that_it_reaches(package, file, old, new, expected):
    assert run_afresh() == (25, ["total", "same"])
    (package / f"{file}.py").write_text(SOURCES[file].replace(old, new))
    assert run_afresh() == expected


def test_a_callback_is_compiled_again_but_not_the_loop_that_it_is_handed_to(package):
    def run():
        forget_package()
        handed, numbers = importlib.import_module("loops.handed"), np.array([10])
        handed.apply(handed.scale(), numbers)
        return numbers[0], bool(handed.scale().cache_hits), bool(handed.apply.stats.cache_hits)

    assert [run(), run()] == [(20, False, False), (20, True, True)]
    (package / "constants.py").write_text("FACTOR = 3")
    assert run() == (30, False, True)


def test_a_loop_is_yet_to_be_kept_until_today_s_code_is_on_disk(package):
    def is_new():
        forget_package()
        return is_yet_to_be_kept(importlib.import_module("loops.outer").total)

    assert is_new()
    run_afresh()
    assert not is_new()
    (package / "constants.py").write_text(SOURCES["constants"].replace("2", "3"))
    assert is_new()


EXECUTE = """
import pathlib, sys
exec(compile(pathlib.Path(sys.argv[1]).read_text(), sys.argv[1], "exec"), names := {"__name__": "script"})
print(names["same"](3))
"""


def test_a_loop_outside_any_module_runs_a_second_time(package):
    """Numba would keep it under the name of a module that no later run can import."""
    assert [run_python(EXECUTE, package / "apart.py").strip() for _ in range(2)] == ["3", "3"]


def test_an_upgrade_replaces_the_old_code(package, monkeypatch):
    run_afresh()
    old = set(package.rglob("*.nbc"))
    monkeypatch.setattr(jit_cache, "_VERSIONS", ("another",))
    assert run_afresh() == (25, ["total", "same"])
    new = set(package.rglob("*.nbc"))
    assert len(new) == len(old) and not new & old


def run_python(script, *arguments, **environment):
    command = [sys.executable, "-W", "error::RuntimeWarning", "-c", script, *map(str, arguments)]
    process = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)
    assert process.returncode == 0, process.stderr
    return process.stdout


LIST_SOURCES = """
import importlib, pkgutil, featlift
for module in pkgutil.walk_packages(featlift.__path__, "featlift."):
    if "__main__" not in module.name:
        for value in vars(importlib.import_module(module.name)).values():
            if type(getattr(value, "_cache", None)).__name__ == "LoopCache":
                print(value.__name__, value._cache._sources)
"""


def test_every_loop_has_the_same_key_in_every_process():
    """A key that held an address, or the order of a set, would have each run compile again."""
    first, second = (run_python(LIST_SOURCES, PYTHONHASHSEED=seed) for seed in "12")
    assert first == second and "boost" in first


FIT = """
import pathlib, pickle, sys
path = pathlib.Path(sys.argv[1])
cases = pickle.loads(path.read_bytes())
path.write_bytes(pickle.dumps([model.fit(X, y).decision_function(X) for model, X, y in cases]))
"""


def test_the_loops_run_as_plain_python(tmp_path):
    table = np.random.default_rng(0).normal(size=(40, 4))
    signals, kinds = featlift.datasets.make_cylinder_bell_funnel(9, 0)
    cases = [
        (featlift.SupportFeatureClassifier(), table, table.sum(axis=1) > 0),
        (featlift.SignalClassifier(), signals[:, ::16], kinds),
    ]
    (path := tmp_path / "cases").write_bytes(pickle.dumps(cases))
    run_python(FIT, path, NUMBA_DISABLE_JIT="1")
    for (model, X, y), plain in zip(cases, pickle.loads(path.read_bytes()), strict=True):
        scores = model.fit(X, y).decision_function(X)
        # Rounding breaks ties between splits in other ways.
        np.testing.assert_allclose(plain, scores, atol=0.05 * scores.std())
