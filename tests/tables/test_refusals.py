"""What cannot be read for certain is refused, with its place and an option that resolves it."""

import gzip
import io
import json
import re
import tracemalloc
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest

import pplbench
from pplbench import InputError
from pplbench.models import memory
from pplbench.tables import limits

# The file, the place and cause in the message, the option that it names, and `x` with that option.
RESOLVABLE = {
    "empty cell": ("x,y\n1,0\n,1\n3,1\n", "row 3, column 'x'", {"drop_missing": True}, [1, 3]),
    "NA": ("x,y\n1,0\n2,NA\n3,1\n", "row 3, column 'y'", {"drop_missing": True}, [1, 3]),
    "rows count as in the file": (
        "Title\n\nx,y\n1,0\n\n?,1\n3,1\n", "row 6, column 'x'", {"drop_missing": True}, [1, 3],
    ),
    "NA is Namibia": ("x,y\nNA,0\nZA,1\n", "row 2, column 'x'", {"missing_values": []}, [0, 1]),
    "thousands or decimals": (
        "x;y\n1,234;0\n2,500;1\n", "row 2, column 'x'", {"decimal": ","}, [1.234, 2.5],
    ),
    "points between semicolons": (
        "x;y\n1.234;0\n980;1\n", "row 2, column 'x'", {"decimal": ","}, [1234, 980],
    ),
    "units": ("x,y\nkg,-\n1,0\n3,1\n", "row 2, column 'x'", {"skip_rows": [2]}, [1, 3]),
    "total": ("x,y\n1,0\n3,1\nTotal,1\n", "row 4 says 'Total'", {"last_row": 3}, [1, 3]),
    "footnote": ("x,y\n1,0\n3,1\nSource: us\n", "row 4 has 1 cell", {"skip_rows": [4]}, [1, 3]),
    "long row": ("x,y\n1,0\n2,5,1\n3,1\n", "row 3 has 3 cells", {"skip_rows": [3]}, [1, 3]),
    "spellings": (
        "x,y\na,0\nA,1\nb,1\na,0\n", "row 3, column 'x'", {"merge_spellings": True}, [0, 0, 1, 0],
    ),
    "bands": ("x,y\n1,0\n2+,1\n1,1\n", "row 3, column 'x'", {"categorical": ["x"]}, [0, 1, 0]),
    "Shift JIS": (
        "x,y\n、,0\n猫,1\n".encode("shift_jis"), "row 2 is not", {"encoding": "shift_jis"}, [0, 1],
    ),
}  # fmt: skip


@pytest.mark.parametrize(("text", "place", "option", "x"), RESOLVABLE.values(), ids=RESOLVABLE)
def test_the_message_names_the_option_that_resolves_it(design, text, place, option, x):
    with pytest.raises(InputError, match=place) as refusal:
        design(text)
    assert json.dumps(option)[1:-1] in str(refusal.value)
    assert design(text, **option).x.ravel().tolist() == x


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("", {}, "it is empty"),
        ("x,y\n", {}, "no rows of data"),
        ("x,z\n1,0\n", {"target": "zz"}, "no column 'zz'.*Did you mean 'z'"),
        ("x,x,y\n1,2,0\n3,4,1\n", {}, "2 columns are named 'x'"),
        ("x,y\n1,0\n2,1\n3,0\n4,1\n5,2\n", {}, "row 6, column 'y': '2' is neither"),
        ("x,y\n1,a\n2,a\n", {}, "'a' is in every row"),
        ("x,y\n1,a\n2,b\n", {"positive": "c"}, "holds 'a' and 'b'"),
        ("x,y\n1,0\n2,1\n", {"features": ["x", "Y"]}, "lists the target"),
        ("y\n0\n1\n", {}, "no feature"),
        ("x,y\n1,0\ninf,1\n2,1\n", {}, "row 3, column 'x': 'inf' is not a number"),
        ("x,y\n1,0\n1e999,1\n", {}, "row 3, column 'x': '1e999' is too large"),
        ("x,y\n$1,0\n$2,1\n$1,1\n", {}, "row 2, column 'x'.*not a number"),
        ("x;y\n1,5;0\n2.5;1\n3,5;1\n", {}, "row 3, column 'x'.*decimal comma"),
        ("x,y\nann,0\nbob,1\ncy,1\n", {}, "looks like ids"),
        ('x,y\n1,0\n"2,1\n3,1\n', {}, "row 3 has a quotation mark"),
        ("x,y\n,0\n,1\n", {"drop_missing": True}, "leaves no rows"),
        (gzip.compress(b"x,y\n1,0\n")[:-6], {}, "gzip data is damaged"),
        (b"PAR1\x15 and then nothing", {}, "Parquet data is damaged"),
        (b"PK\3\4 and then nothing", {}, "workbook is damaged"),
        (b"\xd0\xcf\x11\xe0", {}, r"\.xls"),
        (b"\xef\xbb\xbfx,y\nab,1\ncaf\xe9,0\n", {}, "row 3 is not utf-8"),
        (bytes(range(1, 128)), {}, "not text"),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
)
def test_faulty_tables(design, content, options, message):
    with pytest.raises(InputError, match=rf"table\.csv: .*{message}"):
        design(content, **options)


def test_a_table_without_a_header(design):
    with pytest.raises(InputError, match=r'row 1 should name the columns.*"header_row": 0'):
        design("1,0\n3,1\n")
    assert design("1,0\n3,1\n", header_row=0, target="column2").x.tolist() == [[1], [3]]


def test_a_wrong_target_does_not_make_a_row_of_data_the_header(design):
    with pytest.raises(InputError, match="no column 'y'"):
        design("x,outcome\n1,n\n2,y\n3,n\n")


def test_a_missing_file_and_a_folder(tmp_path):
    (tmp_path / "loans.csv").write_text("x,y\n")
    with pytest.raises(InputError, match=r"no such file\. Did you mean 'loans\.csv'"):
        pplbench.read_table(tmp_path / "loan.csv")
    with pytest.raises(InputError, match="not a file"):
        pplbench.read_table(tmp_path)


@pytest.mark.parametrize(
    ("text", "options", "note"),
    [
        ("x,y\n1,0\n,1\n3,1\n", {"drop_missing": ["x"]}, "1 of 3 rows for missing values: row 3"),
        ("x,y\n1,0\n9,1\n3,1\n", {"skip_rows": [3]}, "Left out row 3, as asked"),
        ("x,y\n1,0\n,\n3,1\n", {}, "Left out the empty row 3"),
        ("x,y\n1,0\nx,y\n3,1\n", {}, "row 3, where the header is repeated"),
        ("Title\nx,y\n1,0\n3,1\n", {}, "Left out row 1, above it"),
        (",x,y\n0,1,0\n1,3,1\n", {}, "Left out column 1"),
    ],
)
def test_nothing_is_left_out_silently(design, text, options, note):
    result = design(text, **options)
    assert result.x.ravel().tolist() == [1, 3]
    assert note in " ".join(result.notes)


def test_other_columns_settle_the_decimal_mark(design):
    result = design("a;b;y\n1.234;0,5;0\n980;1,25;1\n")
    assert result.x.tolist() == [[1234, 0.5], [980, 1.25]]
    assert "Read '1.234' in 'a' with a decimal comma" in result.notes[0]


def workbook(**sheets):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(file)
    return file.getvalue()


def test_a_workbook_needs_a_sheet_only_when_several_hold_a_table(design):
    old, new = [["x", "y"], [1, 0], [2, 1]], [["x", "y"], [3, 0], [4, 1]]
    assert design(workbook(cover=[["Read me"]], old=old)).x.tolist() == [[1], [2]]
    with pytest.raises(InputError, match='"sheet": "old"'):
        design(workbook(old=old, new=new))
    assert design(workbook(old=old, new=new), sheet="NEW").x.tolist() == [[3], [4]]


def test_parquet_nulls_are_missing_values(design):
    raw = pd.DataFrame({"x": [1.5, np.nan, 3], "y": [True, False, False]}).to_parquet()
    with pytest.raises(InputError, match="row 2, column 'x'"):
        design(raw)
    assert design(raw, drop_missing=True).y.tolist() == [1, 0]


def refused_cheaply(path, message, most_mb=15):
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match=re.escape(message)):
            pplbench.read_table(path)
        assert tracemalloc.get_traced_memory()[1] < most_mb * 1e6
    finally:
        tracemalloc.stop()


def test_a_huge_file_is_refused_unread(tmp_path):
    with (tmp_path / "sparse").open("wb") as file:
        file.truncate(limits.MAX_BYTES + 1)
    refused_cheaply(tmp_path / "sparse", "limit of 1,000,000,000 bytes")


def test_small_files_that_unpack_to_huge_ones(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_BYTES", 20_000_000)
    (tmp_path / "gzip").write_bytes(gzip.compress(b"0" * 1_000_000) * 100)
    with zipfile.ZipFile(tmp_path / "xlsx", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("[Content_Types].xml", b" " * 21_000_000)
    column = pd.Categorical.from_codes(np.zeros(100_000, int), ["x" * 100_000])
    pd.DataFrame({"x": column}).to_parquet(tmp_path / "parquet")
    for name in ("gzip", "xlsx", "parquet"):
        refused_cheaply(tmp_path / name, "limit of 20,000,000 bytes")


def test_too_many_columns(design):
    with pytest.raises(InputError, match="limit of 100,000 columns"):
        design("x," * 100_000 + "y\n")


def test_one_hot_coding_that_cannot_fit_in_memory(design, monkeypatch):
    monkeypatch.setattr(memory, "_memory", lambda: 10**8)
    rows = "".join(f"id{i},{i % 2}\n" for i in range(5000))
    with pytest.raises(InputError, match=r"5,000 rows by 4,999 features needs about 0\.6 GB"):
        design(f"x,y\n{rows}", categorical=["x"])
