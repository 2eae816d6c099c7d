"""A labelled file to test a model on, read as its training file was."""

from dataclasses import replace

import numpy as np

from featlift.atomic import PathLike
from featlift.errors import listed, require
from featlift.io.naming import naming
from featlift.io.tables.labelled_table import LabelledTable
from featlift.io.tables.table_file import TableFile
from featlift.io.tables.training_table import TrainingTable


class HeldOutTable(LabelledTable):
    """It needs the inputs and the outcome of the `training`, and may lack its groups and its weights."""

    def __init__(self, path: PathLike, training: TrainingTable, by: str, in_memory_bytes: float) -> None:
        request, inputs = training.request, list(training.columns.values())
        with naming(path):
            file = TableFile(path, request.options, [request.target], ragged=request.signals)
            lacking = [column.name for column in inputs if not file.places(column.name)]
            require(
                not lacking,
                f"It lacks {listed(lacking)}, which the model needs. It has {listed(file.names)}.",
            )
            request = replace(
                request,
                by=by,
                groups=request.groups if file.places(request.groups) else "",
                weights=request.weights if file.places(request.weights) else "",
                categorical=list(filter(file.places, request.categorical)),
            )
            super().__init__(path, request, file)
            if (people := training.name_of("groups")) and file.places(people):
                self.roles["groups"] = file.place(people)
            self.columns = {file.place(column.name): column for column in inputs}
            # Labels are matched to the model's classes later, in any spelling.
            self.target, self.exposure = replace(training.target, dtype=object), training.exposure
            cells = self._survey(in_memory_bytes)
            self._settle_spelling(
                cells, list(self.columns), training.reading.spelling_for(file.source.separator)
            )
            cells = self._with_numbers(cells)
            numbers = {
                place: column.name for place, column in self.columns.items() if column.kind == "number"
            }
            usual = dict.fromkeys(self.columns) | {
                place: np.asarray(training.sample.X[name]) for place, name in numbers.items()
            }
            self.sample = self._rows(cells, usual)._replace(by=self._subgroups(cells))
