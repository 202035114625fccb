"""CSV and its relatives, as a grid."""

import csv
import io
import re
from collections.abc import Iterator, Mapping
from itertools import groupby
from statistics import multimode
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from pplbench.errors import InputError
from pplbench.tables import limits
from pplbench.tables.decoding import encoding_of
from pplbench.tables.grid import Grid, pack_rows
from pplbench.tables.wording import quote, setting

_SEP_LINE = re.compile(r'"?sep=([\t !#-~])"?[,;\t ]*(?=\n|$)', re.IGNORECASE)
_CONTROL = re.compile(r"[\x01-\x08\x0e-\x19\x1c-\x1e]")
_R_TABLE = re.compile(r'"[^"\n]*" "')  # How the header of R's write.table starts.
_SAMPLE_CHARACTERS, _SAMPLE_ROWS = 4_000_000, 200


def read_delimited(raw: bytes, options: Mapping[str, Any]) -> Grid:
    encoding = options.get("encoding") or encoding_of(raw)
    text = _decode(raw, encoding)
    if "\r\r\n" in text:  # Python's csv module, misused on Windows, doubles the carriage return.
        text = text.replace("\r\r", "\r")
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    if declared := _SEP_LINE.match(text):
        text = text[declared.end() :]  # Its line stays, empty, so the rows keep their numbers.
    delimiter = options.get("delimiter") or (declared[1] if declared else _find_delimiter(text))
    lines = text.count("\n") + 1
    limits.check_size(len(raw), cells=lines + text.count(delimiter))

    text, requoted = _in_double_quotes(text, delimiter) if "'" in text else (text, False)
    if '"' in text or delimiter == " ":
        rows = _split_quoted(text, delimiter)
    else:
        rows = pc.split_pattern(pa.array([text], pa.large_string()), "\n").values
        rows = pc.split_pattern(rows, delimiter)
    grid = Grid(rows, delimiter, quoted='\n"' in text)
    if requoted:
        grid.notes.append("Read 'text' in single quotes without them.")
    if encoding == "windows-1252" and "encoding" not in options:
        grid.notes.append('Read as Windows-1252. If names look wrong, set "encoding".')
    if len(grid) < lines - text.endswith("\n") and text:
        grid.notes.append("Some quoted cells span several lines. Each such row counts once.")
    return grid


def _decode(raw: bytes, encoding: str) -> str:
    try:
        text = raw.decode(encoding).removeprefix("\ufeff")
    except LookupError:
        raise InputError(
            f'"encoding" is {quote(encoding)}, which is unknown. Use a name such as "cp1251".'
        ) from None
    except UnicodeError as error:
        row = raw.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise InputError(
            f"row {row} is not {encoding} text. Save the table as UTF-8 CSV, xlsx or Parquet, "
            f"or name its encoding, as with {setting('encoding', 'shift_jis')}."
        ) from None
    if len(_CONTROL.findall(text, 0, 4096)) > min(len(text), 4096) / 50:
        raise InputError("it is not text. Save the table as CSV, xlsx or Parquet.")
    return text


def _find_delimiter(text: str) -> str:
    """Not a sniffer's work: they take the commas in `70,5;1` for delimiters, or trip on titles."""
    if _R_TABLE.match(text):
        return " "
    sample = text[:_SAMPLE_CHARACTERS].split("\n", _SAMPLE_ROWS)[:_SAMPLE_ROWS]
    lines = [line for line in sample if line.strip()] or [""]
    # Ties go to the earlier one, since commas also stand inside numbers and names.
    best = max("\t;|,", key=lambda delimiter: _even_share(lines, delimiter))
    if _even_share(lines, best):
        return best
    return " " if _even_share(lines, " ") > 0.9 else ","


def _even_share(lines: list[str], delimiter: str) -> float:
    """The longest run of lines that the delimiter parts into equally many cells, as a share."""
    try:
        widths = [len(row) for row in csv.reader(lines, delimiter=delimiter, skipinitialspace=True)]
    except csv.Error:  # A cell that is very long, or whose quote is not closed.
        widths = [line.count(delimiter) + 1 for line in lines]
    usual = max(multimode(widths[len(widths) // 2 :]))  # Titles come first.
    # Headers often lack one cell: that of R's row names, or the one after a last delimiter.
    runs = groupby(width > 1 and usual - width in (0, 1) for width in widths)
    return max(sum(run) for _, run in runs) / len(widths)


def _in_double_quotes(text: str, delimiter: str) -> tuple[str, bool]:
    """Weka, SQL and Python write cells in single quotes. Any other apostrophe stays."""
    edge = re.escape(delimiter) + r"\n"
    pad = "" if delimiter == " " else " *"
    # If the rows are even as they stand, two cells' apostrophes must not join them.
    even = len({line.count(delimiter) for line in text.split("\n") if line}) == 1
    ends = edge if even else r"\n"
    # A cell in double quotes matches too, so that nothing within it does.
    double, single = r'"(?:[^"]|"")*+"', rf"'((?:[^'\\{ends}]|''|\\.)*+)'"
    cell = rf"(?<![^{edge}]){pad}(?:{double}|{single}{pad}(?![^{edge}]))"

    def requoted(found: re.Match[str]) -> str:
        if found[1] is None:
            return found[0]
        return '"' + re.sub(r"['\\]'", "'", found[1]).replace('"', '""') + '"'

    changed = re.sub(cell, requoted, text)
    return changed, changed != text


def _split_quoted(text: str, delimiter: str) -> pa.ListArray:
    try:
        return pack_rows(_records(text, delimiter))
    except InputError:
        # Strict parsing catches stray quotes, but also objects to a space after a closing one.
        tight = re.sub(rf'" +(?={re.escape(delimiter)}|\n|$)', '"', text)
        return pack_rows(_records(tight, delimiter))


def _records(text: str, delimiter: str) -> Iterator[list[str]]:
    lines = io.TextIOWrapper(io.BytesIO(text.encode()), "utf-8", newline="")
    records = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    row = 1
    try:
        for record in records:
            yield record
            row += 1
    except csv.Error as error:
        raise InputError(
            f"row {row} has a quotation mark that is not closed where its cell ends ({error}). "
            'Close it, and write a mark inside a quoted cell twice ("").'
        ) from None
