"""A file's cells as text: first as they lie in the file, then as named columns."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

# Spaces of every width, and what exports leave behind: NUL, end-of-file and byte-order marks.
_PADDING = " \t\r\n\0\x1a\xa0\u2002\u2003\u2007\u2009\u200b\u200e\u200f\u202f\u3000\ufeff"
BLOCK_CELLS = 2**16
_ROWS = pa.list_(pa.large_string())


def trim(cells: pa.Array) -> pa.Array:
    return pc.utf8_trim(cells, _PADDING)


def matches(cells: pa.Array, pattern: str) -> np.ndarray:
    return np.asarray(pc.match_substring_regex(cells, f"^(?:{pattern})$"))


def is_filled(cells: pa.Array) -> np.ndarray:
    return pc.binary_length(cells).to_numpy() > 0


@dataclass(frozen=True)
class Columns:
    names: list[str]
    cells: list[pa.Array]
    rows: np.ndarray
    """Each row's number in the file, from 1."""
    delimiter: str | None = None
    """None for the formats that store numbers as numbers."""
    labels: int = 0
    """How many of the first columns only label the rows."""
    notes: list[str] = field(default_factory=list)


class Grid:
    """Rows of trimmed cells, of any lengths. Row i of the grid is row i + 1 of the file."""

    def __init__(self, rows: pa.ListArray, delimiter: str | None = None, quoted: bool = False):
        self.delimiter, self.quoted = delimiter, quoted
        self.notes: list[str] = []
        self._cells = trim(rows.values)
        self._starts = rows.offsets.to_numpy()
        self.lengths = np.diff(self._starts)
        self._filled_before = np.zeros(len(self._cells) + 1, np.int32)
        np.cumsum(is_filled(self._cells), out=self._filled_before[1:])

    def __len__(self) -> int:
        return len(self.lengths)

    def row(self, index: int) -> list[str]:
        return self._cells[self._starts[index] : self._starts[index + 1]].to_pylist()

    def count_filled(self, start: int = 0) -> np.ndarray:
        """How many cells of each row hold something, from column `start` on."""
        ends = self._starts[1:]
        first = np.minimum(self._starts[:-1] + start, ends)
        return self._filled_before[ends] - self._filled_before[first]

    def columns(self, count: int, rows: np.ndarray) -> Iterator[pa.Array]:
        """The first `count`. Short ones are taken many at a time, since each call has its cost."""
        step = max(BLOCK_CELLS // len(rows), 1)
        for first in range(0, count, step):
            index = np.arange(first, min(first + step, count))[:, None]
            places, absent = self._starts[rows] + index, self.lengths[rows] <= index
            block = self._cells.take(pa.array(places.ravel(), mask=absent.ravel())).fill_null("")
            yield from (block.slice(at * len(rows), len(rows)) for at in range(len(index)))


def pack_rows(rows: Iterator[list[str]]) -> pa.ListArray:
    """Rows in Arrow's compact form, with only a few of them as Python objects at a time."""
    blocks = iter(lambda: list(islice(rows, 500)), [])
    return pa.concat_arrays([pa.array([], _ROWS), *(pa.array(block, _ROWS) for block in blocks)])
