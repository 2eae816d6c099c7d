"""Bytes to text: the one place where files are unpacked and decoded."""

import codecs
import gzip
import io
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, NamedTuple

import charset_normalizer
import numpy as np

from featlift.errors import InputError, option, require

MAX_LINE_LENGTH = 2**25

_MOST_QUOTED_BYTES = 2**20
_SAMPLE_BYTES = 2**22
# Detection cannot tell one Windows code page from another on a few accented words, so it gets no choice.
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]


@dataclass(frozen=True)
class Text:
    """An open file whose lines all end in a line feed."""

    file: IO[str]
    raw: IO[bytes]
    size: int

    @property
    def done(self) -> float:
        return self.raw.tell() / max(1, self.size)

    def line(self) -> str:
        line = self.file.readline(MAX_LINE_LENGTH + 1)
        require(len(line) <= MAX_LINE_LENGTH, f"A line is over the limit of {MAX_LINE_LENGTH:,} characters.")
        return line

    def lines(self) -> Iterator[str]:
        return iter(self.line, "")

    def block(self, size: int) -> str:
        """Whole lines, of about `size` characters in all."""
        return self.file.read(size) + self.line()


class Block(NamedTuple):
    """Whole lines in UTF-8, numbered from `first_line`. `done` is the share of the file up to their end."""

    data: bytes
    first_line: int
    n_lines: int
    done: float


def plain_suffix(path: Path) -> str:
    """The suffix that names the format, in lower case and without .gz."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def detect_encoding(path: Path) -> str:
    with _opened(path) as (_, unpacked):
        sample = unpacked.read(_SAMPLE_BYTES)
    if len(sample) == _SAMPLE_BYTES:  # Do not cut a character in two.
        sample = sample[: sample.rfind(b"\n") // 2 * 2 or None].rstrip(bytes(range(128, 256)))
    matches = charset_normalizer.from_bytes(sample, cp_isolation=_ENCODINGS, threshold=100, steps=1)
    fitting = {name for match in matches for name in match.could_be_from_charset}
    encoding = "utf_16" if any(match.bom and match.encoding == "utf_16" for match in matches) else "cp1252"
    return "utf-8-sig" if "utf_8" in fitting else encoding


@contextmanager
def open_text(path: Path, encoding: str = "") -> Iterator[Text]:
    """Open a text file, gzipped or not, in the given encoding or the one detected."""
    encoding = encoding or detect_encoding(path)
    with _opened(path) as (raw, unpacked):
        try:
            file = io.TextIOWrapper(unpacked, encoding)
        except LookupError:
            raise InputError(f"There is no encoding {encoding!r}. Try utf-8, utf-16 or cp1252.") from None
        try:
            yield Text(file, raw, path.stat().st_size)
        except UnicodeError:
            raise undecodable(encoding) from None


def undecodable(encoding: str) -> InputError:
    name = encoding.removesuffix("-sig")
    return InputError(f"Not all of it is {name} text. Save it as UTF-8 or give {option('encoding')}.")


def utf8_blocks(path: Path, encoding: str, size: int, skipped: int) -> Iterator[Block]:
    """The lines after the first `skipped`, in blocks of about `size` bytes that end outside double quotes.

    Text that is in UTF-8 already is not decoded, so it is not checked either.
    """
    with open_text(path, encoding) as text:
        stream = text.file.buffer  # type: ignore[attr-defined]
        start = stream.peek(2**12)
        is_ready = codecs.lookup(encoding).name.startswith("utf-8") and b"\r" not in start.replace(
            b"\r\n", b""
        )

        def read_line() -> bytes:
            line = stream.readline(4 * MAX_LINE_LENGTH) if is_ready else text.line().encode()
            require(
                len(line) <= MAX_LINE_LENGTH, f"A line is over the limit of {MAX_LINE_LENGTH:,} characters."
            )
            return line

        first_line = 1 + sum(bool(read_line()) for _ in range(skipped))
        while data := (stream.read(size) if is_ready else text.file.read(size).encode()) + read_line():
            data = _closing_quotes(data, read_line).removeprefix(codecs.BOM_UTF8)
            data = data if data.endswith(b"\n") else data + b"\n"
            if b"\r" in data and _count(data, b"\r") != data.count(b"\r\n"):
                data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
            block = Block(data, first_line, _count(data, b"\n"), text.done)
            first_line += block.n_lines
            yield block


def _closing_quotes(data: bytes, read_line: Callable[[], bytes]) -> bytes:
    """Read on while a quote is open, but no further than a cell can reach: it may be a stray one."""
    lines, n_quotes, n_added = [data], _count(data, b'"') if b'"' in data else 0, 0
    while n_quotes % 2 and n_added < _MOST_QUOTED_BYTES and (line := read_line()):
        lines.append(line)
        n_quotes, n_added = n_quotes + line.count(b'"'), n_added + len(line)
    return b"".join(lines)


def _count(data: bytes, mark: bytes) -> int:
    """Several times as fast as `bytes.count`, and other threads run meanwhile."""
    return int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord(mark)))


@contextmanager
def _opened(path: Path) -> Iterator[tuple[IO[bytes], IO[bytes]]]:
    with path.open("rb") as raw:
        yield raw, gzip.GzipFile(fileobj=raw) if raw.peek(2)[:2] == b"\x1f\x8b" else raw  # type: ignore[misc]
