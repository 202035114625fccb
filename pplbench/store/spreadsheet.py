"""Rows as a flat table, and as CSV that a spreadsheet cannot run."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pplbench.records.json_form import Row
from pplbench.worker.files import replacing


def as_frame(rows: Sequence[Row]) -> pd.DataFrame:
    """One column per key. Nested keys join with a dot, as in `ess_bulk.min`."""
    if not rows:
        return pd.DataFrame(columns=["label", "status"])
    cells = [{key: _cell(key, value) for key, value in row.items()} for row in rows]
    frame, order = pd.json_normalize(cells), list(rows[0])
    return frame[sorted(frame, key=lambda column: order.index(column.partition(".")[0]))]


def _cell(key: str, value: Any, nested: bool = False) -> Any:
    if isinstance(value, dict) and not nested:
        return {name: _cell(key, item, nested=True) for name, item in value.items()}
    if isinstance(value, dict | list):
        return " ".join(value) if key == "flags" else json.dumps(value, ensure_ascii=False)
    return np.nan if value is None else value


def write_csv(path: Path, frame: pd.DataFrame) -> None:
    texts = frame.select_dtypes(exclude=["number", "bool"])
    frame = frame.assign(**{name: texts[name].map(_inert) for name in texts})
    with replacing(path, durable=False) as partial:
        frame.rename(columns=_inert).to_csv(partial, index=False, encoding="utf-8")


def _inert(cell: Any) -> Any:
    """Spreadsheets run text that starts like a formula, unless an apostrophe comes first."""
    risky = isinstance(cell, str) and cell.lstrip(" ").startswith((*"=+-@", "\t", "\r", "\n"))
    return f"'{cell}" if risky else cell
