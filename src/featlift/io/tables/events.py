"""The column that says whether a time ended in the event, as people type it."""

import re
from dataclasses import dataclass

import numpy as np

from featlift.errors import InputError, listed, option, require
from featlift.io.formats.source import Cells
from featlift.io.tables.table_file import TableFile
from featlift.tables.schema.categories import factorize, near_value, tidy
from featlift.tables.schema.names import words_of

# These only affirm or deny the column's name. Yes and true are near 1, and no and false near 0.
_ANSWERS = {"1": True, "y": True, "t": True, "0": False, "n": False, "f": False}
_STATES = {
    **dict.fromkeys(("event", "dead", "died", "death", "deceased", "expired", "failed", "failure"), True),
    **dict.fromkeys(("no event", "censored", "censor", "alive", "living", "survived"), False),
}
_NUMBERED_STATE = re.compile(r"^\d ?[:=-] ?(?=[a-z])")  # 1:DECEASED
# Under such a name, 1 is the event in some well-known tables and its absence in others.
_NAMES_ABSENCE = re.compile(r"\b(cens|cnsr|censor(ed|ing|ship)?|alive|living|surviv(ed|or)|free|active)\b")


@dataclass(frozen=True)
class Events:
    """`value` is the event, and all else is censored. Without one, each value must speak for itself."""

    name: str
    value: str = ""

    def read(self, file: TableFile, cells: Cells, place: int) -> np.ndarray:
        codes, texts = factorize(cells.columns[place], self.name)
        meanings = list(map(self._meaning, texts))
        if None in meanings:
            unknown = meanings.index(None)
            where = file.where(cells, int((codes == unknown).argmax()))
            raise InputError(
                f"Column {self.name!r}, {where}: {tidy(texts[unknown])[:40]!r} could mean the event or its "
                f"absence. The column holds {listed(sorted(set(map(tidy, texts))))}. Say which value is the "
                f"event, with {option('positive', 'VALUE')}; all others then count as censored."
            )
        return np.array(meanings, bool)[codes]

    def spellings(self, cells: Cells, place: int) -> tuple[list[str], list[str]]:
        """The values that are the event, and those that are censored."""
        texts = sorted(set(map(tidy, factorize(cells.columns[place], self.name)[1])))
        events = [text for text in texts if self._meaning(text)]
        return events, [text for text in texts if text not in events]

    def require_one(self, cells: Cells, place: int) -> None:
        events, others = self.spellings(cells, place)
        wanted = f"is {self.value!r}" if self.value else "has the event"
        require(
            events,
            f"No row of {self.name!r} {wanted}, so there is no hazard to learn. It holds {listed(others)}. "
            f"To say which value is the event, give {option('positive', 'VALUE')}.",
        )

    def _meaning(self, text: str) -> bool | None:
        word = near_value(tidy(text))
        if self.value:
            return word == near_value(self.value)
        if word in _ANSWERS:
            return None if _NAMES_ABSENCE.search(words_of(self.name)) else _ANSWERS[word]
        return _STATES.get(_NUMBERED_STATE.sub("", word))
