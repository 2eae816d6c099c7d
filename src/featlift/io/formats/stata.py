"""Stata's .dta, read whole by pandas. A labelled value is a category, under its label."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from featlift.errors import InputError
from featlift.io.formats.source import Cells, Source, plain


def open_stata(path: Path) -> Source:
    try:
        codes, labelled = pd.read_stata(path, convert_categoricals=False), pd.read_stata(path)
    except OSError:
        raise
    except Exception as error:  # pandas has no error class of its own for a damaged file.
        raise InputError(f"It cannot be read as a Stata file: {str(error).strip():.200}") from None
    columns = [_column(codes[name], labelled[name]) for name in codes]
    categorical = {place for place, column in enumerate(columns) if pa.types.is_dictionary(column.type)}
    cells = Cells([plain(column) for column in columns], 1 + np.arange(len(codes)))
    return Source(list(codes), lambda _: iter([cells]), False, categorical=categorical, line_word="row")


def _column(codes: pd.Series, labelled: pd.Series) -> pa.Array:
    """A scale of which only a few values have labels, such as "90 or older", stays a number."""
    if isinstance(labelled.dtype, pd.CategoricalDtype):
        values = labelled.cat.categories
        if np.mean([isinstance(value, str) for value in values]) > 0.5:
            return pa.array(labelled.cat.rename_categories(list(map(str, values))))
    return pa.array(codes.to_numpy(), from_pandas=True)
