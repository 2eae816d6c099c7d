"""The benchmark tables: those of the data folder with their protocol, and simulated ones."""

import runpy
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd


def protocol(data: Path) -> SimpleNamespace:
    """`load_table`, `splits`, `whole_split` and `table_scores`, as behind the peers' recorded figures."""
    return SimpleNamespace(**runpy.run_path(str(data / "peers" / "protocol.py")))


def table_paths(data: Path) -> dict[str, Path]:
    return {path.name.split(".")[0]: path for path in sorted(data.glob("data/tables/*/*.csv*"))}


def suite_paths(data: Path) -> dict[str, Path]:
    """The 29 tables that the headline figures average over."""
    return {
        name: path
        for name, path in table_paths(data).items()
        if path.parent.name in ("paper", "suite") and name != "leukemia"
    }


def make_table(rows: int, columns: int, classes: int, categories: int, seed: int) -> tuple:
    """Each class's score is a wave, a product and a step of the first eight columns, plus Gumbel noise."""
    rng, fixed = np.random.default_rng(seed), np.random.default_rng(0)
    X = rng.standard_normal((rows, columns), np.float32)
    parts = np.column_stack([X[:, 1], np.sin(2 * X[:, 2]), X[:, 3] * X[:, 4], X[:, 5:8].min(axis=1) > -0.7])
    scores = 2 * parts @ fixed.normal(size=(4, classes)) + rng.gumbel(size=(rows, classes))
    table = pd.DataFrame(X, columns=[f"x{place}" for place in range(columns)])
    if categories:
        codes = rng.integers(categories, size=rows)
        scores[:, 0] += 3 * fixed.normal(size=categories)[codes]
        table["x0"] = pd.Series(codes).map("shop {}".format)
    return table, scores.argmax(axis=1)
