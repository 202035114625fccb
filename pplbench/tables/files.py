"""Opens a table of any format. The content tells the format, never the file's name."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from pplbench.errors import InputError
from pplbench.tables.delimited import read_delimited
from pplbench.tables.grid import Columns
from pplbench.tables.layout import find_table
from pplbench.tables.opening import read_bytes

_OTHER_FORMATS = {
    b"\xd0\xcf\x11\xe0": "an .xls or password-protected workbook",
    b"BZh91AY": "compressed with bzip2",
    b"\xfd7zXZ": "compressed with xz",
    b"\x28\xb5\x2f\xfd": "compressed with Zstandard",
    b"\x93NUMPY": "a NumPy array",
    b"ARROW1": "a Feather file",
    b"%PDF-": "a PDF document",
    b"version https://git-lfs": "a Git LFS pointer, without the data",
}


def read_columns(
    path: Path, options: Mapping[str, Any], expected: Sequence[str], optional: Sequence[str]
) -> Columns:
    raw = read_bytes(path)
    if raw.startswith(b"PK\3\4"):
        from pplbench.tables.workbook import read_workbook

        return find_table(read_workbook(raw, options.get("sheet")), options, expected, optional)
    if raw.startswith(b"PAR1\x15") or (raw.startswith(b"PAR1") and raw.endswith(b"PAR1")):
        from pplbench.tables.parquet import read_parquet

        return read_parquet(raw, options)
    for start, kind in _OTHER_FORMATS.items():
        if raw.startswith(start):
            raise InputError(f"it is {kind}. Save the table as CSV, xlsx or Parquet.")
    return find_table(read_delimited(raw, options), options, expected, optional)
