"""The report's first sentences: what the model does, and how well."""

from featlift.model.drawing import quoted
from featlift.model.words import short
from featlift.pages.numbers import chance
from featlift.pages.report.subject import Subject
from featlift.tables.block import encoder_of

_NAMED_CLASSES, _NAMED_COLUMNS = 5, 6


def purpose(subject: Subject) -> str:
    target, classes = subject.target and quoted(subject.target), subject.classes
    if subject.is_table:
        count = sum(not column.is_left_out for column in encoder_of(subject.model).columns)
        source = f"{count:,} column{'s' * (count != 1)}"
    else:
        count = subject.layout.n_channels
        source = "a signal" + f" with {count:,} channels" * (count > 1)
    if subject.result.outcome == "survival":
        return f"This model predicts the time to an event{f' ({target})' * bool(target)} from {source}."
    if not classes:
        return f"This model predicts {target or 'a number'} from {source}."
    if len(classes) == 2 and subject.positive is not None:
        which = f"{quoted(classes[subject.positive])} and not {quoted(classes[1 - subject.positive])}"
        return f"This model gives the probability that {target or 'the class'} is {which}, from {source}."
    choices = f"one of {len(classes):,}" if len(classes) > _NAMED_CLASSES else _joined(classes, "or")
    focus = (
        ""
        if subject.positive is None
        else f" This page speaks of {quoted(subject.result.positive)} against the others."
    )
    return f"This model predicts {target or 'the class'} ({choices}) from {source}.{focus}"


def _joined(names: list[str], last: str) -> str:
    *firsts, final = map(quoted, names)
    return f"{', '.join(firsts)} {last} {final}" if firsts else final


def performance(subject: Subject) -> str:
    result = subject.result
    tell = {"classes": _of_rare_class if result.has_rare_class else _of_classes, "survival": _of_survival}
    found = tell.get(result.outcome, _of_numbers)(subject)
    cases = f"{result.n_cases:,} case{'s' * (result.n_cases != 1)}"
    return f"On {cases} that it was not fitted on ({result.method}), {found}"


def _of_classes(subject: Subject) -> str:
    result = subject.result
    right, majority = result.own["accuracy"], max(result.shares, key=result.shares.__getitem__)
    interval = f" (95% interval {right.low:.1%} to {right.high:.1%})" * bool(right.low < right.high)
    found = f"it was right {right.value:.1%} of the time{interval}. "
    return found + f"Always answering {quoted(majority)} is right {result.shares[majority]:.1%} of the time."


def _of_rare_class(subject: Subject) -> str:
    """Accuracy would praise a model that never finds it."""
    result = subject.result
    own, *_, trivial = result.measures.values()
    found = (
        f"its average precision was {own['average_precision']}, where guessing has "
        f"{trivial['average_precision'].figures[0]}, and its AUC was {own['auc']}."
    )
    if result.positive is None or result.calibration is None or len(result.calibration) < 2:
        return found
    top = result.calibration.iloc[-1]
    return (
        f"{found} {quoted(result.positive)} is {chance(result.shares[result.positive])} of all cases, and "
        f"{chance(top.observed)} of the {top.cases / result.n_cases:.0%} that it rates highest."
    )


def _of_numbers(subject: Subject) -> str:
    own, *_, trivial = subject.result.measures.values()
    error, guess = own["mae"], short(trivial["mae"].value)
    interval = f" (95% interval {short(error.low)} to {short(error.high)})" * bool(error.low < error.high)
    off = f"was off by {short(error.value)} on average{interval}"
    if subject.result.outcome == "numbers":
        return f"it {off}. Always answering the mean is off by {guess}."
    explained = f"its share of the deviance explained was {own['deviance_explained']}"
    return f"{explained}, and it {off}. One rate for all is off by {guess}."


def _of_survival(subject: Subject) -> str:
    found = f"its concordance was {subject.result.own['concordance']}. "
    return found + "That is the share of pairs in which it knows who has the event first; guessing has 0.5."


def left_out(subject: Subject) -> list[str]:
    """What the fit did without, for a model whose warnings are no longer at hand."""
    columns = encoder_of(subject.model).columns if subject.is_table else ()
    names = [column.name for column in columns if column.is_left_out]
    if not names:
        return []
    named = ", ".join(map(quoted, names[:_NAMED_COLUMNS]))
    more = f" and {len(names) - _NAMED_COLUMNS:,} more" * (len(names) > _NAMED_COLUMNS)
    return [f"The model leaves out what seems to identify rows or people: {named}{more}."]
