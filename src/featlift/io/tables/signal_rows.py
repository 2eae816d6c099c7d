"""Whether a table's columns can be the samples of one signal a row."""

import re
from collections import Counter
from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd

from featlift.errors import listed, option, require
from featlift.signals.recordings.clock import is_named_like_time

_NUMBER = re.compile(r"[-+]?\d[\d.,]*([eE][-+]?\d+)?")
_LOOKED_AT_ROWS = 2000
# The share of the columns that must be numbered alike, for the rest to stand out.
_SERIES_SHARE = 0.7
_LEAST_RUN = 10


def require_one_signal_a_row(columns: pd.DataFrame, y: np.ndarray) -> None:
    """Refuse a long table. `columns` are all but the target and those that the user left out."""
    labels = pd.factorize(y[:_LOOKED_AT_ROWS])[0]
    is_same = np.diff(labels) == 0
    if is_same.sum() < _LEAST_RUN * max(1, (~is_same).sum()) or _are_mostly_numbers(list(columns)):
        return
    head = columns.iloc[:_LOOKED_AT_ROWS]
    clocks = [name for name in head if _is_clock(head[name])]
    sign = f"{clocks[0]!r} rises in even steps" if clocks else "each row is much like the last"
    require(
        not clocks and not _runs_down(head.select_dtypes("number").to_numpy(float), labels),
        f"This looks like a long table, with one sample a row: {sign}. But {option('signals')} takes each "
        f"row for a whole signal. Give {option('recording_column', 'COLUMN')} or "
        f"{option('length', 'SECONDS')} instead.",
    )


def require_only_samples(names: Sequence[str], vouched: Collection[str]) -> None:
    """Refuse a column such as `age` among those that are numbered, unless the user `vouched` for it."""
    stems = [_NUMBER.sub("", name).strip(".") for name in names]
    counts = Counter(stems)
    strays = [name for name, stem in zip(names, stems, strict=True) if counts[stem] < 3]
    is_series = len(strays) <= (1 - _SERIES_SHARE) * len(names)
    strays = [name for name in strays if name not in vouched and not name.startswith("Unnamed: ")]
    require(
        not (is_series and strays),
        f"Unlike the other columns, {listed(strays)} is not named as a sample of the signal is. Leave it out "
        f"with {option('drop')} or, if it is a sample, say so with {option('numeric')}.",
    )


def _are_mostly_numbers(names: Sequence[str]) -> bool:
    """Such as wavelengths. Channels may be numbered too, but seldom so many."""
    return sum(bool(_NUMBER.fullmatch(name)) for name in names) > max(16, len(names) / 2)


def _is_clock(column: pd.Series) -> bool:
    if not is_named_like_time(str(column.name)) or column.dtype.kind not in "iufmM":
        return False
    steps = column.diff().dropna()
    usual = steps.median()
    return bool(usual > usual * 0 and ((steps - usual).abs() < usual / 2).mean() > 0.8)


def _runs_down(values: np.ndarray, labels: np.ndarray) -> bool:
    """Whether values resemble those in the row before, and clearly more than those in the column before."""
    centred = pd.DataFrame(values)
    centred = centred - centred.groupby(labels).transform("mean")
    centred = centred.loc[:, centred.std() > 0]
    if centred.shape[1] < 2 or len(centred) < 10 * _LEAST_RUN:
        return False
    scaled = np.nan_to_num((centred / centred.std()).to_numpy())
    down = np.median((scaled[1:] * scaled[:-1]).mean(axis=0))
    across = np.median(abs((scaled[:, 1:] * scaled[:, :-1]).mean(axis=0)))
    return bool(down > 0.5 and 1 - down < (1 - across) / 2)
