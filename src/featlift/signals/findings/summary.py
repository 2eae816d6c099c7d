"""A signal model in plain words: how well it does, and where, when and at what frequency it looks."""

from collections import Counter
from typing import Any

import numpy as np

from featlift.model import words
from featlift.model.small_summary import is_small, small_summary
from featlift.signals.findings.record import Finding, Findings, Place, Rhythm
from featlift.signals.frequencies import Frequencies
from featlift.signals.spatial import seen_on

_MOST_SMALL, _SHOWN = 500, 6
_NO_FEATURE = "No feature was earned: none beat a constant on signals that it had not seen."
NOTHING = "No place, channel or frequency is worth naming."


def summary_lines(model: Any, findings: Findings) -> list[str]:
    """A small model whole and exactly. Of any other, what was measured on held-out signals."""
    if not findings.count and sum(map(len, model.blocks)) <= _MOST_SMALL and is_small(model, model.terms()):
        lines = small_summary(model, model.terms())
        return lines if model.blocks else [f"{_NO_FEATURE} Every signal gets the same answer.", *lines[1:]]
    counts: Counter[str] = Counter()
    for block in model.blocks:
        counts[block.family] += len(block)
    families = ", ".join(f"{family} ({count:,})" for family, count in counts.items())
    closing = [f"Its families of features: {families}. describe() lists them."] * bool(counts)
    return [words.title(model), *_measured(model, findings), *closing]


def _measured(model: Any, findings: Findings) -> list[str]:
    if not findings.count:
        return ["It was not measured on held-out signals. explain() shows where it looks in new ones."]
    tried = f"On {findings.count:,} training signals, each scored by a fit that had not seen it,"
    if not findings.has_skill:
        return [f"{tried} it did no better than chance could.", NOTHING]
    score, baseline = findings.score, findings.baseline
    if model.classes is None:
        skill = f"its error (RMSE) was about {score:.3g}, against {baseline:.3g} for the mean."
    else:
        skill = f"it was right in about {score:.0%}, against {baseline:.0%} for the commonest class."
    found = sorted([*findings.rhythms, *findings.places], key=lambda finding: -finding.importance)
    if not found:
        spread = "What it uses moves about, or is spread thinly: shapes() and explain() show more."
        return [f"{tried} {skill}", f"No one place or frequency stands out. {spread}"]
    lines = [f"{finding.importance:10.3g}  {finding_words(finding, model)}" for finding in found[:_SHOWN]]
    return [
        f"{tried} {skill}",
        "Its score follows these most. Importance is how far it moves with one standard deviation of each.",
        "importance  what",
        *lines,
        *[f"... and {len(found) - _SHOWN} weaker ones."] * (len(found) > _SHOWN),
    ]


def finding_words(finding: Finding, model: Any) -> str:
    """Such as `Power at 9 to 13 Hz, on C3 and FC3: lower for right`."""
    layout = model.encoder.layout
    if isinstance(finding, Rhythm):
        what = f"Power at {Frequencies(finding.low, finding.high).words(layout)}"
    else:
        assert isinstance(finding, Place)
        what = f"The {'peak' if finding.is_peak else 'level'} at {layout.span(finding.first, finding.last)}"
    where = seen_on(finding.pattern, layout)
    where = f", on {where}" if where else ", seen only in a sum of channels" * (layout.n_channels > 1)
    output = int(np.abs(finding.slopes).argmax())
    direction = "higher" if finding.slopes[output] > 0 else "lower"
    if model.classes is None:
        return f"{what}{where}: {direction} where the prediction is high"
    return f"{what}{where}: {direction} for {model.classes[output if len(finding.slopes) > 1 else 1]}"
