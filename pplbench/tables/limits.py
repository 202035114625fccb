"""What is too large to read. Each check comes before the allocation that it guards."""

from pplbench.errors import InputError
from pplbench.models.memory import require_room

MAX_BYTES = 1_000_000_000
MAX_CELLS = 200_000_000
MAX_COLUMNS = 100_000
MAX_WORKBOOK_CELLS = 30_000_000
MAX_CATEGORIES = 1_000

# Peak memory while reading, per byte of text and per cell, with room to spare.
_BYTE_COST = 6
_CELL_COST = 40
_REMEDY = "Save only the rows and columns that you need."


def check_size(size: int = 0, cells: int = 0, columns: int = 0) -> None:
    for amount, limit, unit in [
        (size, MAX_BYTES, "bytes when unpacked"),
        (cells, MAX_CELLS, "cells"),
        (columns, MAX_COLUMNS, "columns"),
    ]:
        if amount > limit:
            raise InputError(f"it has more than the limit of {limit:,} {unit}. {_REMEDY}")
    require_room(_BYTE_COST * size + _CELL_COST * cells, "reading it", _REMEDY)
