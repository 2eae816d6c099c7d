"""Files as people save them give the clean table, or a message that names the cause."""

import csv
import gzip
import io
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest

from featlift import InputError
from featlift.io.formats import source


def text(frame, **style):
    return frame.to_csv(index=False, lineterminator="\n", **style)


def binary(frame, writer, **style):
    buffer = io.BytesIO()
    getattr(frame, writer)(buffer, index=False, **style)
    return buffer.getvalue()


def arff(frame):
    header = (
        "% a comment\n@RELATION visits\n@attribute age numeric\n@attribute 'income' real\n"
        "@attribute city {Zürich,'São Paulo','New York'}\n@attribute visit date\n"
        "@attribute smoker string\n@attribute y {healthy,ill}\n\n@data\n"
    )
    return header + text(frame, header=False, na_rep="?", quotechar="'", quoting=2).replace("'?'", "?")


def formatted(frame, style):
    return text(frame.assign(income=frame.income.map(style.format, na_action="ignore")))


def with_headings(frame, *rows):
    header, body = text(frame).split("\n", 1)
    return "\n".join([header, *rows, body])


def aligned(frame):
    rows = csv.reader(io.StringIO(text(frame, na_rep="NA")))
    return "".join(
        "".join(f'"{c}"'.rjust(14) if " " in c else c.rjust(14) for c in row) + " \n" for row in rows
    )


QUESTIONS = "How old are you?,What do you earn?,Where?,When?,Do you smoke?,How are you?"
SAVED = {
    "units.csv": lambda f: with_headings(f, "years,EUR,,,,"),
    "questions.csv": lambda f: with_headings(f, QUESTIONS),
    "qualtrics.csv": lambda f: with_headings(f, QUESTIONS, ",".join(['"{""ImportId"":""Q""}"'] * 6)),
    "aligned.txt": aligned,
    "row_names.tsv": lambda f: f.rename("s{}".format).to_csv(sep="\t", index_label=False),
    "padded_quotes.csv": lambda f: text(f, quoting=2).replace(",", ", "),
    "index.parquet": lambda f: f.set_axis(f.index[::-1] ** 2).to_parquet(),
    "bytes.parquet": lambda f: f.assign(photo=b"\xff\xd8", tags=[[1]] * len(f)).to_parquet(),
    "plain.csv": text,
    "tabs.tsv": lambda f: text(f, sep="\t"),
    "bars.txt": lambda f: text(f, sep="|"),
    "zipped.csv.gz": lambda f: gzip.compress(text(f).encode()),
    "continental.csv": lambda f: text(f, sep=";", decimal=",", date_format="%d.%m.%Y"),
    "quoted_commas.csv": lambda f: text(f, decimal=","),
    "bom.csv": lambda f: text(f).encode("utf-8-sig"),
    "utf16.tsv": lambda f: text(f, sep="\t").encode("utf-16"),
    "windows.csv": lambda f: text(f).replace("\n", "\r\n").encode("cp1252"),
    "old_mac.csv": lambda f: text(f).replace("\n", "\r"),
    "title.csv": lambda f: "Visits, 2023\n\n" + text(f),
    "excel_hint.csv": lambda f: "sep=;\n" + text(f, sep=";"),
    "empty_rows.csv": lambda f: text(f[:7]) + "\n,,,,,\n" + text(f[7:], header=False) + ",,,,,\n\n",
    "totals.csv": lambda f: text(f) + "Total,9000,,,,\n",
    "question_marks.csv": lambda f: text(f, na_rep="?"),
    "r.csv": lambda f: text(f, na_rep="NA", quoting=2),
    "spaces.csv": lambda f: text(f).replace(",", " , "),
    "trailing_separator.csv": lambda f: text(f).replace("\n", ",\n"),
    "row_numbers.csv": lambda f: f.to_csv(),
    "american.csv": lambda f: text(f, date_format="%m/%d/%Y"),
    "british.csv": lambda f: text(f, date_format="%d/%m/%y"),
    "named_months.csv": lambda f: text(f, date_format="%d %b %Y"),
    "thousands.csv": lambda f: formatted(f, "{:,.2f}"),
    "currency.csv": lambda f: formatted(f, "${:,.2f}"),
    "table.parquet": lambda f: binary(f, "to_parquet"),
    "table.xlsx": lambda f: binary(f, "to_excel"),
    "offset.xlsx": lambda f: binary(f, "to_excel", startrow=3, startcol=2),
    "table.arff": arff,
}


@pytest.mark.parametrize("name", SAVED)
@pytest.mark.parametrize("block_bytes", [2**20, 300])
def test_every_way_of_saving_gives_the_clean_table(clean, read, monkeypatch, name, block_bytes):
    monkeypatch.setattr(source, "BLOCK_BYTES", block_bytes)
    X, y, *_ = read(SAVED[name](clean), name).rows
    assert [dtype.kind for dtype in X.dtypes] == list("ffOMb")
    assert text(X.assign(y=y)) == text(clean)


def test_a_quoted_cell_may_hold_separators_quotes_and_lines(read, monkeypatch):
    monkeypatch.setattr(source, "BLOCK_BYTES", 16)
    notes = ['a, "b"', "two\nlines; really\n\nfour", "plain"] * 4
    assert list(read(text(pd.DataFrame({"note": notes, "y": [0, 1] * 6}))).rows.X.note) == notes


@pytest.mark.parametrize("block_bytes", [2**20, 40])
def test_lines_are_counted_past_cells_that_span_them_and_rows_that_end_early(read, monkeypatch, block_bytes):
    monkeypatch.setattr(source, "BLOCK_BYTES", block_bytes)
    content = "x,note,y\n" + '1.5,"a\nb",p\n\n \n2.5,tall,q,,\n' * 20 + "oops,c,p\n"
    with pytest.raises(InputError, match="line 102: 'oops'"):
        read(content)


def test_a_stray_quote_is_a_character_but_an_open_one_is_refused(read):
    assert list(read("x,y\n5'10\",a\n6'1,b\n").rows.X.x) == ["5'10\"", "6'1"]
    for content in ('x,y\n1,a\n2,"b\n3,"a"\n', 'x,y\n1,a\n2,"b\n', 'x,y\n1,a\n"2,b\n'):
        with pytest.raises(InputError, match="Line 3 opens a quote"):
            read(content)


@pytest.mark.parametrize(
    ("content", "target", "names"),
    [
        ("Gewicht, kg;Alter;y\n70,5;30;p\n71,5;31;q\n", "y", ["Gewicht, kg", "Alter"]),
        ("a, kg;y, cm\n1,5;2,5\n1,6;2,7\n", "y, cm", ["a, kg"]),
        ("a, kg;b, cm;y\n1,5;2,5;p\n1,6;2,7;q\n", "y", ["a, kg", "b, cm"]),
        ("# a y\n1.5 p\n2.5 q\n", "y", ["a"]),
        ("first name,y\nAnn Lee,p\nBo Li,q\n", "y", ["first name"]),
        ("1,5;2,5;p\n1,6;2,7;q\n", "column 3", ["column 1", "column 2"]),
        ('"a" "y"\n"1" 1.5 "p q"\n"2" 2.5 "r"\n"3" 2 "r"\n"4" 1 "r"\n', "y", ["a"]),
    ],
)
def test_the_separator_is_told_from_marks_within_cells(read, content, target, names):
    assert list(read(content, target=target).rows.X) == names


def test_a_file_without_a_header_keeps_its_first_row(clean, read):
    for content, name in (
        (text(clean, header=False), "a.data"),
        (binary(clean, "to_excel", header=False), "a.xlsx"),
    ):
        assert list(read(content, name, target="column 6").rows.y) == list(clean.y)
    with pytest.raises(InputError, match=r"no column 'column 6'.*no_header"):
        read(text(clean), target="column 6")
    assert len(read("red,a\nblue,b\ngreen,c\n", target="column 2", no_header=True).rows.y) == 3


def test_a_row_of_questions_is_told_from_answers_in_words(read):
    assert len(read("v,y\nWhich one?,Would you?\n" + "a,yes\nb,no\n" * 6).rows.y) == 12
    assert len(read("v,y\nrare,maybe\n" + "a,yes\nb,no\n" * 6).rows.y) == 13


def test_an_open_document_sheet_is_read(read, tmp_path):
    cell = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'.format
    rows = "".join(f"<table:table-row>{cell(x)}{cell(y)}</table:table-row>" for x, y in ("xy", "1a", "2b"))
    with zipfile.ZipFile(tmp_path / "a.ods", "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        book.writestr("content.xml", f'<table:table table:name="s">{rows}</table:table>')
    assert list(read(None, "a.ods").rows.X.x) == [1, 2]


def test_a_partitioned_folder_is_one_table(clean, read, tmp_path):
    clean.assign(year=2023 + clean.index % 2).to_parquet(tmp_path / "visits", partition_cols=["y", "year"])
    (tmp_path / "visits" / "_SUCCESS").touch()
    X, y, *_ = read(None, "visits").rows
    expected = clean.assign(year=2023.0 + clean.index % 2).sort_values(["y", "year"], kind="stable")
    assert text(X.assign(y=y)[expected.columns]) == text(expected)


def test_stata_brings_its_labels_and_dates(clean, read, tmp_path):
    frame = clean.drop(columns="smoker").astype({"city": "category", "y": "category"})
    frame.to_stata(tmp_path / "a.dta", write_index=False, version=118)
    X, y, *_ = read(None, "a.dta").rows
    assert text(X.assign(y=y)) == text(frame)


def test_sparse_arff_rows_leave_out_zeros_and_first_values(read):
    content = "@attribute a numeric\n@attribute b {u,v}\n@attribute y {no,yes}\n@data\n{0 2.5,2 yes}\n{1 v}\n"
    X, y, *_ = read(content, "sparse.arff").rows
    assert (X.to_numpy().tolist(), list(y)) == ([[2.5, "u"], [0, "v"]], ["yes", "no"])


def test_a_cell_merged_down_a_column_holds_for_all_its_rows(read, tmp_path):
    book = openpyxl.Workbook()
    for row in ([], ["Title"], ["ward", "x", "y"], ["east", 1, "a"], [None, 2, "b"], ["west", 3, "a"]):
        book.active.append([None, *row])
    book.active.merge_cells("B2:D2")
    book.active.merge_cells("B4:B5")
    book.save(tmp_path / "merged.xlsx")
    assert list(read(None, "merged.xlsx").rows.X.ward) == ["east", "east", "west"]


def test_the_sheet_with_the_target_is_found_and_a_tie_is_refused(clean, read, tmp_path):
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        pd.DataFrame({"read me": ["hello"], "by": ["us"]}).to_excel(book, sheet_name="notes", index=False)
        clean.to_excel(book, sheet_name="2023", index=False)
        clean[:10].rename(columns={"y": "z"}).to_excel(book, sheet_name="2024", index=False)
    assert len(read(None, "book.xlsx").rows.X) == 40
    assert len(read(None, "book.xlsx", target="smoker", sheet="2024").rows.X) == 10
    with pytest.raises(InputError, match=r"'2023', '2024'.*`sheet`"):
        read(None, "book.xlsx", target="smoker")


@pytest.mark.parametrize(
    ("content", "name", "cause"),
    [
        ("", "a.csv", "is empty"),
        ("x,y\n", "a.csv", "header but no rows"),
        ("x,Y2\n1,a\n", "a.csv", "no column 'y'"),
        ("x,y\n1,\n2,NA\n", "a.csv", "No row has a value"),
        ("x,x,y\n1,2,a\n", "a.csv", "2 columns are named 'x'"),
        ("x,y\n1,a\n2,b\n3,a,b\n", "a.csv", "Line 4 has 3 cell"),
        ("x,w,y\n1,1,a\n2,2,b\n3,a\n", "a.csv", "Line 4 has 2 cell"),
        ('x,y\n1,a\n2,"b\n3,a\n', "a.csv", "Line 3 opens a quote"),
        (b"\0\1\2\3", "a.csv", "not a text file"),
        (gzip.compress(b"x,y\n" + b"1,a\n" * 99, mtime=0)[:-12], "a.csv.gz", "Cannot read"),
        ("x,y\n1,a\n", "a.parquet", "Cannot read"),
        ("x,y\n1,a\n", "a.xlsx", "not a whole .xlsx"),
        ("x,y\n1,a\n", "a.arff", "before @data"),
        ("x,y\n1,a\n", "a.xls", "as a workbook"),
        ("x,y\n1,a\n", "a.dta", "as a Stata file"),
        ("x,y\n70,5,p\n71,5,q\n", "a.csv", "Line 2 has 3 cell"),
        ("{}", "a.json", "not a table format"),
        (None, "absent.csv", "No such file"),
    ],
)
def test_a_broken_file_is_named_with_its_fault(read, content, name, cause):
    with pytest.raises(InputError, match=cause) as refusal:
        read(content, name)
    assert name in str(refusal.value)


def test_another_code_page_is_pointed_out_and_can_be_given(read):
    content = "city,y\nŁódź,a\nKraków,b\n".encode("cp1250")
    assert "`encoding`" in " ".join(read(content).account)
    assert list(read(content, encoding="cp1250").rows.X.city) == ["Łódź", "Kraków"]


def test_a_stray_cell_far_down_a_workbook_is_refused_before_its_sheet_is_allocated(read, tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD1048576"] = "y", "stray"
    book.save(tmp_path / "far.xlsx")
    with pytest.raises(InputError, match="XFD1048576, over the limit"):
        read(None, "far.xlsx")


def mutated(content, rng):
    content = bytearray(content.encode() if isinstance(content, str) else content)
    for _ in range(rng.integers(1, 5)):
        start = rng.integers(len(content))
        pieces = [
            b"",
            rng.bytes(1),
            rng.choice([*"\"',;\n\t{}%@-.:e9\\ "]).encode(),
            content[: rng.integers(40)],
        ]
        content[start : start + rng.integers(3)] = pieces[rng.integers(4)]
    return bytes(content)


def mutated_sheet(content, rng):
    buffer = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(content)) as old, zipfile.ZipFile(buffer, "w") as new:
        for name in old.namelist():
            new.writestr(name, mutated(old.read(name), rng) if "sheet1" in name else old.read(name))
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("name", "mutate"),
    [
        *((name, mutated) for name in ("continental.csv", "currency.csv", "utf16.tsv", "zipped.csv.gz")),
        *((name, mutated) for name in ("table.arff", "table.parquet", "table.xlsx")),
        ("table.xlsx", mutated_sheet),
    ],
)
def test_a_damaged_file_is_read_or_refused_but_never_crashes(clean, read, name, mutate):
    rng, content, refusals = np.random.default_rng(0), SAVED[name](clean[:8]), 0
    for _ in range(60):
        try:
            assert len(read(mutate(content, rng), name).rows.y) <= 16
        except InputError:
            refusals += 1
    assert refusals
