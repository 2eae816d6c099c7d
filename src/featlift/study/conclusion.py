"""What one cohort's scan comes to: its findings, its waves, and the vote on its trials."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from featlift.study.design.cohort import Cohort
from featlift.study.design.trials import Trials
from featlift.study.inference.findings import Significant, Tables, peak_signs, tabulate
from featlift.study.inference.scan import Scan
from featlift.study.inference.votes import LocalClassifiers, Votes, agreement, verdicts
from featlift.study.inference.waves import Waves
from featlift.study.result import PAPER_ACCURACY, UNDECIDED, CohortResult, Method


@dataclass(frozen=True, eq=False)
class Conclusion:
    """`signs` is (channels, windows), with the sign of each significant window and else 0."""

    result: CohortResult
    tables: Tables
    signs: np.ndarray
    votes: Votes


def conclude(trials: Trials, scan: Scan, method: Method) -> Conclusion:
    cohort, p_values = scan.cohort, scan.p_values(method.correction)
    classifiers = LocalClassifiers(trials.values, cohort, scan.windows)
    accuracies = classifiers.accuracies(p_values <= method.alpha)
    chosen = accuracies >= (PAPER_ACCURACY if method.correction == "paper" else 0)
    found = _significant(scan, chosen, {"accuracy": accuracies[chosen], "p_value": p_values[chosen]})
    signs = np.zeros(chosen.shape, np.int8)
    signs[chosen] = found.signs
    tables = tabulate(found, scan.windows, trials.layout)
    for table in (tables.findings, tables.intervals):
        table.insert(0, "subject", pd.Series([cohort.name]).repeat(len(table)).array)
    votes = classifiers.vote(scan.hidden, int(chosen.sum())) if chosen.any() else Votes.none(len(cohort.rows))
    first, second = np.bincount(cohort.contrast.codes).tolist()
    result = CohortResult(
        name=cohort.name,
        counts=(first, second),
        blocks=int(cohort.contrast.blocks.max()) + 1,
        classifiers=int(np.isfinite(scan.statistics).sum()),
        least_p_value=float((tables.intervals["p_value"] if chosen.any() else p_values).min()),
        inflation=scan.inflation if cohort.contrast.in_runs else None,
        disagreeing_by_chance=votes.by_chance,
        waves=Waves.of(trials.values, scan),
        notes=cohort.notes,
    )
    return Conclusion(result, tables, signs, votes)


def _significant(scan: Scan, chosen: np.ndarray, columns: dict[str, np.ndarray]) -> Significant:
    channels, places = np.nonzero(chosen)
    cells = scan.windows.cells[places]
    differences, errors = (
        scan.differences[channels[:, None], cells],
        scan.standard_errors[channels[:, None], cells],
    )
    return Significant(channels, cells, differences, errors, peak_signs(differences), columns)


def agreement_table(trials: Trials, cohorts: list[Cohort], votes: list[Votes]) -> pd.DataFrame:
    """A row for each trial. A copy has its original's votes, and a trial that was not tested has none."""
    table, every = trials.table, Votes.none(len(trials.values))
    for cohort, own in zip(cohorts, votes, strict=True):
        every.counts[cohort.rows], every.disagrees[cohort.rows] = own.counts, own.disagrees
    originals, names = table["original"].to_numpy(), np.array([*trials.conditions, UNDECIDED], dtype=object)
    counts = every.counts[originals]
    origin = ["subject", "recording", "trial"] if table["recording"].nunique() > 1 else ["subject", "trial"]
    columns = {
        "label": names[table["code"]],
        "votes_first": counts[:, 0],
        "votes_second": counts[:, 1],
        "agreement": agreement(counts),
        "verdict": names[verdicts(counts)],
        "disagrees": every.disagrees[originals],
        "is_copy": originals != table.index,
    }
    return pd.DataFrame({name: table[name].array for name in origin} | columns)
