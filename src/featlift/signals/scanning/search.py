"""Test the leads, and keep those that go with the target and that the model's held-out score follows."""

from dataclasses import replace

import numpy as np

from featlift.losses.classes import probabilities
from featlift.losses.squared import Squared
from featlift.losses.targets import Targets
from featlift.signals.findings.record import Findings, Place, Rhythm
from featlift.signals.scanning.leads import Lead
from featlift.signals.scanning.places import place_leads
from featlift.signals.scanning.rhythms import rhythm_leads
from featlift.signals.scanning.significance import bonferroni, centred, has_skill, significance
from featlift.signals.training import SignalTraining

# The chance that noise adds a finding of either kind to a model that has skill.
_LEVEL = 0.01
# Of the importance of a band an octave or more wide: a place on its channel with this much accounts for it.
_ACCOUNTS_FOR = 0.8
_NARROWNESS = 0.15


def measure_findings(training: SignalTraining, held_out: np.ndarray) -> Findings:
    """From the model's scores for the scored signals, by fits that did not see them."""
    targets, scale = training.scored, training.outcome.score_unit.scale
    if not training.has_folds:
        return Findings()
    layout = training.encoder.layout
    is_skilled = has_skill(held_out, targets, layout.n_channels)
    findings = Findings(len(targets), is_skilled, *_scores(held_out, targets, scale))
    if not is_skilled:
        return findings
    is_time = not layout.axis_name or layout.seconds is not None
    rhythms = list(rhythm_leads(training)) if training.has_bands and is_time else []
    places = [] if training.encoder.any_length else list(place_leads(training))
    scores = centred(held_out, targets) * scale
    scores -= scores.mean(axis=1, keepdims=True) * (scores.shape[1] > 1)
    found = _tested(rhythms + places, scores, targets)
    at_places = tuple(finding for finding in found if isinstance(finding, Place))
    if at_places and training.is_spectrum and layout.seconds is None:
        return replace(findings, places=at_places)  # A band of a spectrum has power at every frequency.
    return replace(findings, places=at_places, rhythms=tuple(own for own in found if isinstance(own, Rhythm)))


def _scores(held_out: np.ndarray, targets: Targets, scale: float) -> tuple[float, float]:
    if targets.has_classes:
        is_right = probabilities(held_out).argmax(axis=1) == targets.codes
        commonest = np.bincount(targets.codes, targets.weights).max() / targets.weights.sum()
        return float(targets.mean(is_right)), float(commonest)
    errors = np.hstack([held_out - targets.values, centred(targets.values, targets)])
    error, spread = scale * np.sqrt(targets.mean(errors**2))
    return float(error), float(spread)


def _tested(leads: list[Lead], scores: np.ndarray, targets: Targets) -> list[Place | Rhythm]:
    by_output = [replace(targets, values=column[:, None], loss=Squared()) for column in targets.values.T]
    found = []
    for lead in leads:
        strength = significance(lead.values[:, None], by_output[lead.output])
        if abs(strength) >= bonferroni(lead.tests, _LEVEL):
            values = centred(lead.values, targets)
            slopes = targets.mean(values[:, None] * scores) / np.sqrt(targets.mean(values**2))
            found += [lead.finding(slopes)] * bool(strength * slopes[lead.output] > 0)
    kept: list[Place | Rhythm] = []
    for finding in sorted(found, key=_merit, reverse=True):
        is_repeat = any(_repeats(finding, earlier) for earlier in kept)
        if not is_repeat and not any(_is_power_of(finding, other) for other in found):
            kept.append(finding)
    return sorted(kept, key=lambda finding: -finding.importance)


def _merit(finding: Place | Rhythm) -> float:
    """Of two bands that do about as well, the narrower says more."""
    width = finding.high - finding.low if isinstance(finding, Rhythm) else 1
    return finding.importance * width**-_NARROWNESS


def _repeats(finding: Place | Rhythm, earlier: Place | Rhythm) -> bool:
    """Whether they overlap and, for rhythms, also share their source or their effect."""
    if isinstance(finding, Place) or isinstance(earlier, Place):
        return isinstance(finding, Place) and isinstance(earlier, Place) and finding.first == earlier.first
    shares_source = abs(_cosine(finding.pattern, earlier.pattern)) > 0.9
    is_alike = shares_source or _cosine(finding.slopes, earlier.slopes) > 0.5
    return is_alike and finding.low < earlier.high and earlier.low < finding.high


def _is_power_of(finding: Place | Rhythm, other: Place | Rhythm) -> bool:
    """A bump at a fixed place has power in a broad band, but is no rhythm."""
    if not (isinstance(finding, Rhythm) and isinstance(other, Place)):
        return False
    is_broad, is_there = finding.high >= 2 * finding.low, other.pattern[finding.pattern.argmax()] != 0
    return is_broad and is_there and other.importance >= _ACCOUNTS_FOR * finding.importance


def _cosine(one: np.ndarray, other: np.ndarray) -> float:
    return float(one @ other / (np.linalg.norm(one) * np.linalg.norm(other) or 1))
