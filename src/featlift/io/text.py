"""Bytes to text: the one place where files are unpacked and decoded."""

from __future__ import annotations

import gzip
import io
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import charset_normalizer

from featlift.errors import InputError, option, require

MAX_LINE_LENGTH = 2**25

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
            raise InputError(
                f"Not all of it is {encoding.removesuffix('-sig')} text. "
                f"Save it as UTF-8 or give {option('encoding')}."
            ) from None


@contextmanager
def _opened(path: Path) -> Iterator[tuple[IO[bytes], IO[bytes]]]:
    with path.open("rb") as raw:
        yield raw, gzip.GzipFile(fileobj=raw) if raw.peek(2)[:2] == b"\x1f\x8b" else raw  # type: ignore[misc]
