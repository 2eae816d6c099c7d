import pandas as pd
import pytest

from featlift import InputError
from featlift.io.formats.arff_syntax import read_attributes, read_row

HEADER = "@relation r\n@attribute a numeric % dose\n@attribute b {u, 'v w'}\n@attribute y {p q}\n@data\n"


def attributes_of(header):
    return read_attributes(enumerate(header.splitlines(), 1))


@pytest.mark.parametrize(
    ("line", "weight"),
    [
        ("1.5,'v w',q", 1),
        ("1.5, v w, q,", 1),
        ("1.5\t'v w'\tq", 1),
        ('1.5 "v w" q % it\'s late', 1),
        ("1.5,'v w',q,{5}", 5),
        ("1.5,'v w',q {0.5}", 0.5),
        ("{0 1.5, 1 'v w', 2 q}, {2}", 2),
    ],
)
def test_rows_are_split_as_weka_splits_them(line, weight):
    assert read_row(line, 1, attributes_of(HEADER)) == (["1.5", "v w", "q"], weight)


def test_only_a_bare_question_mark_is_a_gap():
    assert read_row("?,'?','5%'", 1, attributes_of(HEADER))[0] == [None, "?", "5%"]


@pytest.mark.parametrize(
    ("line", "cause"),
    [("1,u", "2 values for 3"), ("1,'u,q", "opens a quote"), ("{7 1}", "attribute's number")],
)
def test_a_broken_row_is_named(line, cause):
    with pytest.raises(InputError, match=f"Line 9 .*{cause}"):
        read_row(line, 9, attributes_of(HEADER))


def test_declared_values_and_weights_reach_the_fit(read):
    header = "@attribute a {Na,NA,na}\n@attribute y {NA,EU}\n@data\n"
    X, y, _, weights, *_ = read(header + "Na,NA,{5}\nNA,EU\nna,NA\n?,EU\nNa,?\n", "a.arff").rows
    assert X.a.tolist()[:3] == ["Na", "NA", "na"] and pd.isna(X.a[3])
    assert (list(y), list(weights)) == (["NA", "EU"] * 2, [5, 1, 1, 1])


def test_a_relation_lists_its_members():
    bag, y = attributes_of("@attribute bag relational\n@attribute t real\n@end bag\n@attribute y {p}\n@data")
    assert read_row(r"'1\n2',p", 1, (bag, y))[0] == ["1\n2", "p"]
    assert [member.name for member in bag.members] == ["t"]


@pytest.mark.parametrize(
    ("pattern", "cell", "date"),
    [
        ('"MM.dd.yyyy"', "03.01.2024", "2024-03-01"),
        ("yyyyMMdd", "20240301", "2024-03-01"),
        ('"d MMM yy hh:mm a"', "'1 Mar 24 02:30 PM'", "2024-03-01 14:30"),
        ("\"yyyy-MM-dd'T'HH:mm:ss.SSS\"", "2024-03-01T10:00:00.500", "2024-03-01 10:00:00.5"),
        ("", "2024-03-01T10:00:00", "2024-03-01 10:00"),
    ],
)
def test_dates_follow_the_declared_format(read, pattern, cell, date):
    header = f"@attribute d date {pattern}\n@attribute y {{p,q}}\n@data\n"
    dates = read(f"{header}{cell},p\n{{1 q}}\n?,q\n", "a.arff").rows.X.d
    assert list(dates) == [pd.Timestamp(date), pd.Timestamp("1970-01-01"), pd.NaT]
    with pytest.raises(InputError, match="line 4: 'soon' does not fit the declared format"):
        read(f"{header}soon,p\n", "a.arff")
