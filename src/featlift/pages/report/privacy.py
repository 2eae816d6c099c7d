"""What keeps single cases and people's names off a page.

One case's shares, looked up on the effect curves, give back its row. So a page shows only means over crowds.
"""

from dataclasses import replace

import numpy as np

from featlift.errors import listed
from featlift.evaluation.cases import Cases
from featlift.model.model import Model
from featlift.tables.schema.encoder import TableEncoder
from featlift.tables.schema.identifiers import FEWEST_PEOPLE, ROWS_OF_A_PERSON
from featlift.training.hashing import content_hashes

LEAST_CROWD = 5
_SIGNALS_OF_A_PERSON = 10
_HIDDEN = "(hidden)"


def people_of(cases: Cases) -> np.ndarray:
    """A number for each case, which it shares with its copies and with the others of its person.

    Large groups are sites or recordings, and a mean of their cases gives none of them away. A person's rows
    repeat such things as age, so in a table it takes more to be large.
    """
    units, most = cases.plan.units, ROWS_OF_A_PERSON if cases.inputs.encoder else _SIGNALS_OF_A_PERSON
    if len(units) <= most * len(np.unique(units)):
        return units
    return np.unique(content_hashes(cases.inputs.encoded), return_inverse=True)[1]


def is_crowd(people: np.ndarray) -> bool:
    return len(np.unique(people)) >= LEAST_CROWD


def first_crowd(people: np.ndarray, size: int) -> int:
    """How many of the first cases make a crowd of at least that size; 0 if not even all do."""
    firsts = np.sort(np.unique(people, return_index=True)[1])
    return min(max(size, firsts[LEAST_CROWD - 1] + 1), len(people)) if is_crowd(people) else 0


def crowd_weights(people: np.ndarray) -> np.ndarray:
    """For a mean in which each person counts alike, however many of the cases are theirs."""
    _, places, sizes = np.unique(people, return_inverse=True, return_counts=True)
    return 1 / (sizes[places] * len(sizes))


def without_people(model: Model, cases: Cases, held_out: bool) -> tuple[Model, dict[str, tuple[str, ...]]]:
    """The model with numbers in place of people's names, and those names by column.

    A fit keeps such names out by itself, but not where it was not told the groups and could not guess them.
    """
    encoder, found = model.encoder, cases.inputs.encoder
    if not isinstance(encoder, TableEncoder) or found is None:
        return model, {}
    columns, hidden = list(encoder.columns), {}
    for place, column in enumerate(columns):
        count, codes = len(column.categories), cases.inputs.encoded[:, place]
        if count < FEWEST_PEOPLE:
            continue
        if held_out:  # New people have new names.
            names_people = (codes == count).sum() > (codes < count).sum()
        else:  # The cases were read as a fit would read them, and with their groups.
            kept = len(found.columns[place].categories)
            names_people = cases.targets.groups is not None and 2 * kept < count
        if names_people:
            hidden[column.name] = column.categories
            columns[place] = replace(column, categories=tuple(f"hidden-{code + 1}" for code in range(count)))
    return replace(model, encoder=replace(encoder, columns=tuple(columns))), hidden


def scrubbed(message: str, hidden: dict[str, tuple[str, ...]]) -> str:
    """A warning may quote the first few of a column's categories."""
    for name in (name for names in hidden.values() for name in names[:FEWEST_PEOPLE]):
        message = message.replace(listed([name]), _HIDDEN)
    return message
