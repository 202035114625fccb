"""A Parquet file, as columns."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from pplbench.errors import InputError
from pplbench.tables import limits
from pplbench.tables.grid import Columns, trim
from pplbench.tables.layout import kept_rows
from pplbench.tables.wording import quote

_PANDAS_INDEX = re.compile(r"__index_level_\d+__|Unnamed: 0")


def read_parquet(raw: bytes, options: Mapping[str, Any]) -> Columns:
    try:
        table = _read(raw)
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise InputError(
            f"the Parquet data is damaged ({quote(str(error))}). Copy the file again."
        ) from None
    rows, notes = kept_rows(np.arange(len(table)), options)
    if not len(rows):
        raise InputError("it has no rows of data. Export the table again.")
    names, cells = [], []
    for name, column in zip(table.column_names, table.columns, strict=True):
        if _PANDAS_INDEX.fullmatch(name):
            notes.append(f"Left out the column {quote(name)}, which only labels the rows.")
        elif (text := _text(column)) is None:
            notes.append(f"Left out the column {quote(name)}, which is neither numbers nor text.")
        else:
            names.append(name)
            cells.append(text.take(rows))
    return Columns(names, cells, rows + 1, notes=notes)


def _read(raw: bytes) -> pa.Table:
    about = pq.read_metadata(pa.BufferReader(raw))
    size = sum(about.row_group(index).total_byte_size for index in range(about.num_row_groups))
    limits.check_size(size, about.num_rows * about.num_columns, about.num_columns)
    # Texts stay in dictionaries until their full size is known: each may repeat in every row.
    leaves = [about.schema.column(index).path for index in range(about.num_columns)]
    table = pq.ParquetFile(pa.BufferReader(raw), read_dictionary=leaves).read(use_threads=False)
    for column in table.columns:
        if pa.types.is_dictionary(column.type):
            for chunk in column.chunks:
                size += pc.sum(pc.binary_length(chunk.dictionary).take(chunk.indices)).as_py() or 0
    limits.check_size(size)
    return table


def _text(column: pa.ChunkedArray) -> pa.Array | None:
    try:
        if pa.types.is_floating(column.type):
            column = column.cast(pa.float64())  # Its shortest text reads back to the same bits.
        return trim(column.cast(pa.large_string()).combine_chunks().fill_null(""))
    except pa.ArrowException:
        return None
