"""Finds the table in a grid: its header, its rows of data, and what is neither."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pplbench.errors import InputError
from pplbench.tables import limits
from pplbench.tables.grid import Columns, Grid, is_filled, matches
from pplbench.tables.numerals import NUMBER
from pplbench.tables.spelling import fold
from pplbench.tables.wording import quote, row_list, setting

_SAMPLE_ROWS, _FEWEST_SAMPLE_ROWS, _SAMPLE_CELLS = 200, 12, 400_000
_MOST_TITLES = 30
_NO_NAME = re.compile(r"|Unnamed: \d+(\.\d+)?")
_YEAR = re.compile(r"(19|20)\d\d")
_TOTAL = re.compile(r"(?i)((grand )?totals?|sum|summe|gesamt|average|mean):?")


def find_table(
    grid: Grid, options: Mapping[str, Any], expected: Sequence[str], optional: Sequence[str]
) -> Columns:
    occupied = np.flatnonzero(grid.count_filled())
    if not len(occupied):
        raise InputError("it is empty. Export the table again.")
    limits.check_size(columns=int(grid.lengths.max()))
    rows, notes = kept_rows(occupied, options)
    top = _header_index(grid, rows, options.get("header_row"), expected)
    titles, rows = rows[rows < top], rows[rows > top]
    if not len(rows):
        raise InputError(f"it has no rows of data below the header, row {top + 1}.")
    if len(titles):
        notes.append(f"Row {top + 1} is the header. Left out {row_list(titles + 1)}, above it.")
    if len(empty := np.setdiff1d(np.arange(rows[0], rows[-1]), occupied, assume_unique=True)):
        notes.append(f"Left out the empty {row_list(empty + 1)}.")

    names = _header_names(grid, top, rows)
    _check_widths(grid, rows, len(names), len(names) - (fold(names[-1]) in map(fold, optional)))
    limits.check_size(cells=len(rows) * len(names))
    cells = list(grid.columns(len(names), rows))

    if (repeats := _repeats_of_header(names, cells)).any():
        notes.append(f"Left out {row_list(rows[repeats] + 1)}, where the header is repeated.")
        rows, cells = rows[~repeats], [column.filter(~repeats) for column in cells]
        if not len(rows):
            raise InputError(f"it has no rows of data below the header, row {top + 1}.")
    if "last_row" not in options:
        _refuse_totals(cells, rows + 1)
    return _name_unnamed(Columns(names, cells, rows + 1, grid.delimiter, notes=grid.notes + notes))


def kept_rows(rows: np.ndarray, options: Mapping[str, Any]) -> tuple[np.ndarray, list[str]]:
    """The row indexes that `skip_rows` and `last_row` keep, and a note on the others."""
    out = np.isin(rows + 1, options.get("skip_rows", []))
    out |= rows >= options.get("last_row", np.inf)
    return rows[~out], [f"Left out {row_list(rows[out] + 1)}, as asked."] if out.any() else []


def _header_index(
    grid: Grid, rows: np.ndarray, header_row: int | None, expected: Sequence[str]
) -> int:
    if not len(rows):
        raise InputError('"skip_rows" and "last_row" leave no rows. Change or remove them.')
    if header_row is not None:
        if header_row and header_row - 1 not in rows:
            raise InputError(f'"header_row" is {header_row}, but there is nothing in that row.')
        return int(header_row) - 1

    count = np.clip(_SAMPLE_CELLS // grid.lengths.max(), _FEWEST_SAMPLE_ROWS, _SAMPLE_ROWS)
    sample = [grid.row(index) for index in rows[:count]]
    full = list(islice(_full_rows(sample), _MOST_TITLES))
    if wanted := set(map(fold, expected)):
        # Data may hold such a word too, but hardly in one row alone, nor beside numbers.
        naming = [at for at in full if wanted.issubset(map(fold, sample[at]))]
        if len(naming) == 1 and _names_columns(sample[naming[0]]):
            return int(rows[naming[0]])
    first = full[0] if full else 0
    if _names_columns(sample[first]):
        return int(rows[first])
    # A header with a gap looks like a title, until the row below turns out to be data.
    above = sample[first - 1]
    if first and _names_columns(above) and 2 * _count_filled(above) > _count_filled(sample[first]):
        return int(rows[first - 1])
    number = _numbers(sample[first])[0]
    raise InputError(
        f"row {rows[first] + 1} should name the columns, but it holds the number {quote(number)}. "
        f"If no row names them, set {setting('header_row', 0)} and call them column1, column2 and "
        'so on. Otherwise set "header_row" to the row that does.'
    )


def _full_rows(sample: list[list[str]]) -> Iterator[int]:
    """The rows that fill the columns that the data fills, as a header does, but few titles."""
    later = sample[len(sample) // 2 :]
    uses = Counter(index for row in later for index, cell in enumerate(row) if cell)
    used = sorted(index for index, times in uses.items() if 2 * times >= len(later))
    for position, row in enumerate(sample):
        if row[0].startswith("#") and _count_filled(row) < len(used):
            continue
        filled = {index for index, cell in enumerate(row) if cell}
        # Row numbers have no name: pandas leaves its cell empty, and R may leave it out.
        is_short = len(row) == len(filled) == len(used) - 1 > 1
        following = sample[position + 1] if position + 1 < len(sample) else []
        if filled.issuperset(used[1:]) or (is_short and _numbers(following)):
            yield position


def _count_filled(row: list[str]) -> int:
    return len(row) - row.count("")


def _numbers(row: list[str]) -> list[str]:
    return [cell for cell in row if re.fullmatch(NUMBER, cell)]


def _names_columns(row: list[str]) -> bool:
    """Whether any numbers in the row are the kind that head columns: years, or 0, 1, 2, ..."""
    numbers = _numbers(row)
    if len(numbers) == _count_filled(row) and row[0] and len(numbers) < 4:
        return False
    counting = len(numbers) > 1 and numbers == [str(index) for index in range(len(numbers))]
    return counting or all(_YEAR.fullmatch(number) for number in numbers)


def _unpadded(row: list[str]) -> list[str]:
    return row[: max(index for index, cell in enumerate(row) if cell) + 1]


def _header_names(grid: Grid, top: int, rows: np.ndarray) -> list[str]:
    if top < 0:
        return [f"column{index + 1}" for index in range(len(_unpadded(grid.row(rows[0]))))]
    names = _unpadded(grid.row(top))
    # R's write.table starts every row but the header with a name. Between commas, the extra cell
    # is as likely half of a decimal number, unless it has R's quotes.
    if (
        (grid.quoted if grid.delimiter == "," else grid.delimiter)
        and (grid.lengths[rows] == grid.lengths[top] + 1).all()
        and grid.count_filled(len(names))[rows].all()
        and _is_unique(next(grid.columns(1, rows)))
    ):
        return ["", *names]
    return names


def _check_widths(grid: Grid, rows: np.ndarray, width: int, least: int) -> None:
    """Refuse a row whose cells may have slid into the wrong columns."""
    wrong = grid.count_filled(width)[rows] > 0
    if grid.delimiter:
        wrong |= grid.lengths[rows] < least
    if wrong.any():
        index = rows[wrong.argmax()]
        row = grid.row(index)
        row = _unpadded(row) if len(row) > width else row
        remedy = "Name every column"
        if grid.delimiter:
            remedy = f"Look for a missing or unquoted {grid.delimiter!r}"
        raise InputError(
            f"row {index + 1} has {len(row)} cell{'s' * (len(row) > 1)}, ending in "
            f"{quote(row[-1])}, but the table has {width} column{'s' * (width > 1)}. {remedy}. "
            f"If the row is not data, set {setting('skip_rows', [int(index) + 1])}."
        )


def _repeats_of_header(names: list[str], cells: list[pa.Array]) -> np.ndarray:
    repeats = np.full(len(cells[0]), len(names) > 1 and not any(map(str.isdigit, names)))
    for name, column in zip(names, cells, strict=True):
        if not repeats.any():
            break
        repeats &= np.asarray(pc.equal(column, name))
    return repeats


def _refuse_totals(cells: list[pa.Array], rows: np.ndarray) -> None:
    last = [column[-1].as_py() for column in cells]
    for column, word in zip(cells, last, strict=True):
        if (
            _TOTAL.fullmatch(word)
            and len(rows) > 2
            and pc.index(column, word).as_py() == len(rows) - 1
        ):
            raise InputError(
                f"row {rows[-1]} says {quote(word)}, so it may sum up the others. Set "
                f"{setting('last_row', int(rows[-2]))} to leave it out, or {rows[-1]} to keep it."
            )


def _name_unnamed(found: Columns) -> Columns:
    """Drop the columns without a name that are empty, and call the others by their number."""
    names: list[str] = []
    cells, labels, notes = [], 0, list(found.notes)
    for number, (name, column) in enumerate(zip(found.names, found.cells, strict=True), 1):
        if _NO_NAME.fullmatch(name):
            if not is_filled(column).any():
                continue
            name = f"column{number}"
            if labels == len(names) and number < len(found.names) and _labels_rows(column):
                labels += 1
                notes.append(f"Left out column {number}, which has no name and labels the rows.")
            else:
                notes.append(f"Column {number} has no name, so it is called {name!r}.")
        names.append(name)
        cells.append(column)
    return replace(found, names=names, cells=cells, labels=labels, notes=notes)


def _labels_rows(column: pa.Array) -> bool:
    numbered = matches(column, r"\d+([.,]0)?").all()
    return bool(numbered) or (_is_unique(column) and not matches(column, NUMBER).all())


def _is_unique(column: pa.Array) -> bool:
    return len(column.unique()) == len(column)
