"""The arguments that several commands share."""

from __future__ import annotations

from collections.abc import Iterable
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from featlift.atomic import require_writable
from featlift.errors import require

if TYPE_CHECKING:
    from featlift.io.formats.source import FileOptions


class Task(StrEnum):
    classification = "classification"
    regression = "regression"


class Mark(StrEnum):
    point = "point"
    comma = "comma"


class Order(StrEnum):
    day_first = "day-first"
    month_first = "month-first"


Data = Annotated[
    Path,
    Argument(
        metavar="DATA", help="A table (CSV, TSV, Parquet, xlsx, ARFF), a signal file or a folder of epochs."
    ),
]
ModelPath = Annotated[Path, Argument(metavar="MODEL", help="A file that fit wrote.")]

Target = Annotated[str, Option(metavar="COLUMN", help="The column to predict.")]
Signals = Annotated[bool, Option("--signals", help="Each row is one signal.")]
Groups = Annotated[
    str, Option(metavar="COLUMN", help="Marks rows that belong together, such as a patient's.")
]
MaxTerms = Annotated[int | None, Option(metavar="N", min=1, help="Keep at most N readable features.")]
Drop = Annotated[list[str] | None, Option(metavar="COLUMN", help="Leave a column out. Repeatable.")]
Categorical = Annotated[list[str] | None, Option(metavar="COLUMN", help="Read as categories. Repeatable.")]
Numeric = Annotated[list[str] | None, Option(metavar="COLUMN", help="Read as numbers. Repeatable.")]
Positive = Annotated[str, Option(metavar="CLASS", help="The class that is to be detected.")]
TaskChoice = Annotated[Task | None, Option(help="Override what the target's values suggest.")]
Memory = Annotated[str, Option(metavar="SIZE", help="The most memory to use on a table, such as 2GB.")]
Device = Annotated[str, Option(metavar="NAME", help="cpu, or cuda for a GPU.")]

Encoding = Annotated[str, Option(metavar="NAME", help="The text's encoding, such as cp1250.")]
Separator = Annotated[str, Option(metavar="MARK", help="The mark between cells, or the word tab.")]
Sheet = Annotated[str, Option(metavar="NAME", help="The workbook's sheet.")]
Decimal = Annotated[Mark | None, Option(help="The decimal mark.")]
Dates = Annotated[Order | None, Option(help="The order in dates such as 01/02/2024.")]


def file_options(
    encoding: str, separator: str, sheet: str, decimal: Mark | None, dates: Order | None
) -> FileOptions:
    from featlift.io.formats.source import FileOptions

    separator = "\t" if separator in ("tab", r"\t") else separator
    is_mark = len(separator) < 2 and separator.isascii() and separator not in ('"', "\r", "\n")
    require(is_mark, f"--separator must be one mark, such as ';', or the word tab, not {separator!r}.")
    mark = {None: "", Mark.point: ".", Mark.comma: ","}[decimal]
    return FileOptions(encoding, separator, sheet, mark, dates.value if dates else "")


def require_new_outputs(outputs: Iterable[Path | None], inputs: Iterable[Path]) -> None:
    """Refuse, before any long work, an output that cannot be written or would replace a file in use."""
    taken = list(inputs)
    for output in filter(None, outputs):
        require_writable(output)
        for other in taken:
            is_same = output.is_file() and other.is_file() and output.samefile(other)
            require(
                not is_same and (output.resolve() != other.resolve() or output.exists()),
                f"Writing {output} would replace {other}, which this command also uses. Choose another name.",
            )
        taken.append(output)
