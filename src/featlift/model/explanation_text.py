"""An `Explanation` as lines of text."""

import numpy as np

from featlift.model.explanation import Explanation


def importance_lines(explanation: Explanation, top: int) -> list[str]:
    sizes = explanation.importance()
    heading = f"What matters most, by the {explanation.importance_name}, over {len(explanation):,} cases:"
    return [heading, *(f"{size:10.3g}  {name}" for name, size in sizes.iloc[:top].items())]


def reason_lines(explanation: Explanation, row: int, top: int) -> list[str]:
    """A sum that starts at the base value and ends in the score."""
    output = explanation.output(row)
    reasons, score = explanation.reasons(row, top=top), explanation.scores[row, output]
    cases = "case" if explanation.is_table else "signal of this length"
    lines = [
        f"{score - reasons.sum():10.4g}  the base value, the same for every {cases}",
        *(f"{share:+10.4g}  {name}" for name, share in reasons.items()),
        f"{score:10.4g}  in all: the {explanation.score_name(output)}",
    ]
    if explanation.loss.takes_exposure:
        lines.append(f"{np.exp(min(score, 700)):10.4g}  exp of that: the prediction, before any exposure")
    return lines
