"""How the channels see each finding: as a scalp map where MNE knows their positions, and else as bars."""

from collections.abc import Sequence
from textwrap import fill
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import pyplot
from matplotlib.figure import Figure

from featlift.model.drawing import label
from featlift.model.explanation_plots import plot_bars
from featlift.model.scalp import draw_scalp, mapped_channels
from featlift.signals.findings.record import Finding
from featlift.signals.findings.summary import NOTHING, finding_words
from featlift.signals.spatial import strongest

_COLUMNS, _INCHES, _TITLE_WIDTH = 3, 3.4, 36
_MOST_BARS = 12


def plot_findings(findings: Sequence[Finding], model: Any) -> Figure:
    count = max(1, len(findings))
    rows, columns = -(-count // _COLUMNS), min(count, _COLUMNS)
    figure = pyplot.figure(figsize=(_INCHES * columns, _INCHES * rows), layout="constrained")
    for place, finding in enumerate(findings):
        ax = figure.add_subplot(rows, columns, place + 1)
        draw_pattern(ax, finding.pattern, model.encoder)
        title = fill(label(finding_words(finding, model), 4 * _TITLE_WIDTH), _TITLE_WIDTH)
        ax.set_title(title, fontsize="medium", usetex=False)
    if not findings:
        figure.text(0.5, 0.5, fill(NOTHING, _TITLE_WIDTH), ha="center", va="center")
    return figure


def draw_pattern(ax: Any, pattern: np.ndarray, encoder: Any) -> None:
    """A map rings the channels that are named."""
    layout, is_live = encoder.layout, encoder.gain > 0
    if len(mapped_channels(layout, is_live)):
        is_named = np.isin(np.arange(len(pattern)), strongest(pattern))
        draw_scalp(ax, np.where(is_live, pattern, np.nan), layout, is_named)
        return
    leading = pd.Series(pattern, layout.channel_names).sort_values(key=abs, ascending=False)[:_MOST_BARS]
    plot_bars(
        ax, leading, "pattern" + f", {_MOST_BARS} of {len(pattern)} channels" * (len(pattern) > _MOST_BARS)
    )
