"""Opens a table of any format. The content tells the format, never the file's name."""

import gzip
import io
import zlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from pplbench.errors import InputError, suggest
from pplbench.tables import limits
from pplbench.tables.delimited import read_delimited
from pplbench.tables.grid import Columns
from pplbench.tables.layout import find_table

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


def read_columns(path: Path, options: Mapping[str, Any], expected: Sequence[str]) -> Columns:
    raw = _read_bytes(path)
    if raw.startswith(b"PK\3\4"):
        from pplbench.tables.workbook import read_workbook

        return find_table(read_workbook(raw, options.get("sheet")), options, expected)
    if raw.startswith(b"PAR1\x15") or (raw.startswith(b"PAR1") and raw.endswith(b"PAR1")):
        from pplbench.tables.parquet import read_parquet

        return read_parquet(raw, options)
    for start, kind in _OTHER_FORMATS.items():
        if raw.startswith(start):
            raise InputError(f"it is {kind}. Save the table as CSV, xlsx or Parquet.")
    return find_table(read_delimited(raw, options), options, expected)


def _read_bytes(path: Path) -> bytes:
    try:
        if not path.is_file():
            raise InputError(_not_a_file(path))
        limits.check_size(path.stat().st_size)
        raw = path.read_bytes()
    except OSError as error:
        raise InputError(f"it cannot be opened: {error.strerror}.") from None
    return _gunzip(raw) if raw.startswith(b"\x1f\x8b") else raw


def _not_a_file(path: Path) -> str:
    if path.exists():
        return "it is not a file. Give the path of one table."
    siblings = [sibling.name for sibling in path.parent.glob("*") if sibling.is_file()]
    hint = suggest(path.name, siblings)
    return f"there is no such file. {hint if hint.endswith('?') else 'Check the path.'}"


def _gunzip(raw: bytes) -> bytes:
    try:
        # The size that gzip records wraps round at 4 GB, so count before keeping anything.
        with gzip.open(io.BytesIO(raw)) as stream:
            while stream.read(1 << 22):
                limits.check_size(stream.tell())
            stream.seek(0)
            return stream.read()
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"its gzip data is damaged ({error}). Copy the file again.") from None
