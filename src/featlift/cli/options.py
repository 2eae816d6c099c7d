"""The arguments and the groups of options that several commands share. An option is one line here."""

from __future__ import annotations

import shlex
from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, ClassVar

from typer import Argument, Option

from featlift.atomic import require_writable
from featlift.errors import require

if TYPE_CHECKING:
    from featlift.io.formats.source import FileOptions
    from featlift.io.signals.recordings import CutRequest

# The settings whose flag is not just their name in Python.
_FLAGS = {
    "sample_weight": "weights",
    "random_state": "seed",
    "time_column": "time",
    "length": "window",
    "recording_column": "recording",
}


class Task(StrEnum):
    classification = "classification"
    regression = "regression"


class Loss(StrEnum):
    squared = "squared"
    poisson = "poisson"
    gamma = "gamma"
    tweedie = "tweedie"


class Mark(StrEnum):
    point = "point"
    comma = "comma"


class Order(StrEnum):
    day_first = "day-first"
    month_first = "month-first"


Data = Annotated[
    Path,
    Argument(
        metavar="DATA",
        help="A table (CSV, Parquet, Excel, ARFF, Stata), a signal file, a recording or a folder.",
    ),
]
ModelPath = Annotated[Path, Argument(metavar="MODEL", help="A file that fit wrote.")]
Positive = Annotated[str, Option(metavar="CLASS", help="The class, or the event, that is to be detected.")]
Threshold = Annotated[
    float | None, Option(metavar="P", help="Predict the positive class from this probability up.")
]
Columns = list[str] | None
Span = tuple[float, float] | None


@dataclass(frozen=True)
class MainOptions:
    """The few that a newcomer needs, which come first."""

    target: Annotated[str, Option(metavar="COLUMN", help="The column to predict.")] = ""
    signals: Annotated[bool, Option("--signals", help="Each row is one signal.")] = False
    groups: Annotated[
        str, Option(metavar="COLUMN", help="Marks rows that belong together, as a patient's do.")
    ] = ""
    max_terms: Annotated[int | None, Option(metavar="N", min=1, help="Keep at most N readable features.")] = (
        None
    )


@dataclass(frozen=True)
class ColumnOptions:
    heading: ClassVar[str] = "Columns"

    drop: Annotated[Columns, Option(metavar="COLUMN", help="Leave a column out. Repeatable.")] = None
    categorical: Annotated[Columns, Option(metavar="COLUMN", help="Read as categories. Repeatable.")] = None
    numeric: Annotated[Columns, Option(metavar="COLUMN", help="Read as numbers. Repeatable.")] = None
    weights: Annotated[str, Option(metavar="COLUMN", help="How much each row counts.")] = ""


@dataclass(frozen=True)
class OutcomeOptions:
    heading: ClassVar[str] = "The outcome"

    task: Annotated[Task | None, Option(help="Override what the target's values suggest.")] = None
    positive: Positive = ""
    threshold: Threshold = None
    loss: Annotated[Loss | None, Option(help="poisson for counts; gamma or tweedie for costs.")] = None
    exposure: Annotated[str, Option(metavar="COLUMN", help="What a count is over, such as years.")] = ""
    event: Annotated[
        str, Option(metavar="COLUMN", help="Survival: whether the target, a time, ended in the event.")
    ] = ""


@dataclass(frozen=True)
class ScoringOptions:
    heading: ClassVar[str] = "Scoring"

    test: Annotated[Path | None, Option(metavar="FILE", help="Score on this file, not in folds.")] = None
    by: Annotated[str, Option(metavar="COLUMN", help="Also score each of this column's values.")] = ""


@dataclass(frozen=True)
class RecordingOptions:
    heading: ClassVar[str] = "Recordings and signals"

    recording: Annotated[str, Option(metavar="COLUMN", help="Tells a long table's recordings apart.")] = ""
    window: Annotated[float | None, Option(metavar="SECONDS", help="Cut windows of this length.")] = None
    step: Annotated[float | None, Option(metavar="SECONDS", help="From one window to the next.")] = None
    epoch: Annotated[Span, Option(metavar="START STOP", help="Cut around each event, in seconds.")] = None
    time: Annotated[str, Option(metavar="COLUMN", help="A long table's time stamps.")] = ""
    sfreq: Annotated[float | None, Option(metavar="HZ", help="The sampling rate, if none is given.")] = None

    def cut_request(self) -> CutRequest:
        from featlift.io.signals.recordings import CutRequest

        return CutRequest(self.window, self.step, self.epoch, self.recording, self.time, self.sfreq)


@dataclass(frozen=True)
class TrainingRecordingOptions(RecordingOptions):
    """In training, an ordinary table may have a time too."""

    time: Annotated[
        str,
        Option(
            metavar="COLUMN",
            help="The rows' dates, for a model of later rows. Or a long table's time stamps.",
            rich_help_panel=ColumnOptions.heading,
        ),
    ] = ""


@dataclass(frozen=True)
class AxisOptions:
    heading: ClassVar[str] = RecordingOptions.heading

    axis_name: Annotated[str | None, Option(metavar="NAME", help="Such as 'wavelength, nm'.")] = None


@dataclass(frozen=True)
class ModelOptions:
    heading: ClassVar[str] = "The model"

    interactions: Annotated[
        int | None, Option(metavar="N", min=0, help="A curve for each column, and up to N pairs of columns.")
    ] = None
    increasing: Annotated[
        Columns, Option(metavar="COLUMN", help="More of it never lowers the answer. Repeatable.")
    ] = None
    decreasing: Annotated[
        Columns, Option(metavar="COLUMN", help="More of it never raises the answer. Repeatable.")
    ] = None
    seed: Annotated[int, Option(metavar="N", min=0, max=2**32 - 1, help="The seed of folds and trees.")] = 0


@dataclass(frozen=True)
class ResourceOptions:
    heading: ClassVar[str] = "Resources"

    memory: Annotated[str, Option(metavar="SIZE", help="The most memory to use on a table, such as 2GB.")] = (
        ""
    )
    device: Annotated[str, Option(metavar="NAME", help="cpu, or cuda for a GPU.")] = "cpu"


@dataclass(frozen=True)
class FormatOptions:
    heading: ClassVar[str] = "The file's format, where it cannot be told from the file"

    encoding: Annotated[str, Option(metavar="NAME", help="The text's encoding, such as cp1250.")] = ""
    separator: Annotated[str, Option(metavar="MARK", help="The mark between cells, or tab or space.")] = ""
    no_header: Annotated[bool, Option("--no-header", help="The first row is data: 'column 1' and so on.")] = (
        False
    )
    sheet: Annotated[str, Option(metavar="NAME", help="The workbook's sheet.")] = ""
    decimal: Annotated[Mark | None, Option(help="The decimal mark.")] = None
    dates: Annotated[Order | None, Option(help="The order in dates such as 01/02/2024.")] = None

    def file_options(self) -> FileOptions:
        from featlift.io.formats.source import FileOptions

        separator = {"tab": "\t", r"\t": "\t", "space": " "}.get(self.separator, self.separator)
        is_mark = len(separator) < 2 and separator.isascii() and separator not in ('"', "\r", "\n")
        require(is_mark, f"--separator must be one mark, such as ';', or tab or space, not {separator!r}.")
        mark = {None: "", Mark.point: ".", Mark.comma: ","}[self.decimal]
        order = self.dates.value if self.dates else ""
        return FileOptions(self.encoding, separator, self.sheet, mark, order, self.no_header)


@dataclass(frozen=True)
class TrainingOptions:
    """All that `fit` and `evaluate` share, in the order of `--help`."""

    main: MainOptions
    columns: ColumnOptions
    outcome: OutcomeOptions
    model: ModelOptions
    scoring: ScoringOptions
    recordings: TrainingRecordingOptions
    axis: AxisOptions
    resources: ResourceOptions
    format: FormatOptions


def as_flag(name: str, value: object) -> str:
    """A setting that the library's messages name, as it is typed after a command."""
    flag = _FLAGS.get(name, name).replace("_", "-")
    if value is False:
        return f"--no-{flag}"
    return f"--{flag}" if value is None or value is True else f"--{flag} {shlex.quote(str(value))}"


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
