"""The grammar of Weka's ARFF: declared attributes, then rows, dense or sparse.

Tables and signals share it. Source: Weka's manual, the chapter "ARFF".
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from featlift.errors import InputError, require
from featlift.io.text import Text

Lines = Iterator[tuple[int, str]]

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]++)\s*+(.+)", re.IGNORECASE)
_BEFORE_COMMENT = re.compile(rf"""(?:(?<![^\s,{{])(?:{_QUOTED})|[^%])*+""")
_WEIGHT = re.compile(r"\{\s*+([\d.]++(?:[eE][+-]?\d++)?)\s*+\}$")
# A value, with its attribute's number before it if the row is sparse, and then a comma or the end.
_BEFORE_COMMA = re.compile(rf"""\s*+((?:\d++\s++)?(?:{_QUOTED})|(?!['"])[^,]*+)\s*+(,|$)""")
_WORD = re.compile(rf"""{_QUOTED}|[^\s,]++""")
_KINDS = {"real": "numeric", "integer": "numeric"} | {
    k: k for k in ("numeric", "string", "date", "relational")
}
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}


@dataclass(frozen=True)
class Attribute:
    """`kind` is "numeric", "nominal", "string", "date" or "relational".

    A nominal attribute has its `values`, a date may have a `pattern` in Java's notation, and a relational
    attribute has `members`: each of its cells holds rows of those, one a line.
    """

    name: str
    kind: str
    values: tuple[str, ...] = ()
    pattern: str = ""
    members: tuple[Attribute, ...] = ()


def numbered_lines(text: Text) -> Lines:
    """The lines that are neither blank nor comments, with their numbers."""
    stripped = enumerate((line.strip() for line in text.lines()), 1)
    return ((number, line) for number, line in stripped if line and not line.startswith("%"))


def read_attributes(lines: Lines, end: str = "@data") -> tuple[Attribute, ...]:
    """Read the header, which leaves the rows in `lines`."""
    attributes: list[Attribute] = []
    for number, line in lines:
        if line.lower().startswith(end):
            require(attributes, f"It declares no @attribute before {end}.")
            return tuple(attributes)
        if declared := _ATTRIBUTE.fullmatch(_without_comment(line)):
            attribute = _attribute(_unquoted(declared[1]), declared[2], number)
            if attribute.kind == "relational":
                require(end == "@data", f"Line {number:,} declares a relation within a relation.")
                attribute = replace(attribute, members=read_attributes(lines, "@end"))
            attributes.append(attribute)
        elif not line.lower().startswith("@relation"):
            raise InputError(f"Line {number:,} comes before {end}, and is no @relation or @attribute.")
    raise InputError(f"It has no {end} line, so it is not a whole ARFF file.")


def read_row(line: str, number: int, attributes: Sequence[Attribute]) -> tuple[list[str | None], float]:
    """A row's values and its weight. Only a bare ? is a gap, which becomes None.

    A date that a sparse row leaves out is "": Weka takes it for the start of 1970.
    """
    line, weight = _without_comment(line), 1.0
    if line.endswith("}") and (given := _WEIGHT.search(line, 1)):
        line, weight = line[: given.start()].rstrip(" \t,"), _weight(given[1], number)
    if line.startswith("{"):
        return _sparse_row(line, number, attributes), weight
    cells = _dense_cells(line, number, len(attributes))
    return [_value(cell) for cell in cells], weight


def _attribute(name: str, declared: str, number: int) -> Attribute:
    if declared.startswith("{"):
        listing = declared[1:].rsplit("}", 1)[0]
        values = _between_commas(listing) or []
        values = values if len(values) > 1 else _WORD.findall(listing)
        return Attribute(name, "nominal", tuple(map(_unquoted, filter(None, values))))
    word, *rest = declared.split(None, 1)
    require(word.lower() in _KINDS, f"Line {number:,} declares the type {word[:30]!r}, which ARFF lacks.")
    kind = _KINDS[word.lower()]
    return Attribute(name, kind, pattern=_unquoted(rest[0]) if rest and kind == "date" else "")


def _dense_cells(line: str, number: int, count: int) -> list[str]:
    """Weka parts values by any run of commas and blanks. Other programs leave a value's spaces unquoted."""
    cells = _between_commas(line)
    if cells and len(cells) >= count and not any(cells[count:]):
        return cells[:count]
    words = _WORD.findall(line)
    if len(words) != count or not all(map(_is_closed, words)):
        require(cells, f"Line {number:,} opens a quote that is not closed at the end of its value.")
        found = len(cells) if cells and len(cells) > 1 else len(words)
        raise InputError(f"Line {number:,} has {found} values for {count} attributes.")
    return words


def _sparse_row(line: str, number: int, attributes: Sequence[Attribute]) -> list[str | None]:
    """It leaves out zeros, and the zero of a nominal attribute is its first value."""
    require(line.endswith("}"), f"Line {number:,} opens a sparse row with {{, but does not end in }}.")
    row: list[str | None] = [
        each.values[0] if each.values else "0" if each.kind == "numeric" else "" for each in attributes
    ]
    for entry in filter(None, _between_commas(line[1:-1]) or [line]):
        found = re.fullmatch(r"([0-9]{1,9})\s+(.+)", entry)
        if not found or int(found[1]) >= len(row) or not _is_closed(found[2]):
            raise InputError(f"Line {number:,} holds {entry[:30]!r}, not an attribute's number and a value.")
        row[int(found[1])] = _value(found[2])
    return row


def _between_commas(line: str) -> list[str] | None:
    """The cells, still quoted; None if a quote does not end at a comma."""
    if "'" not in line and '"' not in line:
        return [cell.strip() for cell in line.split(",")]
    cells, position = [], 0
    while cell := _BEFORE_COMMA.match(line, position):
        cells.append(cell[1].strip())
        if not cell[2]:
            return cells
        position = cell.end()
    return None


def _without_comment(line: str) -> str:
    kept = _BEFORE_COMMENT.match(line) if "%" in line else None
    return kept[0].rstrip() if kept else line


def _weight(text: str, number: int) -> float:
    try:
        return float(text)
    except ValueError:
        raise InputError(f"Line {number:,} has the weight {text[:30]!r}, which is not a number.") from None


def _is_closed(cell: str) -> bool:
    return not cell.startswith(("'", '"')) or bool(re.fullmatch(_QUOTED, cell))


def _value(cell: str) -> str | None:
    return None if cell in ("?", "") else _unquoted(cell)


def _unquoted(cell: str) -> str:
    if not cell.startswith(("'", '"')):
        return cell
    return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), cell[1:-1])
