"""Explanations of a sample of the cases."""

from dataclasses import dataclass, replace

import numpy as np

from featlift.evaluation.contenders import Fit
from featlift.losses.classes import probabilities
from featlift.model.explanation import Explanation
from featlift.model.model import Model
from featlift.pages.report.privacy import people_of
from featlift.pages.report.subject import Subject

_CASES, _LEAST_CASES = 240, 40
# Wide tables and long signals get fewer cases, so that explaining them takes seconds.
_MOST_COLUMN_SHARES, _MOST_SAMPLE_SHARES = 5e5, 8e6


@dataclass(frozen=True, eq=False)
class Explained:
    """Some `rows` of the cases and their `people`.

    The `explanation` is of the scores that the page shows. `answers` are (rows, classes) probabilities, or
    (rows, 1) predictions or hazard ratios. If `is_held_out`, no row is explained by a fit that saw it.
    """

    rows: np.ndarray
    people: np.ndarray
    explanation: Explanation
    answers: np.ndarray
    is_held_out: bool

    @classmethod
    def of(cls, subject: Subject, fits: list[Fit]) -> Explained:
        """On its training signals a model also finds the noise that it fitted, so the folds' `fits` serve."""
        cases, model = subject.cases, subject.model
        size = cases.inputs.encoded[0].size * len(model.bias)
        most = _MOST_COLUMN_SHARES if subject.is_table else _MOST_SAMPLE_SHARES
        count = int(np.clip(most // size, _LEAST_CASES, _CASES))
        fits = [fit for fit in fits if _has_classes_of(fit.estimator.model_, model)]
        fits.sort(key=lambda fit: fit.scored[0])  # They were made on threads.
        sources = fits or [Fit(subject.estimator, np.flatnonzero(cases.targets.weights))]
        scored = np.concatenate([fit.scored for fit in sources])
        chosen = np.random.default_rng(0).permutation(np.sort(scored))[:count]
        samples = [
            (fit.estimator, rows) for fit in sources if len(rows := np.intersect1d(fit.scored, chosen))
        ]
        rows = np.concatenate([rows for _, rows in samples])
        whole = _joined([estimator.explain(cases.take(rows)) for estimator, rows in samples])
        answers = probabilities(whole.scores) if subject.classes else model.loss.inverse_link(whole.scores)
        values, bases = (
            whole.shares @ subject.contrast,
            whole.base_values.reshape(len(rows), -1) @ subject.contrast,
        )
        if bases.shape[1] == 1:
            values, bases = values[..., 0], bases[:, 0]
        shown = replace(
            whole, values=values, base_values=bases, classes=subject.view.classes, encoder=model.encoder
        )
        return cls(rows, people_of(cases)[rows], shown, answers, bool(fits) or subject.result.held_out)


def _has_classes_of(clone: Model, model: Model) -> bool:
    """A fold may lack a rare one."""
    return model.classes is None or np.array_equal(model.classes, np.asarray(clone.classes))


def _joined(parts: list[Explanation]) -> Explanation:
    """Only signals come in several parts. A fit may have cut them to the longest that it saw."""
    if len(parts) == 1:
        return parts[0]
    length = min(part.inputs.shape[2] for part in parts)
    values = np.concatenate([part.shares[:, :, :length] for part in parts])
    inputs = np.concatenate([part.inputs[:, :, :length] for part in parts])
    bases = np.concatenate([part.scores for part in parts]) - values.sum(axis=(1, 2))
    return replace(parts[0], values=values, base_values=bases, inputs=inputs)
