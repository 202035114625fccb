"""The one table reader: any file in, columns of text or numbers out."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from os import PathLike
from pathlib import Path
from types import EllipsisType
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pplbench.errors import InputError, suggest
from pplbench.models.memory import require_room
from pplbench.tables import numerals
from pplbench.tables.files import read_columns
from pplbench.tables.grid import Columns, matches
from pplbench.tables.plain import PlainColumns
from pplbench.tables.spelling import canonical, fold, tidy, usual_spellings
from pplbench.tables.wording import quote, row_list, setting

# Not "None", which is more often a category.
MISSING_VALUES = (
    "NA", "N/A", "n/a", "#N/A", "#NA", "<NA>", "NaN", "nan", "NAN", "NaT", "NULL", "null", "\\N",
    "?", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!",
)  # fmt: skip
_MARK_NAMES = {".": "point", ",": "comma"}


class NotANumber(InputError):
    """A column of numbers holds a word."""


def read_table(
    path: str | PathLike[str],
    source: Mapping[str, Any] | None = None,
    columns: Sequence[str | EllipsisType] = (...,),
    optional: Sequence[str] = (),
) -> "Table":
    """Read a CSV, TSV, xlsx or Parquet file. `source` may hold the options of `table_schema`.

    `columns` names those that will be used, with `...` for all the others. The names tell the
    header from a title that is just as wide, and `"drop_missing": true` looks at those columns.
    If the last column is among the `optional` ones, a row may leave its cell off altogether.
    Raises InputError, as the table's methods do, with the place, the cause and the remedy.
    """
    path, options = Path(path), source or {}
    names = [name for name in columns if isinstance(name, str)]
    with errors_about(path):
        table = Table(path, read_columns(path, options, names, optional), options)
    needed = options.get("drop_missing") or []
    if needed is True:
        needed = table.columns if ... in columns else [name for name in names if name in table]
    table.drop_missing(needed)
    return table


@contextmanager
def errors_about(path: Path) -> Iterator[None]:
    """Say which file an InputError is about."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


class Table:
    """Named columns of equal length. Names match whatever their case and spacing.

    In each method, `option` is the key of the spec that named the column, for messages.
    """

    def __init__(self, path: Path, found: Columns, options: Mapping[str, Any]) -> None:
        self.path, self._options, self._delimiter = path, options, found.delimiter
        self._names = [tidy(name) for name in found.names]
        self._cells, self._rows, self._notes = found.cells, found.rows, list(found.notes)
        self._markers = ["", *options.get("missing_values", MISSING_VALUES)]
        self._plain = PlainColumns(self._cells, self._markers)
        self._indexes = defaultdict(list)
        for index, name in enumerate(self._names):
            self._indexes[fold(name)].append(index)
        self.columns = tuple(self._names[found.labels :])

    def __len__(self) -> int:
        return len(self._rows)

    def __contains__(self, column: str) -> bool:
        return fold(column) in self._indexes

    @property
    def notes(self) -> tuple[str, ...]:
        """What was left out or inferred, to show the user. Reading a column can add to them."""
        return tuple(dict.fromkeys(self._notes))

    def find(self, column: str, option: str | None = None) -> str:
        """The column's name as the file spells it."""
        return self._names[self._index(column, option)]

    def error(self, column: str, index: int, problem: str) -> InputError:
        """An error about one cell. `problem` follows its value: "is negative. Correct it."."""
        value = self._cell(column, index)
        place = f"{self.path}: row {self._rows[index]}, column {quote(self.find(column))}"
        return InputError(f"{place}: {quote(value) if value else 'the empty cell'} {problem}")

    def text(self, column: str, option: str | None = None) -> np.ndarray:
        """The column as an array of str. 1.0 comes out as 1, and 007 as itself."""
        values, codes = self.categories(column, option)
        with errors_about(self.path):
            size = 4 * max(map(len, values)) * (len(self) + len(values))
            require_room(size, f"the text of column {quote(column)}", "Shorten its longest cells.")
        return np.array(values)[codes]

    def categories(
        self, column: str, option: str | None = None, merge: bool | None = None
    ) -> tuple[list[str], np.ndarray]:
        """The column's distinct texts, and each row's index among them.

        `merge` stands in for the option `merge_spellings` where that is not set.
        """
        cells = self._column(column, option)
        self._refuse_missing(column, self._missing(cells))
        encoded = cells.dictionary_encode()
        spelt = canonical(encoded.dictionary.to_pylist())
        values, codes = _regroup(spelt, encoded.indices.to_numpy())
        merge = self._options.get("merge_spellings", merge)
        usual = values if merge is False else usual_spellings(values, np.bincount(codes).tolist())
        if usual == values:
            return values, codes
        odd = next(code for code, value in enumerate(values) if value != usual[code])
        if not merge:
            raise self.error(
                column,
                int((codes == odd).argmax()),
                f"is spelt {quote(usual[odd])} elsewhere. Set {setting('merge_spellings', True)} "
                "if such texts are one value, or false if they differ.",
            )
        self._notes.append(
            f"Merged spellings in {quote(self.find(column))}, such as {quote(values[odd])} "
            f"with {quote(usual[odd])}."
        )
        return _regroup(usual, codes)

    def numbers(
        self, column: str, option: str | None = None, allow_missing: bool = False
    ) -> np.ndarray:
        """The column as finite float64 values, with NaN for missing ones if those are allowed."""
        if (plain := self._plain_numbers(column, option, allow_missing)) is not None:
            return plain
        cells = self._column(column, option)
        missing = self._missing(cells)
        if not allow_missing:
            self._refuse_missing(column, missing)
        values = np.full(len(self), np.nan)
        values[~missing] = self._parse(column, cells.filter(~missing), np.flatnonzero(~missing))
        if (huge := np.isinf(values)).any():
            raise self.error(column, int(huge.argmax()), "is too large a number. Correct it.")
        return values

    def is_numeric(self, column: str, option: str | None = None) -> bool:
        """Whether the column is meant as numbers, even if some cells are faulty."""
        index = self._index(column, option)
        return bool(self._plain[index]) or numerals.look_numeric(self._present(self._cells[index]))

    def drop_missing(self, columns: Iterable[str]) -> None:
        """Leave out the rows that lack a value in any of these columns, with a note."""
        out = np.zeros(len(self), bool)
        for column in columns:
            index = self._index(column, "drop_missing")
            plain = self._plain[index]
            out |= np.isnan(plain.values) if plain else self._missing(self._cells[index])
            if out.all():
                raise InputError(
                    f'{self.path}: "drop_missing" leaves no rows once it comes to the column '
                    f"{quote(column)}. Do without that column."
                )
        if out.any():
            self._notes.append(
                f"Left out {out.sum():,} of {len(self):,} rows for missing values: "
                f"{row_list(self._rows[out])}."
            )
            self._rows = self._rows[~out]
            kept = pa.array(~out)
            self._cells = [cells.filter(kept) for cells in self._cells]
            self._plain = PlainColumns(self._cells, self._markers)

    def _column(self, column: str, option: str | None = None) -> pa.Array:
        return self._cells[self._index(column, option)]

    def _cell(self, column: str, index: int) -> str:
        return self._column(column)[int(index)].as_py()

    def _index(self, column: str, option: str | None = None) -> int:
        alike = self._indexes.get(fold(column), [])
        if len(alike) == 1:
            return alike[0]
        named = [index for index in alike if self._names[index] == tidy(column)] or alike
        if len(named) == 1:
            return named[0]
        wanted = quote(column) + (f' (for "{option}")' if option else "")
        if named:
            raise InputError(
                f"{self.path}: {len(named)} columns are named {wanted}. Give each its own name, "
                'or set "header_row" if another row is the header.'
            )
        hint = self._header_hint(column) or suggest(column, self.columns)
        raise InputError(f"{self.path}: it has no column {wanted}. {hint}")

    def _header_hint(self, column: str) -> str:
        """Point to a row that may be the real header, since it holds the name that was wanted."""
        for cells in self._cells:
            for row, cell in zip(self._rows, cells[:30].to_pylist(), strict=False):
                if fold(cell) == fold(column):
                    return f"If row {row} is the header, set {setting('header_row', int(row))}."
        return ""

    def _missing(self, cells: pa.Array) -> np.ndarray:
        return np.asarray(pc.is_in(cells, pa.array(self._markers, cells.type)))

    def _present(self, cells: pa.Array) -> pa.Array:
        return cells.filter(~self._missing(cells))

    def _refuse_missing(self, column: str, missing: np.ndarray) -> None:
        if not missing.any():
            return
        first, total = int(missing.argmax()), int(missing.sum())
        problem = "is a missing value" + (f", the first of {total:,}" if total > 1 else "")
        remedy = f"Fill it in, or leave out such rows with {setting('drop_missing', True)}."
        if total == len(self):
            remedy = "The column has no values: fill it in, or do without it."
        if self._cell(column, first):
            remedy += ' If it is a real value, set "missing_values": [].'
        raise self.error(column, first, f"{problem}. {remedy}")

    def _plain_numbers(
        self, column: str, option: str | None, allow_missing: bool
    ) -> np.ndarray | None:
        """The quick way for a wide table. None leaves the column, and any error, to `_parse`."""
        plain, chosen = self._plain[self._index(column, option)], self._options.get("decimal")
        if not plain or chosen == "," or (plain.has_gaps and not allow_missing):
            return None
        settled = chosen or not self._delimiter or not plain.in_doubt
        if (
            settled
            or self._marks_shown == {"."}
            or (self._delimiter == "," and not self._marks_shown)
        ):
            return plain.values.copy()
        return None

    def _parse(self, column: str, cells: pa.Array, indexes: np.ndarray) -> np.ndarray:
        """The values of `cells`, which stand at `indexes` of the column."""
        chosen = self._options.get("decimal")
        plain = numerals.plain_values(cells)
        # In a workbook or Parquet file, a point is the stored number's own.
        stored = self._delimiter is None
        if plain is not None and (stored or (chosen or numerals.certain_mark(cells[:1000])) == "."):
            return plain

        cells = numerals.to_ascii(cells)
        fits = numerals.fits_by_mark(cells)
        if stored:
            fits[","] &= ~matches(cells, r"[^,]*\.[^,]*")
        marks = [mark for mark in chosen or ".," if fits[mark].all()]
        if not marks:
            raise self._not_a_number(column, fits, indexes)
        mark = marks[0]
        if len(marks) > 1 and (ambiguous := matches(cells, numerals.AMBIGUOUS)).any():
            mark = self._infer_mark(column, indexes[ambiguous.argmax()], bool(ambiguous.all()))
        return numerals.written_values(cells, mark)

    def _not_a_number(
        self, column: str, fits: dict[str, np.ndarray], indexes: np.ndarray
    ) -> InputError:
        if (words := ~(fits["."] | fits[","])).any():
            index = indexes[words.argmax()]
            problem = (
                "is not a number. Write a plain number, without units. If it marks a missing "
                'value, list it under "missing_values". If the row is not data, set '
                f"{setting('skip_rows', [int(self._rows[index])])}."
            )
            return NotANumber(*self.error(column, index, problem).args)
        chosen = self._options.get("decimal")
        mark = chosen or max(fits, key=lambda mark: fits[mark].sum())
        owner = '"decimal" asks for' if chosen else "the rest of the column has"
        return self.error(
            column,
            indexes[fits[mark].argmin()],
            f"does not fit the decimal {_MARK_NAMES[mark]} that {owner}. Use one mark throughout.",
        )

    def _infer_mark(self, column: str, index: int, uniform: bool) -> str:
        """The decimal mark of a column that reads both ways, as its cell at `index` does."""
        value = self._cell(column, index)
        shown = self._marks_shown
        if len(shown) == 1:
            (mark,) = shown
            reason = "other columns have it"
        elif "." in value and (self._delimiter == "," or (uniform and self._delimiter != ";")):
            mark, reason = ".", "is usual in such files"
        else:
            raise self.error(
                column,
                index,
                "has either three decimals or a mark between thousands. "
                f'Set {setting("decimal", ".")} or "decimal": "," to name the decimal mark.',
            )
        if mark not in value or (not shown and self._delimiter != ","):
            self._notes.append(
                f"Read {quote(value)} in {quote(self.find(column))} with a decimal "
                f'{_MARK_NAMES[mark]}, as {reason}. If that is wrong, set "decimal".'
            )
        return mark

    @cached_property
    def _marks_shown(self) -> set[str]:
        """The decimal marks that some column of a text file leaves no doubt about."""
        marks = map(self._mark_shown, range(len(self._cells))) if self._delimiter else ()
        return {mark for mark in marks if mark}

    def _mark_shown(self, index: int) -> str | None:
        if plain := self._plain[index]:
            return "." if plain.shows_point else None
        return numerals.certain_mark(self._present(self._cells[index]))


def _regroup(values: list[str], codes: np.ndarray) -> tuple[list[str], np.ndarray]:
    """Give equal values one code."""
    distinct: dict[str, int] = {}
    new_codes = np.array([distinct.setdefault(value, len(distinct)) for value in values])
    return list(distinct), new_codes[codes]
