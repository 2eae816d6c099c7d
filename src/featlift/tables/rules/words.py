"""Rules in words, with the notes that make those exact for any row."""

from collections.abc import Iterator, Sequence

import numpy as np

from featlift.tables.rules.conditions import Condition, Conditions
from featlift.tables.schema.encoder import TableEncoder
from featlift.tables.wording import Phrase, Wording, all_of


def rule_words(rule: Conditions, encoder: TableEncoder) -> str:
    amounts = " times ".join(_amount(own, _wording(own, encoder)) for own in rule if own.is_amount)
    tests = all_of([_test(together, _wording(together[0], encoder)) for together in _tests(rule)])
    return ", if ".join(filter(None, [amounts, tests]))


def rule_notes(rules: Sequence[Conditions], encoder: TableEncoder) -> list[str]:
    conditions = sorted((own for rule in rules for own in rule), key=lambda own: own.column)
    kinds, notes = {own.kind for own in conditions}, ["A feature is 1 where it holds, and 0 elsewhere."]
    if any(own.is_amount for own in conditions):
        notes = ['A condition is 1 where it holds, and 0 elsewhere. An amount is 0 where its "if" fails.']
    if "ramp" in kinds:
        notes.append("A ramp goes evenly from one of its levels to the other.")
    if "excess" in kinds:
        notes.append(
            "An excess or a shortfall is in its column's unit, and is 0 on the other side of its bound."
        )
    notes += dict.fromkeys(note for rule in rules for note in _level_notes(rule, encoder))
    fills = {(own := _wording(c, encoder)).name: own.value(c.fill) for c in conditions if c.uses_fill}
    listed = ", ".join(f"{name} = {fill}" for name, fill in fills.items())
    return [*notes, f"A missing value counts as: {listed}."] if fills else notes


def _wording(condition: Condition, encoder: TableEncoder) -> Wording:
    return Wording.of(encoder, condition.column, condition.part)


def _tests(rule: Conditions) -> list[list[Condition]]:
    """Each test alone, but for the two ends of a range."""
    groups: dict[object, list[Condition]] = {}
    for own in rule:
        if not own.is_amount:
            groups.setdefault((own.column, own.part) if own.kind == "above" else own, []).append(own)
    return list(groups.values())


def _bounds(ends: list[Condition]) -> tuple[float, float]:
    above = max((end.values[0] for end in ends if not end.is_negated), default=-np.inf)
    return above, min((end.values[0] for end in ends if end.is_negated), default=np.inf)


def _test(together: list[Condition], wording: Wording) -> Phrase:
    first = together[0]
    if first.kind == "missing":
        return wording.gap(first.is_negated)
    if first.kind == "among":
        return wording.among(first.codes, first.is_negated)
    return wording.interval(*_bounds(together)).or_missing(
        all(end.saw_gaps and end.at_gap for end in together)
    )


def _amount(condition: Condition, wording: Wording) -> str:
    if condition.kind == "ramp":
        words = wording.ramp(*sorted(condition.values, reverse=condition.is_negated))
    else:
        words = (
            wording.excess(condition.values[0], condition.is_negated) if condition.values else wording.name
        )
    return f"{words} with missing as {wording.value(condition.fill)}" if condition.saw_gaps else words


def _level_notes(rule: Conditions, encoder: TableEncoder) -> Iterator[str]:
    """Where a threshold is worded as the one value that met it in training, what becomes of others."""
    for ends in _tests(rule):
        wording = _wording(ends[0], encoder)
        if ends[0].kind != "above" or wording.column.kind == "boolean":
            continue
        if wording.only_level(*_bounds(ends)) is not None:
            bound = ends[0].values[0]
            low, high = wording.only_level(-np.inf, bound), wording.only_level(bound, np.inf)
            assert low is not None
            start, threshold = f"A value of {wording.name}", wording.value(bound)
            if high is None:
                yield f"{start} below {threshold} counts as {wording.value(low)}."
            else:
                upper, lower = wording.value(high), wording.value(low)
                yield f"{start} above {threshold} counts as {upper}, and any other as {lower}."
