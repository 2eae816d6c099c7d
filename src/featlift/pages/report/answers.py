"""Why some answers were given: those of crowds of like cases or, on request, of single ones."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from featlift.model.drawing import quoted
from featlift.model.explanation import largest_first
from featlift.model.words import short
from featlift.pages.numbers import chance, signed
from featlift.pages.panels import Bars, Panel
from featlift.pages.report.explained import Explained
from featlift.pages.report.privacy import crowd_weights, first_crowd, is_crowd
from featlift.pages.report.signal_plots import channel_picture
from featlift.pages.report.subject import Subject

_REASONS, _CLASSES = 6, 6
_CROWD_SHARE, _USUAL_CROWD = 0.1, 12


class _Pick(NamedTuple):
    """Some `places` among the explained cases, whose mean is explained for one `output`."""

    title: str
    places: np.ndarray
    output: int = 0


def answer_panels(subject: Subject, explained: Explained, show_rows: bool) -> list[Panel]:
    picks = list((_single_cases if show_rows else _crowds)(subject, explained))
    shares = [_mean(explained, pick, explained.explanation.shares[..., pick.output]) for pick in picks]
    if not subject.is_table:
        signals = [explained.explanation.inputs[pick.places[0]] if show_rows else None for pick in picks]
        return [
            channel_picture(subject, pick.title, _caption(subject, explained, pick), own, pick.output, signal)
            for pick, own, signal in zip(picks, shares, signals, strict=True)
        ]
    reasons = [_reasons(explained, pick, own) for pick, own in zip(picks, shares, strict=True)]
    limits = min((own.min() for own in reasons), default=0), max((own.max() for own in reasons), default=0)
    return [_bars(subject, explained, pick, own, limits) for pick, own in zip(picks, reasons, strict=True)]


def _crowds(subject: Subject, explained: Explained) -> Iterator[_Pick]:
    """Shares have a mean of about 0, so the cases that are left over must be a crowd too."""
    scores, people = explained.explanation.scores, explained.people
    if scores.shape[1] > 1:
        predicted = scores.argmax(axis=1)
        for code in np.sort(np.argsort(-np.bincount(predicted), kind="stable")[:_CLASSES]).tolist():
            if is_crowd(people[predicted == code]) and is_crowd(people[predicted != code]):
                yield _Pick(
                    f"Cases taken for {subject.classes[code]}", np.flatnonzero(predicted == code), code
                )
        return
    ranks, count = scores[:, 0].argsort(kind="stable").argsort(), len(people)
    size, is_left = max(int(_CROWD_SHARE * count), min(_USUAL_CROWD, count // 4)), np.ones(count, bool)
    for where, distances in (
        ("highest", -ranks),
        ("in the middle", abs(ranks - count / 2)),
        ("lowest", ranks),
    ):
        nearest = np.flatnonzero(is_left)[distances[is_left].argsort(kind="stable")]
        taken = first_crowd(people[nearest], size)
        if taken and is_crowd(people[nearest[taken:]]):
            is_left[nearest[:taken]] = False
            yield _Pick(f"Cases rated {where}", nearest[:taken])


def _single_cases(subject: Subject, explained: Explained) -> Iterator[_Pick]:
    scores = explained.explanation.scores
    if not subject.classes:
        order = scores[:, 0].argsort()
        places = order[[len(order) * 9 // 10, len(order) // 2, len(order) // 10]].tolist()
        titles = dict(
            zip(places, ["A high prediction", "A middling prediction", "A low prediction"], strict=True)
        )
    else:
        order = np.argsort(-explained.answers.max(axis=1), kind="stable")
        is_right = explained.answers.argmax(axis=1)[order] == subject.cases.truth[explained.rows[order]]
        right, wrong = order[is_right].tolist(), order[~is_right].tolist()
        titles = dict.fromkeys(right[len(right) // 4 :][:1], "A sure answer")
        titles |= dict.fromkeys(right[1:][-1:], "The least sure of the right answers")
        titles |= dict.fromkeys(wrong[:1], "The surest mistake")
    for place, title in titles.items():
        yield _Pick(title, np.array([place]), int(scores[place].argmax()))


def _mean(explained: Explained, pick: _Pick, values: np.ndarray) -> np.ndarray:
    return np.tensordot(crowd_weights(explained.people[pick.places]), values[pick.places], 1)


def _reasons(explained: Explained, pick: _Pick, shares: np.ndarray) -> pd.Series:
    explanation = explained.explanation
    if len(pick.places) == 1:
        reasons = explanation.reasons(int(pick.places[0]), top=_REASONS)
    else:
        reasons = largest_first(pd.Series(shares, explanation.names), _REASONS)
    return reasons[reasons != 0]


def _bars(
    subject: Subject, explained: Explained, pick: _Pick, reasons: pd.Series, limits: tuple[float, float]
) -> Bars:
    lowers, raises = subject.share_colours(pick.output)
    colours = np.where(reasons > 0, raises, lowers)[:, None]
    caption, figures = _caption(subject, explained, pick), list(map(signed, reasons))
    return Bars.of(pick.title, caption, reasons, colours, figures=figures, limits=limits)


def _caption(subject: Subject, explained: Explained, pick: _Pick) -> str:
    code = pick.output if subject.positive is None else subject.positive
    answer, is_single = float(_mean(explained, pick, explained.answers[:, code])), len(pick.places) == 1
    if subject.classes:
        said = f"probability of {quoted(subject.classes[code])} is {chance(answer)}"
    elif subject.result.outcome == "survival":
        said = f"hazard ratio is {short(answer)}"
    else:
        said = f"prediction is {short(answer)}" + " for an exposure of 1" * (
            subject.cases.exposures is not None
        )
    if not is_single:
        return f"The mean over {len(pick.places):,} cases. Their mean {said}."
    row = explained.rows[pick.places[0]]
    truth = (
        f" Its true class is {quoted(subject.classes[subject.cases.truth[row]])}." if subject.classes else ""
    )
    return f"Row {row:,}, counting from 0. Its {said}.{truth}"
