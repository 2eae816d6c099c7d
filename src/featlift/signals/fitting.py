"""From labelled signals to a model, for classes and numbers alike."""

from dataclasses import replace

from featlift.model.model import Model
from featlift.parallel import at_most_threads, thread_count
from featlift.signals.families import stages
from featlift.signals.rules.fitting import fit_small
from featlift.signals.scanning.search import measure_findings
from featlift.signals.training import SignalTraining
from featlift.training.fit import fit_stages

# A smaller fit is mostly Python, in which threads only wait for each other.
_LEAST_VALUES_FOR_THREADS = 2**14


def fit_signals(training: SignalTraining, max_terms: int | None) -> Model:
    """The default model or, with `max_terms`, a small one that imitates it."""
    with at_most_threads(thread_count() if training.inputs.size > _LEAST_VALUES_FOR_THREADS else 1):
        fit = fit_stages(training, stages.STAGES, stages.STACKING)
        findings = measure_findings(training, fit.held_out)
    if max_terms:
        return fit_small(training, max_terms, fit, findings)
    model = training.outcome.model(replace(training.encoder, findings=findings), fit.blocks, fit.bias)
    return training.outcome.finished(model, training.scored, fit.held_out)
