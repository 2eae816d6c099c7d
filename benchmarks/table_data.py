"""The benchmark tables, and the protocol that comes with them in the data folder."""

from __future__ import annotations

import runpy
from pathlib import Path
from types import SimpleNamespace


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
