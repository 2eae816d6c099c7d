"""`SignalClassifier`: the default model for signals."""

from __future__ import annotations

from itertools import chain, zip_longest
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils import Tags

from featlift.device import Device
from featlift.model.estimator import require_count, seed_of
from featlift.signals.encoder import SignalEncoder
from featlift.signals.events import EventClassifier, signal_targets
from featlift.signals.families import stages
from featlift.signals.inputs import as_signals
from featlift.signals.rules.fitting import fit_small
from featlift.signals.training import SignalTraining
from featlift.training.fit import fit_stages
from featlift.training.labels import row_weights

_SHAPE_COLUMNS = ["feature", "family", "importance", "favours", "channel", "first", "last", "curve"]


class SignalClassifier(EventClassifier):
    """Named features of signals, weighed by a linear model, with calibrated probabilities.

    Short shapes slide along the signal at every scale, and their responses are pooled over
    intervals. Window means, local classifiers on learned spatial filters, and the channels'
    covariances join them as far as they help on signals that were left out.

    Parameters
    ----------
    max_terms : None, or the most features that the model may have. Each can then be read and
        recomputed from `summary()`.
    device : "cpu", or "cuda" to compute the sliding features on a GPU while fitting.
    class_weight : None, "balanced" or a dict by class.
    random_state : the seed of the shapes and folds.
    n_jobs : the number of threads; None for all that are allowed.
    verbose : print progress to standard error.
    """

    def __init__(
        self,
        max_terms: int | None = None,
        device: str = "cpu",
        *,
        class_weight: Any = None,
        random_state: Any = 0,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.max_terms = max_terms
        self.device = device
        self.class_weight = class_weight
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        *,
        groups: Any = None,
        times: Any = None,
        channels: Any = None,
        sfreq: float | None = None,
        axis_name: str | None = None,
    ) -> Self:
        """Fit on (n, time), (n, channels, time), a list of such rows, or MNE epochs.

        Epochs bring their events as the default `y`.
        The signals of one of the `groups` are left out together wherever the model scores itself.
        `times` and `channels` name the axes in descriptions. `sfreq`, in Hz, may stand for `times`, and
        `axis_name`, such as "wavelength, nm", names an axis that is not time.
        """
        if self.max_terms is not None:
            require_count("max_terms", self.max_terms)
        device = Device.named(self.device)
        with self._working():
            signals = as_signals(X, times, channels, sfreq, axis_name)
            counts = row_weights(sample_weight, len(signals))
            signals, outcome, targets = signal_targets(X, signals, y, counts, self.class_weight, groups)
            kept = targets.weights > 0
            encoder = SignalEncoder.fitted(signals if kept.all() else signals[kept])
            inputs, seed = encoder.standardised(signals.values), seed_of(self.random_state)
            training = SignalTraining.of(encoder, inputs, outcome, targets, counts, seed, device)
            del inputs  # The training has a shuffled copy.
            fit = fit_stages(training, stages.STAGES, stages.STACKING)
            model = outcome.model(encoder, fit.blocks, fit.bias)
            self.model_ = (
                fit_small(training, self.max_terms, model, fit.held_out) if self.max_terms else model
            )
        return self

    def shapes(self, count: int = 8) -> pd.DataFrame:
        """The shapes that drive the score, taken from the model's families in turn.

        `curve` holds one value a sample, at most 1 in size. It is looked for between the samples `first`
        and `last` of the `channel`, and a larger feature speaks for the class that it `favours`.
        """
        require_count("count", count)
        model, names = self._fitted, self._fitted.encoder.layout.channel_names
        blocks = sorted(model.blocks, key=lambda block: -np.sum(block.importances))
        turns = zip_longest(*(block.shapes(model.encoder, count) for block in blocks))
        rows = []
        for shape in [shape for shape in chain(*turns) if shape is not None][:count]:
            term = shape.term
            favoured = int(term.weights[0] > 0) if len(term.weights) == 1 else term.weights.argmax()
            place = names[shape.channel], shape.first, shape.last
            rows.append(
                (term.feature, term.family, term.importance, model.classes[favoured], *place, shape.curve)
            )
        return pd.DataFrame(rows, columns=_SHAPE_COLUMNS)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = tags.input_tags.allow_nan = True
        return tags
