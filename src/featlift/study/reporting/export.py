"""A result's frames as CSV files that stand on their own."""

import numpy as np
import pandas as pd

from featlift.atomic import PathLike
from featlift.errors import require
from featlift.io.output.csv_writer import write_csv
from featlift.study.design.cohort import EVERYONE
from featlift.study.result import StudyResult

_UNKNOWN_UNIT = "as given"
_BY_SCOPE = {
    "findings": ("findings", "across_subjects", "population"),
    "intervals": ("intervals", "shared_intervals", "population_intervals"),
}
_TABLES = (*_BY_SCOPE["findings"], *_BY_SCOPE["intervals"], "difference_waves", "agreement")


def write_table(study: StudyResult, path: PathLike, name: str) -> None:
    require(name in _TABLES, f"table must be one of {_TABLES}, not {name!r}.")
    table = _in_every_scope(study, name) if name in _BY_SCOPE else getattr(study, name)
    write_csv(path, table if name == "agreement" else _with_units(study, table))


def difference_waves(study: StudyResult) -> pd.DataFrame:
    layout, parts = study.layout, []
    for subject, waves in study.waves.items():
        wave, channels = waves.difference, np.sort(waves.ranking)
        low, high = np.hstack([wave.band(channel) for channel in channels])
        of_rows = np.repeat(channels, layout.n_times)
        columns = {
            "subject": pd.Series([subject]).repeat(len(of_rows)).array,
            "channel": np.array(layout.channel_names, dtype=object)[of_rows],
            "time": np.tile(layout.sample_times, len(channels)),
            "difference": wave.values[channels].ravel(),
            "standard_error": wave.errors[channels].ravel(),
            "low": low,
            "high": high,
            "unit": np.array(layout.channel_units, dtype=object)[of_rows],
        }
        parts.append(pd.DataFrame(columns))
    return pd.concat(parts, ignore_index=True)


def _in_every_scope(study: StudyResult, name: str) -> pd.DataFrame:
    own, across, population = (getattr(study, frame) for frame in _BY_SCOPE[name])
    scopes = {
        "between subjects" if study.method.between_subjects else "subject": own,
        "across subjects": across.assign(subject=EVERYONE),
        "population": population.assign(subject=EVERYONE),
    }
    columns = dict.fromkeys([*own, "subjects", "opposed", "scope"])
    parts = [table.assign(scope=scope) for scope, table in scopes.items()]
    return pd.concat([part for part in parts if len(part)] or parts[:1]).reindex(columns=list(columns))


def _with_units(study: StudyResult, table: pd.DataFrame) -> pd.DataFrame:
    first, second = study.conditions
    time_unit = "sample" if study.layout.times is None else study.layout.time_unit or _UNKNOWN_UNIT
    units = table["unit"].replace("", _UNKNOWN_UNIT)
    return table.assign(unit=units, time_unit=time_unit, contrast=f"{second} minus {first}")
