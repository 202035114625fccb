"""Columns of numbers as programs write them, parsed many at a time.

Each call to Arrow takes as long as hundreds of cells, so a wide table would be slow by the column.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pplbench.tables.grid import BLOCK_CELLS, matches
from pplbench.tables.numerals import AMBIGUOUS

_PLAIN = r"-?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]{1,2})?"
_FEWEST_TOGETHER = 8


class Plain(NamedTuple):
    values: np.ndarray
    """With NaN for the missing ones, and a point as the decimal mark."""
    has_gaps: bool
    shows_point: bool
    """Whether some cell could not be read otherwise."""
    in_doubt: bool
    """Whether none does so, and some point might stand between thousands."""


class PlainColumns:
    def __init__(self, columns: Sequence[pa.Array], markers: Sequence[str]) -> None:
        self._columns, self._markers = columns, markers
        self._step = BLOCK_CELLS // max(len(columns[0]), 1) if columns else 0
        self._blocks: dict[int, list[Plain | None]] = {}

    def __getitem__(self, index: int) -> Plain | None:
        """None for any other column, and for all of a long table."""
        if min(self._step, len(self._columns)) < _FEWEST_TOGETHER:
            return None
        block, place = divmod(index, self._step)
        if block not in self._blocks:
            self._blocks[block] = self._parsed(
                self._columns[index - place : index - place + self._step]
            )
        return self._blocks[block][place]

    def _parsed(self, columns: Sequence[pa.Array]) -> list[Plain | None]:
        cells, shape = pa.concat_arrays(columns), (len(columns), -1)
        missing = np.asarray(pc.is_in(cells, pa.array(self._markers, cells.type)))
        numeric = matches(cells, _PLAIN) & ~missing
        values: np.ndarray = np.full(len(cells), np.nan)
        values[numeric] = cells.filter(numeric).cast(pa.float64()).to_numpy()
        doubtful = matches(cells, AMBIGUOUS) & numeric
        pointed = np.asarray(pc.match_substring(cells, ".")) & numeric & ~doubtful
        values, missing, doubtful = (each.reshape(shape) for each in (values, missing, doubtful))
        plain = (np.isfinite(values) | missing).all(1) & ~missing.all(1)
        sure = np.asarray(pointed.reshape(shape).any(1))
        found = map(Plain, values, np.asarray(missing.any(1)), sure, doubtful.any(1) & ~sure)
        return [each if good else None for each, good in zip(found, plain.tolist(), strict=True)]
