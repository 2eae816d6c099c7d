"""Self-contained HTML pages. Whatever a template prints is text, and plots are embedded pictures."""

import base64
import io
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import jinja2
import matplotlib.style
from cycler import cycler
from matplotlib.axes import Axes
from matplotlib.figure import Figure

import featlift
from featlift.atomic import PathLike, writing
from featlift.model.drawing import COLOURS
from featlift.model.words import printable

# As wide as a phone, so that a picture's text has one size on every screen.
WIDTH = 3.9
_PIXELS_PER_INCH = 96
_STYLE = {
    "axes.edgecolor": "#8a9099",
    "axes.prop_cycle": cycler(color=COLOURS),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": 9,
    "font.family": "sans-serif",
    "font.sans-serif": ["DejaVu Sans", "Helvetica", "Arial"],
    "font.size": 8.5,
    "legend.frameon": False,
    "lines.linewidth": 1.4,
    "svg.fonttype": "none",  # The browser draws the text, and has fonts for every script.
    "svg.hashsalt": "featlift",
}
# Matplotlib has one style for the whole process, so threads take turns to set it and put it back.
_drawing = threading.RLock()


class Key(NamedTuple):
    """An entry of a legend. Its `style` is "solid", "dashed", "dotted" or "area"."""

    name: str
    colour: str
    style: str = "solid"


@dataclass
class Picture:
    """Draw on `figure`; `source` is filled when `picture` ends. The `pictures` macro shows it.

    The title, the legend and the caption are set by the browser, so that users' names stay whole.
    """

    figure: Figure
    caption: str
    title: str = ""
    legend: list[Key] = field(default_factory=list)
    source: str = ""

    def line(
        self, ax: Axes, across: Any, up: Any, colour: str, name: str = "", style: str = "solid", **more: Any
    ) -> None:
        """A line that has a `name` is in the legend."""
        ax.plot(across, up, color=colour, linestyle=style, **more)
        self.legend += [Key(name, colour, style)] * bool(name)

    @property
    def pixels(self) -> list[int]:
        return [round(inches * _PIXELS_PER_INCH) for inches in self.figure.get_size_inches()]


@contextmanager
def picture(caption: str, height: float = 2.8, width: float = WIDTH, title: str = "") -> Iterator[Picture]:
    """A figure in the pages' style, in inches. Pass users' text through `drawing.label` to draw it."""
    with _drawing, matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        drawn = Picture(Figure((width, height), layout="constrained"), caption, title)
        yield drawn
        svg = io.BytesIO()
        drawn.figure.savefig(svg, format="svg", dpi=150, metadata={"Date": None, "Creator": None})
    drawn.source = "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode()


def write_page(path: PathLike, template: str, **context: Any) -> None:
    """Fill a template that extends base.html, and write it whole or not at all."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("featlift.pages"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=lambda value: value if hasattr(value, "__html__") else printable(value),
        trim_blocks=True,
        lstrip_blocks=True,
    )
    html = environment.get_template(template).render(version=featlift.__version__, **context)
    with writing(path) as file:
        file.write(html.encode())
