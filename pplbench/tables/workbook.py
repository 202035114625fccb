"""A sheet of an xlsx workbook, as a grid."""

import datetime
import io
import warnings
import zipfile
from collections.abc import Iterator
from typing import Any

import openpyxl

from pplbench.errors import InputError, suggest
from pplbench.tables import limits
from pplbench.tables.grid import Grid, pack_rows
from pplbench.tables.wording import listing, quote, setting

_SHEET_ROWS = 1_048_576


def read_workbook(raw: bytes, name: str | None) -> Grid:
    try:
        with zipfile.ZipFile(io.BytesIO(raw)) as archive, warnings.catch_warnings():
            # zipfile never unpacks more than a member's declared size.
            limits.check_size(sum(member.file_size for member in archive.infolist()))
            if "[Content_Types].xml" not in archive.namelist():
                raise InputError(
                    "it is a zip archive, but not an xlsx workbook. "
                    "Unpack it, or save the table as CSV, xlsx or Parquet."
                )
            warnings.simplefilter("ignore")  # About styles and extensions, which hold no values.
            book = openpyxl.load_workbook(
                io.BytesIO(raw), read_only=True, data_only=True, keep_links=False
            )
            sheet = _named(book.worksheets, name) if name else _only_table(book.worksheets)
            grid = Grid(pack_rows(_rows(sheet)))
    except InputError:
        raise
    except Exception as error:  # openpyxl passes on whatever its parsers raise.
        raise InputError(
            f"the workbook is damaged ({quote(str(error))}). Save it again as xlsx or CSV."
        ) from None
    if len(book.worksheets) > 1 and not name:
        grid.notes.append(f"Read the sheet {quote(sheet.title)}.")
    return grid


def _named(sheets: list[Any], name: str) -> Any:
    for sheet in sheets:
        if sheet.title.strip().casefold() == name.strip().casefold():
            return sheet
    raise InputError(
        f"it has no sheet {quote(name)}. {suggest(name, [sheet.title for sheet in sheets])}"
    )


def _only_table(sheets: list[Any]) -> Any:
    visible = [sheet for sheet in sheets if sheet.sheet_state == "visible"] or sheets
    if len(visible) == 1:
        return visible[0]
    # A sheet of one column is most likely a cover or notes, if there is any other.
    for width in (2, 1):
        tables = [sheet for sheet in visible if _has_table(sheet, width)]
        if len(tables) > 1:
            raise InputError(
                f"the sheets {listing([quote(sheet.title) for sheet in tables])} each hold a "
                f"table. Choose one, as with {setting('sheet', tables[0].title)}."
            )
        if tables:
            return tables[0]
    return visible[0]


def _has_table(sheet: Any, width: int) -> bool:
    wide_rows = (row for row in _rows(sheet) if len(row) - row.count("") >= width)
    return bool(next(wide_rows, None) and next(wide_rows, None))


def _rows(sheet: Any) -> Iterator[list[str]]:
    sheet.reset_dimensions()  # Some programs record too small a size, which would cut rows off.
    cells = size = 0
    for number, values in enumerate(sheet.iter_rows(values_only=True), 1):
        # Gaps and shared strings let a small file stand for a vast sheet.
        cells += len(values)
        if cells > limits.MAX_WORKBOOK_CELLS or number > _SHEET_ROWS:
            raise InputError(
                f"the sheet {quote(sheet.title)} spans more than the limit of "
                f"{limits.MAX_WORKBOOK_CELLS:,} cells or {_SHEET_ROWS:,} rows. "
                "Save the table as CSV or Parquet."
            )
        row = ["" if value is None else _text(value) for value in values]
        size += sum(map(len, row))
        if number % 100 == 0:
            limits.check_size(size)
        yield row


def _text(value: object) -> str:
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return value.date().isoformat()
    return str(value)
