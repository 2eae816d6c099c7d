"""Where, when and at what frequency a signal model looks."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from featlift.model.drawing import GREY, LOWERS, RAISES, label
from featlift.model.explanation_plots import plot_channels
from featlift.model.scalp import draw_scalp, mapped_channels
from featlift.pages.numbers import plain_ticks
from featlift.pages.page import Picture, picture
from featlift.pages.panels import Bars, Panel
from featlift.pages.report.explained import Explained
from featlift.pages.report.subject import Subject
from featlift.signals.findings.record import Finding
from featlift.signals.findings.summary import finding_words
from featlift.signals.spatial import strongest

_CHANNELS, _BARS, _FINDINGS, _PATTERNS = 12, 8, 6, 2
_NAME_WIDTH = 14
# Of the leading one's importance. A finding or a shape below this is not shown.
SLIGHT = 0.1


def leading_findings(subject: Subject) -> list[Finding]:
    """Those that the fit confirmed on held-out signals, or a small model's bands, for the page's scores."""
    if (record := getattr(subject.model.encoder, "findings", None)) is None:
        return []
    found = [*record.rhythms, *record.places]
    if not record.count:
        blocks: Any = subject.model.blocks
        found = [rhythm for block in blocks for rhythm in block.rhythms(subject.model.encoder)]
    found = [replace(own, slopes=own.slopes @ subject.contrast) for own in found]
    found.sort(key=lambda own: -own.importance)
    return [own for own in found[:_FINDINGS] if own.importance >= SLIGHT * found[0].importance]


def stretch_bars(explained: Explained) -> Bars:
    shares = explained.explanation.importance()[:_BARS].clip(0)
    caption = "Each stretch's share of the variance of the score."
    return Bars.of("Where it looks most", caption, shares, GREY, figures=list(map("{:.0%}".format, shares)))


def relevance_panels(subject: Subject, explained: Explained, findings: list[Finding]) -> list[Panel]:
    explanation = explained.explanation
    relevance = explanation.relevance().reshape(explanation.inputs.shape[1:])
    caption = f"Each sample's share of the variance of the score, over {len(explanation):,} signals"
    caption += ", each explained by a fit that had not seen it." if explained.is_held_out else "."
    panels: list[Panel] = [channel_picture(subject, "Relevance", caption, 100 * relevance)]
    if len(relevance) > 1:
        panels += [_pattern(subject, own) for own in findings[:_PATTERNS] if own.pattern.any()]
    return panels


def channel_picture(
    subject: Subject,
    title: str,
    caption: str,
    shares: np.ndarray,
    output: int | None = None,
    signal: Any = None,
) -> Picture:
    """Of (channels, time) shares in an `output` or, with none, of relevance.

    Channels whose names are too long for an axis go by number.
    """
    layout, are_sizes = subject.layout, output is None
    names, count = layout.channel_names, min(len(shares), _CHANNELS)
    caption += f" These are the {count} leading channels of {len(shares):,}." * (count < len(shares))
    is_numbered = len(names) > 1 and any(label(name, _NAME_WIDTH) != label(name, 10**6) for name in names)
    if is_numbered:
        layout = replace(layout, channels=tuple(str(place + 1) for place in range(len(names))))
    with picture(caption, 2.6, title=title) as drawn:
        ax = drawn.figure.subplots()
        colours = (GREY, GREY) if output is None else subject.share_colours(output)
        meaning = "relevance, %" if are_sizes else f"share in the {subject.score_name}"
        plot_channels(ax, shares, layout, meaning, _CHANNELS, signal, are_sizes, colours)
        plain_ticks(ax.xaxis, drawn.figure.axes[-1].yaxis)
        if is_numbered:
            shown = [int(tick.get_text()) for tick in ax.get_yticklabels()]
            drawn.caption += f" Channels: {'; '.join(f'{number}: {names[number - 1]}' for number in shown)}."
    return drawn


def _pattern(subject: Subject, finding: Finding) -> Panel:
    """How the channels see a source, which is not how much the model weighs them."""
    encoder: Any = subject.model.encoder
    layout, pattern, is_live = subject.layout, finding.pattern, encoder.gain > 0
    title, caption = finding_words(finding, subject.view), "How strongly each channel sees it."
    if len(shown := mapped_channels(layout, is_live)):
        caption += " White dots are the strongest."
        caption += f" The map has {len(shown)} of the {len(pattern)} channels." * (len(shown) < len(pattern))
        with picture(caption, 2.6, title=title) as drawn:
            is_strong = np.isin(np.arange(len(pattern)), strongest(pattern))
            draw_scalp(drawn.figure.subplots(), np.where(is_live, pattern, np.nan), layout, is_strong)
        return drawn
    sizes = pd.Series(pattern, layout.channel_names).sort_values(key=abs, ascending=False)[:_BARS]
    caption += f" These are the {_BARS} strongest of {len(pattern):,}." * (len(pattern) > _BARS)
    colours = np.where(sizes > 0, RAISES, LOWERS)[:, None]
    return Bars.of(title, caption, sizes, colours, figures=list(map("{:+z.2f}".format, sizes)))
