"""`EvokedStudy`: a study's result, with the ways to show it."""

from functools import cached_property
from typing import Any

import pandas as pd

from featlift.atomic import PathLike
from featlift.study.reporting import export, wording
from featlift.study.result import StudyResult


class EvokedStudy(StudyResult):
    """The result of `study_evoked`.

    Times are in the unit of `times`, and `start` and `stop` are both included. Differences are the second
    of the `conditions` less the first, in the data's unit.

    Attributes
    ----------
    findings : DataFrame
        The significant local classifiers: `subject`, `channel`, `level`, `start`, `stop`, the balanced
        `accuracy` on trials left out, and the corrected `p_value`. `amplitude` is the largest difference in
        the window, with its `sign`, `standard_error`, `unit` and time (`peak`). `interval_start` and
        `interval_stop` name the interval that a finding is part of, if any.
    intervals : DataFrame
        Runs of the narrowest findings of one sign, with their best accuracy, p-value and amplitude.
    across_subjects, shared_intervals : DataFrame
        The same for effects that two or more subjects show with one sign. `subjects` counts those in which
        it is a finding by itself, and `opposed` those with a finding of the other sign.
    population, population_intervals : DataFrame
        The same for the mean over people like these. `subjects` counts those whose difference has its sign.
    agreement : DataFrame
        Each trial's votes for the two conditions, their `agreement` from -1 to 1, the `verdict`, and whether
        the trial clearly `disagrees` with its label.
    skipped : dict
        The reason for each subject that could not be tested.
    conditions : tuple
        The two labels that were compared.

    Examples
    --------
    >>> import numpy as np
    >>> from featlift import study_evoked
    >>> X, y = np.random.default_rng(0).normal(size=(60, 64)), np.arange(60) % 2
    >>> X[y == 1, 20:28] -= 3
    >>> study_evoked(X, y).intervals["sign"].tolist()
    [-1]
    """

    @cached_property
    def difference_waves(self) -> pd.DataFrame:
        """Each subject's difference at each channel and time, with its standard error and 95% band."""
        return export.difference_waves(self)

    def summary(self) -> str:
        """Say what was found and what was tested.

        Returns
        -------
        str
            A few sentences, one on each line.
        """
        return wording.summarize(self)

    def __repr__(self) -> str:
        return self.summary()

    def report(self, path: PathLike) -> None:
        """Write one self-contained HTML page.

        Parameters
        ----------
        path : str or path
            The file to write.
        """
        from featlift.study.reporting.page import write_report  # Matplotlib is slow to load.

        write_report(self, path)

    def to_csv(self, path: PathLike, table: str = "findings") -> None:
        """Write a frame as CSV that names its units, and is safe to open in a spreadsheet.

        Parameters
        ----------
        path : str or path
            The file to write.
        table : str, default="findings"
            The frame's name. "findings" and "intervals" also hold those across subjects and those for the
            population, as the column `scope` says.
        """
        export.write_table(self, path, table)

    def plot(
        self, kind: str = "averages", subject: Any = None, channel: str | None = None, ax: Any = None
    ) -> Any:
        """Draw one subject's waves, scalp map or votes, or the times of all findings.

        Parameters
        ----------
        kind : {"averages", "difference", "scalp", "times", "agreement"}, default="averages"
            "averages", "times" and "agreement" are Figures 5 to 7 of Jakuczun's paper. "scalp" maps the
            difference over the channel's clearest interval, and needs MNE.
        subject : str or int, optional
            By default the first. "all" is the mean of the subjects.
        channel : str, optional
            By default the one where the conditions differ most clearly.
        ax : matplotlib.axes.Axes, optional
            By default those of a new figure.

        Returns
        -------
        matplotlib.axes.Axes
            The axes that were drawn on.
        """
        from featlift.study.reporting.figures import plot_study

        return plot_study(self, kind, subject, channel, ax)
