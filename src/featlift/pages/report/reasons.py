"""What matters to a model, for the opening of its report and in detail."""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from featlift.model.block import Term
from featlift.model.drawing import GREY, quoted
from featlift.model.words import short
from featlift.pages.panels import Bars, Panel
from featlift.pages.report import privacy, signal_plots
from featlift.pages.report.columns import column_sentences, columns_of, importance_bars
from featlift.pages.report.effect_plots import effect_panels
from featlift.pages.report.effects import leading_effects
from featlift.pages.report.explained import Explained
from featlift.pages.report.shape_plots import shape_panels
from featlift.pages.report.subject import Subject
from featlift.signals.findings.summary import NOTHING, finding_words
from featlift.tables.block import encoder_of
from featlift.tables.training import strata_of

_SENTENCES, _MOST_TERMS = 3, 6
_TOO_FEW = "These cases are too few to show that without giving them away."


@dataclass(frozen=True)
class Reasons:
    """What matters: `sentences` and `bars` for the opening, and `panels` in detail."""

    sentences: list[str]
    bars: Bars | None = None
    panels: list[Panel] = field(default_factory=list)


def table_reasons(subject: Subject) -> Reasons:
    if (encoder := encoder_of(subject.model)).background is None:  # A linear model keeps no usual values.
        if not privacy.is_crowd(privacy.people_of(subject.cases)):
            return Reasons([_TOO_FEW])
        ordered = np.sort(encoder_of(subject.estimator.model_).encode(subject.cases.X).T)
        encoder = replace(encoder, background=strata_of(ordered, encoder.levels))
        subject = replace(subject, model=replace(subject.model, encoder=encoder))
    columns = columns_of(subject)
    if columns.empty:
        return Reasons(["Nothing: it gives every case the same answer."])
    panels = effect_panels(subject, leading_effects(subject, columns))
    return Reasons(column_sentences(subject, columns), importance_bars(subject, columns), panels)


def signal_reasons(subject: Subject, explained: Explained) -> Reasons:
    if not subject.model.blocks:
        return Reasons(["Nothing: it gives every signal the same answer."])
    findings, panels = signal_plots.leading_findings(subject), []
    if has_crowd := privacy.is_crowd(explained.people):
        panels = signal_plots.relevance_panels(subject, explained, findings)
        panels += shape_panels(subject, explained, findings)
    if getattr(subject.estimator, "max_terms", None):
        sizes = {_term_words(subject, term): term.importance for term in subject.view.terms()[:_MOST_TERMS]}
        how = "Importance is the standard deviation of what each adds to the score."
    elif findings:
        sizes = {finding_words(own, subject.view): own.importance for own in findings}
        how = f"How far the {subject.score_name} moves with one standard deviation of each."
    elif has_crowd and subject.result.beats_constant:
        bars = signal_plots.stretch_bars(explained)
        return Reasons(
            [f"It looks most at {bars.rows[0].name}, with {bars.rows[0].figure} of the relevance."],
            bars,
            panels,
        )
    else:
        return Reasons([NOTHING if has_crowd else _TOO_FEW], None, panels)
    figures = [short(size, 2) for size in sizes.values()]
    bars = Bars.of(f"What moves {subject.quantity}", how, pd.Series(sizes), GREY, figures=figures)
    return Reasons([f"{words}." for words in list(sizes)[:_SENTENCES]], bars, panels)


def _term_words(subject: Subject, term: Term) -> str:
    assert term.weights is not None
    if len(term.weights) > 1:
        return f"{term.feature}: more speaks for {quoted(subject.classes[term.weights.argmax()])}"
    return f"{term.feature}: more {'raises' if term.weights[0] > 0 else 'lowers'} {subject.quantity}"
