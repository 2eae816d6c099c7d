"""Pictures of why a model answers as it does."""

from __future__ import annotations

import numpy as np

from featlift.losses.classes import probabilities
from featlift.model.drawing import quoted, shortened
from featlift.model.explanation import Explanation
from featlift.pages.page import Picture, picture

_INPUTS, _REASONS = 12, 6


def importance_picture(explanation: Explanation) -> Picture:
    caption = f"The mean size of each input's share, over {len(explanation):,} cases."
    with picture(caption, _height(explanation, _INPUTS)) as drawn:
        explanation.plot(top=_INPUTS, ax=drawn.figure.subplots())
    return drawn


def _height(explanation: Explanation, top: int) -> float:
    return max(1.6 if explanation.is_table else 2.6, 0.7 + 0.2 * min(top, len(explanation.names)))


def case_pictures(explanation: Explanation, truth: np.ndarray, rows: np.ndarray | None) -> list[Picture]:
    """A few telling cases. Only with their `rows` are they identified, and their values shown."""
    pictures = []
    for case, title in _telling_cases(explanation, truth).items():
        caption = f"{title}: {shortened(explanation.verdict(case), 90)}."
        if explanation.classes is not None:
            caption += f" The true class is {quoted(explanation.classes[truth[case]])}."
        if rows is not None:
            caption += f" This is row {rows[case]}, counting from 0."
        with picture(caption, _height(explanation, _REASONS + 1)) as drawn:
            explanation.plot(case, top=_REASONS, ax=drawn.figure.subplots(), with_values=rows is not None)
        pictures.append(drawn)
    return pictures


def _telling_cases(explanation: Explanation, truth: np.ndarray) -> dict[int, str]:
    if explanation.classes is None:
        order = explanation.scores[:, 0].argsort()
        picks = order[[len(order) // 10, len(order) // 2, len(order) * 9 // 10]].tolist()
        return dict(
            zip(picks, ["A low prediction", "A middling prediction", "A high prediction"], strict=True)
        )
    chances = probabilities(explanation.scores)
    order = np.argsort(-chances.max(axis=1), kind="stable")
    is_right = chances.argmax(axis=1)[order] == truth[order]
    right, wrong = order[is_right].tolist(), order[~is_right].tolist()
    cases = dict.fromkeys(right[len(right) // 4 :][:1], "A sure answer")
    cases |= dict.fromkeys(right[1:][-1:], "The least sure of the right answers")
    return cases | dict.fromkeys(wrong[:1], "The surest mistake")
