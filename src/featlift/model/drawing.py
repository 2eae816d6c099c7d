"""What all plots share: their colours, and users' text made safe to draw."""

import unicodedata
from collections import Counter
from collections.abc import Iterable
from itertools import accumulate
from textwrap import wrap
from typing import Any

import numpy as np

from featlift.model.words import printable

# Okabe and Ito's colours, which stay apart under colour blindness.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#b8a800")
LOWERS, RAISES, GREY = COLOURS[0], COLOURS[1], "#8a9099"


def shortened(text: object, width: int) -> str:
    """Printable text of at most `width` letters, a wide letter counting as two. Names differ at both ends."""
    text = printable(text)
    ends = list(accumulate(1 + (unicodedata.east_asian_width(char) in "WF") for char in text))
    if not ends or ends[-1] <= width:
        return text
    head = sum(end < width * 2 // 3 for end in ends)
    tail = sum(ends[-1] - end <= width // 3 for end in ends[:-1])
    return f"{text[:head]}…{text[len(text) - tail :]}"


def quoted(name: object) -> str:
    """A name for a sentence, where it can wrap."""
    return f"“{printable(name)}”"


def label(text: object, width: int = 28) -> str:
    """Matplotlib would read $...$ as mathematics, and leave a name that starts with _ out of a legend."""
    text = shortened(text, width).replace("$", r"\$")
    return f" {text}" if text.startswith("_") else text


def distinct_labels(texts: Iterable[object], width: int = 28) -> list[str]:
    """Names that would be cut to the same label stay whole, on several lines."""
    names = list(map(printable, texts))
    counts = Counter(label(name, width) for name in names)
    lines = ([name] if counts[label(name, width)] == 1 else wrap(name, width) for name in names)
    return ["\n".join(label(line, width) for line in own) for own in lines]


def time_axis(layout: Any, length: int) -> tuple[np.ndarray, str]:
    """The places of `length` samples, and their axis's name. Signals may outlast those of training."""
    return layout.axis_values(length), label(layout.axis_label, 60)
