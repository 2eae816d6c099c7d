import csv

import numpy as np
import pandas as pd
import pytest

from featlift.io.output.csv_writer import write_csv


def written(tmp_path, frame):
    write_csv(tmp_path / "out.csv", frame)
    with (tmp_path / "out.csv").open(newline="", encoding="utf-8") as file:
        return list(csv.reader(file))


@pytest.mark.parametrize("text", ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =1", "\t=1", "\r=1", "\uff1d1"])
def test_formulas_are_escaped_in_cells_and_headers(tmp_path, text):
    assert written(tmp_path, pd.DataFrame({text: [text]})) == [["'" + text]] * 2


@pytest.mark.parametrize("text", ["-1", "+1", "-1.5e3", "-", "007", "None", 'a,"b"\nc;=1', "東京", ""])
def test_other_text_is_left_alone(tmp_path, text):
    assert written(tmp_path, pd.DataFrame({"a": [text]})) == [["a"], [text]]


def test_floats_keep_every_bit_and_gaps_are_empty(tmp_path):
    numbers = [1 / 3, -1e-300, 2.0**70]
    rows = written(tmp_path, pd.DataFrame({"x": [*numbers, np.nan], "t": ["a", "b", "c", None]}))
    assert [float(row[0]) for row in rows[1:4]] == numbers
    assert rows[4] == ["", ""]
