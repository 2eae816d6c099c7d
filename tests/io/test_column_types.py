import numpy as np
import pandas as pd
import pytest

from featlift import InputError


def table(cells, separator=";"):
    return f"x{separator}y\n" + "".join(f"{cell}{separator}{row % 2}\n" for row, cell in enumerate(cells))


NUMBERS = [f"{number}.25" for number in range(30)]


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["1.234,5", "-0,5", "7"], [1234.5, -0.5, 7]),
        (["1,234.5", "1 000", "1'000'000"], [1234.5, 1000, 1e6]),
        (["(12.5)", "\u22123", "4-", "1e3"], [-12.5, -3, -4, 1000]),
        (["<0.5", "1.5", ">=200", "\u2264 3", ".a", ".z"], [0.5, 1.5, 200, 3, np.nan, np.nan]),
        (["12%", "7.5%", "100 %"], [12, 7.5, 100]),
        (["1.5", "?", "NA", "n/a", "-", "#DIV/0!", "None", " 2 "], [1.5, *[np.nan] * 6, 2]),
    ],
)
def test_spellings_of_numbers(read, cells, numbers):
    np.testing.assert_array_equal(read(table(cells)).rows.X.x, numbers)


@pytest.mark.parametrize("stray", ["unknown", "~5", "12 or so", "1.2.3", "7 kg", "inf"])
def test_one_stray_cell_is_an_error_and_not_a_change_of_type(read, stray):
    with pytest.raises(InputError, match="Column 'x', line 5: "):
        read(table([*NUMBERS[:3], stray, *NUMBERS[3:]]))


def test_a_stray_cell_outside_the_sample_of_a_large_file_is_found_too(read):
    data = read(table([*NUMBERS * 100, "oops"]), budget=8000)
    with pytest.raises(InputError, match="line 3,002: 'oops' is not a number"):
        list(data.blocks)


def test_numbers_with_two_readings_need_the_decimal_mark(read):
    content = table(["1.234", "12.500"])
    with pytest.raises(InputError, match="decimal='point'"):
        read(content)
    assert list(read(content, decimal=",").rows.X.x) == [1234, 12500]
    assert list(read(table(["1.234", "12.500"], ",")).rows.X.x) == [1.234, 12.5]


def test_dates_with_two_readings_need_their_order(read):
    content = table(["01/02/2024", "03/04/2024"])
    with pytest.raises(InputError, match="dates='day-first'"):
        read(content)
    assert read(content, dates="month-first").rows.X.x[0] == pd.Timestamp("2024-01-02")
    assert read(content + "25/12/2024;1\n").rows.X.x[0] == pd.Timestamp("2024-02-01")
    with pytest.raises(InputError, match="does not fit the other dates"):
        read(content + "25/12/2024;1\n26/12/2024;1\n12/27/2024;0\n")


def test_times_and_zones(read):
    assert read(table(["2024-01-01T12:00:00+02:00", "2024-01-01T10:00:00Z"])).rows.X.x.nunique() == 1
    assert list(read(table(["9:30", "0:00:30"])).rows.X.x.dt.total_seconds()) == [34200, 30]


@pytest.mark.parametrize(
    ("cells", "categories"),
    [
        (["1", "2", "more"] * 5, {"1", "2", "more"}),
        (["1", "2", ">2"] * 5, {"1", "2", ">2"}),
        (["<=50K", ">50K"], {"<=50K", ">50K"}),
        (["007", "120", "007"], {"007", "120"}),
        (["Na", "K", "NA"], {"Na", "K"}),
        (["1st", "2nd", "3rd"], {"1st", "2nd", "3rd"}),
        (["Male", "male ", "Male", "FEMALE"], {"Male", "FEMALE"}),
        (["AA", "Aa", "aa"], {"AA", "Aa", "aa"}),
        (["None", "mild", "NA"], {"None", "mild"}),
    ],
)
def test_categories_merge_only_spellings_of_one_word(read, cells, categories):
    assert set(read(table(cells)).rows.X.x.cat.categories) == categories


def test_codes_become_categories_on_request(read):
    assert list(read(table(["01", "2", "01"]), categorical=["X"]).rows.X.x) == ["01", "2", "01"]
