"""A fit's row, and its forms: strict JSON, a flat table, and CSV that a spreadsheet cannot run."""

import json
import math
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pplbench.worker.files import replacing

Row = dict[str, Any]

SPREAD = ("min", "median", "max")
STANDING = ("by", "value", "low", "high", "reason")
_ACCURACY = ("floor", "mean_error", "worst", "p_value", "threshold", "low_s", "high_s")


def blank_figures() -> Row:
    """Every measured key of a row, undefined."""
    return {
        "rank": None,
        "flags": [],
        **dict.fromkeys(["compile_s", "compile_cached", "infer_s", "cpu_s", "peak_mb"]),
        **dict.fromkeys(["gradients", "divergences", "pll", "lpd", "lpd_se", "lpd_sd", "rhat_max"]),
        **{key: dict.fromkeys(SPREAD) for key in ("ess_bulk", "ess_tail", "ess_per_s")},
        "ess_per_gradient": dict.fromkeys(SPREAD),
        **dict.fromkeys(["constants", "error", "time_to_accuracy_s", "times_measured"]),
        "accuracy": dict.fromkeys(_ACCURACY),
        "reference": dict.fromkeys(["source", "id", "refusal"]),
        "standing": dict.fromkeys(STANDING),
        "overall": dict.fromkeys(["rank", "by", "value", "low", "high"]),
        **dict.fromkeys(["khat", "khat_limit"]),
        "loo": dict.fromkeys(["lpd", "se", "units", "khat_max", "unreliable"]),
        "coverage": dict.fromkeys(["50", "90", "scalars"]),
        "lpd_folds": [],
        "metrics": {},
        "same_model": dict.fromkeys(["status", "variable", "discrepancy", "message"]),
        "trial_s": [],
        "host": None,
        "hardware": None,
        "jobs": None,
        "versions": {},
    }


def strict(value: Any) -> Any:
    """A copy in JSON's types, with None for NaN and infinity."""
    if isinstance(value, np.ndarray | np.generic):
        return strict(value.tolist())
    if isinstance(value, Mapping):
        return {str(key): strict(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [strict(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def as_frame(rows: Sequence[Row]) -> pd.DataFrame:
    """One column per key. Nested keys join with a dot, as in `ess_bulk.min`."""
    flat = [dict(_cells(row)) for row in rows]
    order = {key: place for row in rows for place, key in enumerate(row)}
    frame = pd.DataFrame(flat, columns=None if rows else ["label", "status"])
    return frame[sorted(frame, key=lambda column: order.get(column.partition(".")[0], 0))]


def _cells(row: Row) -> Iterator[tuple[str, Any]]:
    for key, value in row.items():
        inner = value.items() if isinstance(value, Mapping) else [(None, value)]
        for name, cell in inner:
            if key == "flags":
                cell = " ".join(cell)
            elif isinstance(cell, Mapping | list):
                cell = json.dumps(cell, ensure_ascii=False)
            yield key if name is None else f"{key}.{name}", np.nan if cell is None else cell


def write_csv(path: Path, table: pd.DataFrame | Sequence[Row]) -> None:
    frame = table if isinstance(table, pd.DataFrame) else as_frame(table).convert_dtypes()
    texts = frame.select_dtypes(exclude=["number", "bool"])
    frame = frame.assign(**{name: texts[name].map(_inert) for name in texts})
    with replacing(path, durable=False) as partial:
        frame.rename(columns=_inert).to_csv(partial, index=False, encoding="utf-8")


def _inert(cell: Any) -> Any:
    """Spreadsheets run text that starts like a formula, unless an apostrophe comes first."""
    risky = isinstance(cell, str) and cell.lstrip(" ").startswith((*"=+-@", "\t", "\r", "\n"))
    return f"'{cell}" if risky else cell


def by_case(rows: Sequence[Row]) -> list[list[Row]]:
    """Rows grouped by data set: by point of the sweep and repeat, in their order."""
    groups: dict[str, list[Row]] = {}
    for row in rows:
        groups.setdefault(json.dumps([row["case"], row["repeat"]], sort_keys=True), []).append(row)
    return list(groups.values())


def shared_point(rows: Sequence[Row]) -> dict[str, Any]:
    """The swept values that all these rows have in common."""
    return {k: v for k, v in rows[0]["case"].items() if all(r["case"].get(k) == v for r in rows)}
