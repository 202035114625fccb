"""A table gives the same result however a colleague's program saved it."""

import csv
import gzip
import io
import re
from dataclasses import dataclass

import numpy as np
import openpyxl
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st

import pplbench

_RNG = np.random.default_rng(0)
AGE = _RNG.integers(18, 80, 24)
INCOME = _RNG.uniform(900, 90_000, 24).round(2)
SCORE = _RNG.normal(size=24).round(4)
REGION = _RNG.choice(["north", "south", "Zürich"], 24)
DEFAULTED = _RNG.integers(2, size=24)
CLASSIFICATION = [
    ["age", "income", "région", "score", "defaulted"],
    *(list(map(str, row)) for row in zip(AGE, INCOME, REGION, SCORE, DEFAULTED, strict=True)),
]
CROWD = [
    ["item", "labeler", "label"],
    *(
        [str(item), str(labeler), str(_RNG.choice(["cat", "dog", "émeu"]))]
        for item in range(12)
        for labeler in _RNG.choice(["Ana", "José", "Bo Li", "007"], 3)
    ),
]
GOLD = [["item", "label"], *([str(item), ["cat", "émeu"][item % 2]] for item in range(12))]


@dataclass(frozen=True)
class Style:
    delimiter: str = ","
    decimal_comma: bool = False
    encoding: str = "utf-8"
    newline: str = "\n"
    titles: tuple = ()
    sep_line: bool = False
    row_numbers: str = ""
    trailing: str = ""
    empty_rows: str = ""
    spaces: bool = False
    upper: bool = False
    quote_all: bool = False
    gzipped: bool = False
    container: str = ""


def write(rows, style):
    header, *body = rows
    if style.upper:
        header = [name.upper() for name in header]
    if style.decimal_comma:
        body = [[re.sub(r"(?<=\d)\.", ",", cell) for cell in row] for row in body]
    if style.spaces:
        header, *body = [[f" {cell} " for cell in row] for row in [header, *body]]
    if style.row_numbers:
        corner = {"pandas": [""], "R": [""], "reread": ["Unnamed: 0"], "write.table": []}
        header = corner[style.row_numbers] + header
        first = 0 if style.row_numbers == "pandas" else 1
        body = [[str(i), *row] for i, row in enumerate(body, first)]
    if style.trailing:
        header = header + [""] * (style.trailing == "all")
        body = [[*row, ""] for row in body]
    if style.empty_rows:
        empty = [""] * len(header) * (style.empty_rows == "delimiters")
        body = [*body[:3], empty, *body[3:], empty, empty]
    rows = [*map(list, style.titles), header, *body]
    raw = {"xlsx": _xlsx, "parquet": _parquet, "": _text}[style.container](rows, style)
    return gzip.compress(raw) if style.gzipped else raw


def _text(rows, style):
    text = io.StringIO(newline="")
    if style.sep_line:
        text.write(f"sep={style.delimiter}{style.newline}")
    quoting = csv.QUOTE_ALL if style.quote_all else csv.QUOTE_MINIMAL
    options = {"delimiter": style.delimiter, "lineterminator": style.newline, "quoting": quoting}
    csv.writer(text, **options).writerows(rows)
    return text.getvalue().encode(style.encoding)


def _typed(cell):
    return float(cell) if re.fullmatch(r"-?(0|[1-9]\d*)(\.\d+)?", cell) else cell


def _xlsx(rows, style):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for row in rows:
        book.active.append([_typed(cell) if cell else None for cell in row])
    book.save(file)
    return file.getvalue()


def _parquet(rows, style):
    frame = pd.DataFrame([list(map(_typed, row)) for row in rows[1:]], columns=rows[0])
    return frame.set_axis(np.arange(len(frame)) ** 2).to_parquet()


TITLES = [
    (("Quarterly export",), ()),
    (("Loans, all regions",), ("Source: bank, 2024",)),
    (("Exported", "2024-05-01"), ("Rows", "24"), ()),
    (("Study", "batch 3", "final"),),
    (("# made by hand",),),
]
STYLES = {
    "semicolons": Style(";"),
    "decimal commas": Style(";", decimal_comma=True),
    "quoted decimal commas": Style(decimal_comma=True),
    "tabs": Style("\t"),
    "pipes": Style("|"),
    **{
        name: Style(encoding=name)
        for name in ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "windows-1252"]
    },
    "CRLF": Style(newline="\r\n"),
    "CR": Style(newline="\r"),
    "doubled CR": Style(newline="\r\r\n"),
    **{f"title {i}": Style(titles=titles) for i, titles in enumerate(TITLES)},
    "commas in titles and numbers": Style(";", decimal_comma=True, titles=TITLES[1]),
    "sep line": Style(";", sep_line=True),
    "pandas' row numbers": Style(row_numbers="pandas"),
    "pandas' row numbers, saved twice": Style(row_numbers="reread"),
    "R's write.csv": Style(row_numbers="R", quote_all=True),
    "R's write.csv2": Style(";", True, row_numbers="R", quote_all=True),
    "R's write.table": Style(" ", row_numbers="write.table", quote_all=True),
    "trailing delimiters": Style(trailing="all"),
    "trailing delimiters below the header": Style(trailing="body"),
    "empty rows": Style(empty_rows="blank"),
    "rows of delimiters": Style(empty_rows="delimiters"),
    "stray spaces": Style(spaces=True),
    "header case": Style(upper=True),
    "gzip": Style(gzipped=True),
    "Parquet": Style(container="parquet"),
    "xlsx": Style(container="xlsx"),
    "untidy xlsx": Style(
        container="xlsx", titles=TITLES[2], empty_rows="blank", row_numbers="pandas"
    ),
    "Excel's Unicode text": Style("\t", True, "utf-16", "\r\n"),
}
MIXED = st.builds(
    Style,
    delimiter=st.sampled_from(",;\t|"),
    decimal_comma=st.booleans(),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "windows-1252"]),
    newline=st.sampled_from(["\n", "\r\n", "\r"]),
    titles=st.sampled_from([(), *TITLES]),
    sep_line=st.booleans(),
    row_numbers=st.sampled_from(["", "pandas", "R", "reread"]),
    trailing=st.sampled_from(["", "all", "body"]),
    empty_rows=st.sampled_from(["", "blank", "delimiters"]),
    spaces=st.booleans(),
    upper=st.booleans(),
    quote_all=st.booleans(),
    gzipped=st.booleans(),
)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("tables")


@pytest.fixture(scope="module")
def crowd(folder):
    model = pplbench.get_model("crowd_sourced_annotation")

    def load(style):
        (folder / "labels").write_bytes(write(CROWD, style))
        (folder / "gold").write_bytes(write(GOLD, style))
        return model.load({"path": folder / "labels", "truth": folder / "gold"}, seed=1)

    return load


@pytest.fixture(scope="module")
def clean_crowd(crowd):
    return crowd(Style())


def check_classification(folder, style):
    (folder / "loans").write_bytes(write(CLASSIFICATION, style))
    design = pplbench.read_design({"path": folder / "loans", "target": "defaulted"}, binary=True)
    expected = np.column_stack([AGE, INCOME, REGION == "south", REGION == "Zürich", SCORE])
    np.testing.assert_array_equal(design.x, expected)
    np.testing.assert_array_equal(design.y, DEFAULTED)
    names = ["age", "income", "région=south", "région=zürich", "score"]
    assert [name.lower() for name in design.features] == names


def check_same(problem, clean):
    for part in ("train", "test", "truth"):
        xr.testing.assert_identical(getattr(problem, part), getattr(clean, part))


@pytest.mark.parametrize("style", STYLES.values(), ids=STYLES)
def test_classification_table(folder, style):
    check_classification(folder, style)


@pytest.mark.parametrize("style", STYLES.values(), ids=STYLES)
def test_crowd_table_and_its_gold(crowd, clean_crowd, style):
    check_same(crowd(style), clean_crowd)


@given(MIXED)
def test_classification_table_with_many_changes_at_once(folder, style):
    check_classification(folder, style)


@given(MIXED)
def test_crowd_table_with_many_changes_at_once(crowd, clean_crowd, style):
    check_same(crowd(style), clean_crowd)


def test_the_comparison_notices_a_changed_cell(crowd, clean_crowd, monkeypatch):
    monkeypatch.setitem(globals(), "CROWD", [*CROWD[:-1], [*CROWD[-1][:2], "emu"]])
    with pytest.raises(AssertionError):
        check_same(crowd(Style()), clean_crowd)


@given(
    st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1, max_size=8),
    st.sampled_from([Style(), Style(";", decimal_comma=True), Style("\t")]),
)
def test_any_float_reads_back_exactly(folder, values, style):
    rows = [["x", "half"], *([repr(value), "0.5"] for value in values)]
    (folder / "floats").write_bytes(write(rows, style))
    assert pplbench.read_table(folder / "floats").numbers("x").tolist() == values


@given(
    st.sampled_from([Style(), Style(quote_all=True), Style(";", True, "utf-16"), STYLES["gzip"]]),
    st.lists(st.tuples(st.floats(0, 1), st.integers(0, 40), st.binary(max_size=4)), max_size=4),
)
def test_a_damaged_file_is_read_or_refused_without_a_traceback(folder, style, edits):
    raw = bytearray(write(CLASSIFICATION, style))
    for share, length, inserted in edits:
        start = int(share * len(raw))
        raw[start : start + length] = inserted
    (folder / "damaged").write_bytes(raw)
    try:
        design = pplbench.read_design({"path": folder / "damaged", "target": "defaulted"}, True)
    except pplbench.InputError as error:
        assert str(error).startswith(str(folder / "damaged"))
    else:
        assert np.isfinite(design.x).all() and set(design.y) <= {0, 1}


@pytest.mark.parametrize(
    ("text", "first"),
    [
        ("mean value\n0.5\n1.5\n", "mean value"),
        ("Export\n\ntime stamp,y\n2024-01-01 10:00,1\n2024-01-02 10:00,0\n", "time stamp"),
        ('"home town" "y"\n"1" "San Jose, CA" 1\n"2" "Rome, NY" 0\n', "home town"),
        ("Export\nx,y\na\0,1\nb,0\n" + " " * 200, "x"),
        ("weight, kg;y\n70,5;1\n81,2;0\n", "weight, kg"),
        ("\n".join(";".join(f"{name}{i}" for i in range(30_000)) for name in "x12"), "x0"),
    ],
    ids=["one column", "times", "R with commas", "NUL", "commas in all rows", "very wide"],
)
def test_commas_and_spaces_inside_cells_are_no_delimiters(folder, text, first):
    (folder / "inside").write_text(text)
    table = pplbench.read_table(folder / "inside")
    assert (table.columns[0], len(table)) == (first, 2)


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        ("A, B\na, g;b, g;c, g\n7,5;9,1;1,5\n8,2;8,4;0,5\n", ("a, g", "b, g", "c, g")),
        ('x,y\nsay "hi,a;b\nsay "ho,c\n', ("x", "y")),
        ("Loans, all\n\ntags\tname\na;b;c\tLee, Ann\nc;d;e\tLi, Bo\n", ("tags", "name")),
        ("name, short\ty\n'a'\t0\n'b c'\t1\n", ("name, short", "y")),
        ("Export  \nx  y\n63  0\n35  1\n", ("x", "y")),
        ("x;\n1,5;\n2,5;\n", ("x",)),
    ],
    ids=["units", "stray quotes", "lists", "apostrophes", "padded title", "one column, trailing"],
)
def test_the_delimiter_is_the_one_that_parts_the_rows_evenly(folder, text, columns):
    (folder / "even").write_text(text)
    table = pplbench.read_table(folder / "even")
    assert (table.columns, len(table)) == (columns, 2)


@pytest.mark.parametrize(
    ("delimiter", "piece", "times"),
    [(",", "ACGT", 250_000), (",", 'a "b", ', 15_000), (";", "a, b ", 200_000), ("\t", " ", 10**6)],
    ids=["word", "quoted prose", "bare prose", "spaces"],
)
def test_very_long_cells(folder, delimiter, piece, times):
    cells = [f"row{piece * times}{row}" for row in range(3)]
    rows = [["text", "y"], *([text, "0.5"] for text in cells)]
    (folder / "long").write_bytes(write(rows, Style(delimiter)))
    table = pplbench.read_table(folder / "long")
    assert (table.text("text").tolist(), table.numbers("y").tolist()) == (cells, [0.5] * 3)


@pytest.mark.parametrize(
    ("text", "encoding", "padding"),
    [
        ("名前,値\n" + "山田,1\n" * 50, "utf-16-le", b""),
        ("name,値\n" + "山田,1\n" * 50, "utf-16-be", b""),
        ("name,値\n" + "Ann,1\n" * 50, "utf-16-le", b""),
        ("name,é\n" + "café,1\n" * 50, "cp1252", b"\0" * 40),
        ("name,é\n" + "café,1\n" * 2, "cp1252", b"\x1a"),
    ],
)
def test_text_that_looks_binary(folder, text, encoding, padding):
    (file := folder / "odd.csv").write_bytes(text.encode(encoding) + padding)
    header, *rows = (line.split(",") for line in text.splitlines())
    table = pplbench.read_table(file, {}, header)
    assert table.text(header[0]).tolist() == [row[0] for row in rows]
    assert table.numbers(header[1]).tolist() == [1] * len(rows)
