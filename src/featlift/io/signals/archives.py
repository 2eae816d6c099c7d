"""The text formats of the UCR and UEA archives: .tsv, .ts and relational ARFF."""

import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from featlift.errors import InputError, listed, option, require
from featlift.io.formats.arff_syntax import Attribute, numbered_lines, read_attributes, read_row
from featlift.io.signals.signal_file import SignalFile
from featlift.io.signals.stamps import Stamped, on_one_grid, parse_stamps
from featlift.io.text import open_text
from featlift.signals.inputs import as_signals
from featlift.signals.layout import is_monotonic
from featlift.signals.recordings.long_table import GAP_WORDS

_SUMS = frozenset({"total", "sum", "mean", "average"})
_STAMPED_SAMPLE = re.compile(r"\(([^(),]*),([^(),]*)\)")
# A stamp that is a date has colons too.
_BETWEEN_STAMPED = re.compile(r"(?<=\))\s*:")


def _lines(path: Path) -> Iterator[tuple[int, str]]:
    """The numbered lines that are not blank."""
    with open_text(path) as text:
        for number, line in enumerate(text.lines(), 1):
            if line.strip():
                yield number, line.rstrip("\n")


def _bare(cell: str) -> str:
    """Without the spaces and quotes that a spreadsheet may add."""
    cell = cell.strip()
    return cell[1:-1].replace('""', '"').strip() if len(cell) > 1 and cell[0] == cell[-1] == '"' else cell


def _folded(word: str) -> str:
    return unicodedata.normalize("NFC", word.lower())


def _samples(cells: list[str], line: int) -> np.ndarray:
    try:
        return np.array(cells, dtype=np.float64)
    except ValueError:
        return np.array([_sample(_bare(cell), line) for cell in cells])


def _sample(cell: str, line: int) -> float:
    try:
        return np.nan if cell.lower() in GAP_WORDS else float(cell.replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        raise InputError(
            f"Line {line} holds {cell[:30]!r}, which is not a number. Samples have a decimal point, and "
            f"gaps are NaN or ?. For a table with a header, name its label column with {option('target')}."
        ) from None


def _labels(words: list[str]) -> np.ndarray:
    """Whole numbers where that changes no label's spelling, so that 10 sorts after 9. None marks a gap."""
    text = np.array(words)
    if (unknown := np.isin(text, ["?", "NaN", "nan"])).any():
        return np.where(unknown, np.array(None), text)
    try:
        numbers = text.astype(np.int64)
    except ValueError, OverflowError:
        return text
    return numbers if (numbers.astype(str) == text).all() else text


def read_ucr(path: Path) -> SignalFile:
    """One signal a line, separated by tabs, with its label first."""
    words, rows = [], []
    for number, line in _lines(path):
        label, *cells = line.rstrip("\t ").split("\t")
        require(cells, f"Line {number} has no tab. Each line is a label, then its samples, between tabs.")
        require(label.strip(), f"Line {number} has no label in its first column.")
        words.append(_bare(label))
        rows.append(_samples(cells, number))
    require(rows, "The file holds no signals.")
    require(
        len(rows) < 2
        or len(rows[0]) < 4
        or words.count(words[0]) > 1
        or not is_monotonic(rows[0])
        or is_monotonic(rows[1]),
        f"The first line looks like a header. Name the label column with {option('target')}, "
        "or remove that line.",
    )
    require(
        words[-1].lower() not in _SUMS or words.count(words[-1]) > 1,
        f"The last line, {words[-1][:30]!r}, looks like a sum of the others. Remove it.",
    )
    require(
        len(rows) < 3 or len(rows[-1]) >= len(rows[0]) or len({len(row) for row in rows[:-1]}) > 1,
        "Only the last line is short, as if the file were cut off. If it is whole, pad that line with NaN.",
    )
    return SignalFile(as_signals(rows), _labels(words))


def read_ts(path: Path) -> SignalFile:
    """The format of the UEA archive: @ headers, then channels between colons, then the label."""
    lines = ((number, line) for number, line in _lines(path) if not line.startswith(("#", "%")))
    header = {}
    for number, line in lines:
        key, *values = line.split()
        require(key.startswith("@"), f"Line {number} comes before @data, and is no @ header.")
        if key.lower() == "@data":
            break
        header[key.lower()] = values
    switched_on = {key for key, values in header.items() if values and values[0].lower() == "true"}
    has_labels, has_stamps = bool({"@classlabel", "@targetlabel"} & switched_on), "@timestamps" in switched_on
    declared = {_folded(word) for word in header.get("@classlabel", [])[1:]}
    words, rows, stamped = [], [], []
    for number, line in lines:
        channels = _BETWEEN_STAMPED.split(line) if has_stamps else line.split(":")
        if has_labels:
            words.append(channels.pop().strip())
            require(channels and words[-1], f"Line {number} does not end in a colon and a label.")
            known = not declared or _folded(words[-1]) in declared
            require(known, f"Line {number} ends in {words[-1][:30]!r}, which @classLabel does not list.")
        if has_stamps:
            stamped.append([_stamped(channel, number) for channel in channels])
            continue
        samples = [_samples(channel.split(","), number) for channel in channels]
        require(len(set(map(len, samples))) == 1, f"The channels on line {number} differ in length.")
        rows.append(np.stack(samples) if len(samples) > 1 else samples[0])
    require(rows or stamped, "The file holds no signals after @data.")
    signals = on_one_grid(stamped) if has_stamps else as_signals(rows)
    return SignalFile(
        signals, _labels(words) if has_labels else None, is_numeric="@targetlabel" in switched_on
    )


def _stamped(channel: str, line: int) -> Stamped:
    pairs = _STAMPED_SAMPLE.findall(channel)
    is_whole = pairs and not _STAMPED_SAMPLE.sub("", channel).strip(", \t")
    require(is_whole, f"Line {line} must hold pairs such as (0,1.5), since the file has @timeStamps.")
    stamps, cells = map(list, zip(*pairs, strict=True))
    return Stamped(*parse_stamps(stamps, line), _samples(cells, line), line)


def is_relational(path: Path) -> bool:
    """Whether an ARFF file has rows within its cells. A damaged one is left to the tables' reader."""
    try:
        with open_text(path) as text:
            return any(each.members for each in read_attributes(numbered_lines(text)))
    except InputError, OSError, EOFError:
        return False


def read_relational(path: Path) -> SignalFile:
    """One relational attribute holds a signal, a channel to a line. The last other attribute is the label."""
    with open_text(path) as text:
        lines = numbered_lines(text)
        attributes = read_attributes(lines)
        bags = [each.name for each in attributes if each.members]
        require(
            len(bags) == 1, f"Signals need one relational attribute, but it has {listed(bags) or 'none'}."
        )
        rows = {number: read_row(line, number, attributes)[0] for number, line in lines}
    require(rows, "The file holds no signals after @data.")
    columns = dict(zip(attributes, zip(*rows.values(), strict=True), strict=True))
    bag = next(each for each in attributes if each.members)
    signals = [_bag(cell, number, bag) for number, cell in zip(rows, columns.pop(bag), strict=True)]
    others = {each.name: _labels([cell or "?" for cell in cells]) for each, cells in columns.items()}
    return SignalFile(as_signals(signals), next(reversed(others.values()), None), others)


def _bag(cell: str | None, line: int, bag: Attribute) -> np.ndarray:
    channels = [read_row(row, line, bag.members)[0] for row in (cell or "").splitlines() if row.strip()]
    require(channels, f"Line {line} holds no signal.")
    return np.array([_samples([value or "?" for value in channel], line) for channel in channels])
