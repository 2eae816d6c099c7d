"""What the signal estimators share."""

from __future__ import annotations

from dataclasses import KW_ONLY, dataclass
from itertools import chain, zip_longest
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from sklearn.utils import Tags

from featlift.device import Device
from featlift.losses.targets import Targets
from featlift.model.estimator import BlockEstimator, require_count, seed_of
from featlift.signals.encoder import SignalEncoder
from featlift.signals.findings.record import Rhythm
from featlift.signals.fitting import fit_signals
from featlift.signals.frequencies import Frequencies
from featlift.signals.inputs import as_signals
from featlift.signals.layout import Signals
from featlift.signals.spatial import strongest
from featlift.signals.training import SignalTraining
from featlift.training.labels import row_weights
from featlift.training.outcomes import Outcome

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_SHAPE_COLUMNS = ["feature", "family", "importance", "favours", "channel", "first", "last", "curve"]
_RHYTHM_COLUMNS = ["low", "high", "importance", "channels", "favours", "pattern"]


@dataclass(eq=False, repr=False)
class SignalEstimator(BlockEstimator):
    """The settings that classes and numbers both take. A subclass says how it reads its labels."""

    max_terms: int | None = None
    device: str = "cpu"
    _: KW_ONLY
    random_state: Any = 0
    n_jobs: int | None = None
    verbose: bool = False

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = tags.input_tags.allow_nan = True
        return tags

    def _learned(
        self, X: Any, signals: Signals, y: Any, counts: np.ndarray, groups: Any
    ) -> tuple[Signals, Outcome, Targets]:
        raise NotImplementedError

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
        """Fit on signals as they come, in any unit and with gaps.

        Parameters
        ----------
        X : array-like, DataFrame, list or mne.Epochs
            Of shape (n_signals, n_times) or (n_signals, n_channels, n_times). In a list, lengths may differ.
        y : array-like of shape (n_signals,), optional
            Each signal's class or number. By default the labels that windows bring, or for classes the events
            of epochs.
        sample_weight : array-like of shape (n_signals,), optional
            How much each signal counts.
        groups : array-like of shape (n_signals,), optional
            Marks the signals of one run or subject. They are left out together wherever the model scores
            itself.
        times : array-like of shape (n_times,), optional
            Each sample's place on the axis.
        channels : list of str, optional
            The channels' names.
        sfreq : float, optional
            The sampling rate in Hz, in place of `times`.
        axis_name : str, optional
            The name and unit of an axis that is not time, such as "wavelength, nm".

        Returns
        -------
        self
            The fitted estimator.
        """
        if self.max_terms is not None:
            require_count("max_terms", self.max_terms)
        device = Device.named(self.device)
        with self._working():
            signals = as_signals(X, times, channels, sfreq, axis_name)
            counts = row_weights(sample_weight, len(signals))
            signals, outcome, targets = self._learned(X, signals, y, counts, groups)
            kept = targets.weights > 0
            encoder = SignalEncoder.fitted(signals if kept.all() else signals[kept])
            inputs, seed = encoder.standardised(signals.values), seed_of(self.random_state)
            training = SignalTraining.of(encoder, inputs, outcome, targets, counts, seed, device)
            del inputs  # The training has a shuffled copy.
            self.model_ = fit_signals(training, self.max_terms)
        return self

    def shapes(self, count: int = 8) -> pd.DataFrame:
        """List the shapes that drive the score, taken from the model's families in turn.

        Parameters
        ----------
        count : int, default=8
            The most rows.

        Returns
        -------
        DataFrame
            `feature`, `family` and `importance` are as in `describe()`. `curve` holds one value a sample, at
            most 1 in size. It is looked for between the samples `first` and `last` of the `channel`. A larger
            feature `favours` a class, or a "higher" or "lower" number.

        Examples
        --------
        >>> from featlift import SignalClassifier
        >>> from featlift.datasets import make_cylinder_bell_funnel
        >>> len(SignalClassifier().fit(*make_cylinder_bell_funnel(60)).shapes(2))
        2
        """
        require_count("count", count)
        model, names = self._fitted, self._fitted.encoder.layout.channel_names
        lists = [shapes for block in model.blocks if (shapes := block.shapes(model.encoder, count))]
        turns = zip_longest(*sorted(lists, key=lambda shapes: -shapes[0].term.importance))
        rows: dict[str, tuple[Any, ...]] = {}
        for shape in filter(None, chain(*turns)):
            term, place = shape.term, (names[shape.channel], shape.first, shape.last)
            described = term.feature, term.family, term.importance, self._favoured(term.weights)
            rows.setdefault(term.feature, (*described, *place, shape.curve))
        return pd.DataFrame(list(rows.values())[:count], columns=_SHAPE_COLUMNS)

    def rhythms(self, count: int = 8) -> pd.DataFrame:
        """List the bands whose power drives the score, the most important first.

        A band is listed only if its power went with the target, beyond chance, on signals that were held out
        while fitting. A small model lists the bands that it weighs.

        Parameters
        ----------
        count : int, default=8
            The most rows.

        Returns
        -------
        DataFrame
            `low` and `high` are in Hz, or in cycles a sample if the sampling rate is not known. `importance`
            is how far the score moves with one standard deviation of the band's log power. `channels` lists
            where the rhythm is seen, the strongest first, and `pattern` has a value for every channel. More
            power `favours` a class, or a "higher" or "lower" number.

        References
        ----------
        S. Haufe et al., *On the interpretation of weight vectors of linear models in multivariate
        neuroimaging*, NeuroImage 87, 2014.

        Examples
        --------
        >>> import numpy as np
        >>> from featlift import SignalClassifier
        >>> rng, y = np.random.default_rng(0), np.arange(60) % 2
        >>> X = rng.normal(size=(60, 2, 200))
        >>> X[y == 1, 0] += np.sin(2 * np.pi * (12 * np.arange(200) / 100 + rng.random((30, 1))))
        >>> band = SignalClassifier().fit(X, y, sfreq=100, channels=["C3", "C4"]).rhythms().iloc[0]
        >>> bool(band.low < 12 < band.high), band.channels, int(band.favours)
        (True, ['C3'], 1)
        """
        require_count("count", count)
        layout = self._fitted.encoder.layout
        rows = [
            (
                *Frequencies(rhythm.low, rhythm.high).in_unit(layout),
                rhythm.importance,
                [layout.channel_names[channel] for channel in strongest(rhythm.pattern)],
                self._favoured(rhythm.slopes),
                rhythm.pattern.copy(),
            )
            for rhythm in self._rhythms()[:count]
        ]
        return pd.DataFrame(rows, columns=_RHYTHM_COLUMNS).astype(dict.fromkeys(_RHYTHM_COLUMNS[:3], float))

    def plot_patterns(self, count: int = 6) -> Figure:
        """Draw how strongly each channel sees the rhythms and places that drive the score.

        Each is a scalp map if MNE is installed and knows the channels' positions, and otherwise bars.

        Parameters
        ----------
        count : int, default=6
            The most panels.

        Returns
        -------
        matplotlib.figure.Figure
            A panel for each, the most important first.
        """
        from featlift.signals.findings.plots import plot_findings

        require_count("count", count)
        found = [*self._rhythms(), *self._fitted.encoder.findings.places]
        return plot_findings(sorted(found, key=lambda finding: -finding.importance)[:count], self._fitted)

    def _rhythms(self) -> list[Rhythm]:
        """A model that was not measured on held-out signals, as a small one is not, has those it weighs."""
        encoder = self._fitted.encoder
        if encoder.findings.count:
            return list(encoder.findings.rhythms)
        weighed = [rhythm for block in self._fitted.blocks for rhythm in block.rhythms(encoder)]
        return sorted(weighed, key=lambda rhythm: -rhythm.importance)

    def _favoured(self, slopes: Any) -> Any:
        names = ("lower", "higher") if self._fitted.classes is None else self._fitted.classes
        return names[int(slopes[0] > 0) if len(slopes) == 1 else slopes.argmax()]
