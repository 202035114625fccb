"""The figures in the tables that `stansummary` and `arviz.summary` write, and their precision."""

import re
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from typing import Any

import numpy as np

from pplbench.errors import InputError
from pplbench.tables.opening import read_bytes
from pplbench.tables.reader import MISSING_VALUES, Table, errors_about

_HEADER = re.compile(rb'(?m)^("?name"?|index|),(Mean,MCSE,StdDev|mean,sd),')
_QUANTILE = re.compile(r"[\d.]+%|(hdi|eti)[\d_].*")
_NAMES = ("name", "index", "column1")


@dataclass(frozen=True)
class Tool:
    name: str
    sd: str
    error: str
    from_one: bool
    more_digits: str


STAN = Tool("stansummary", "StdDev", "MCSE", True, "--sig_figs=12")
ARVIZ = Tool("arviz.summary", "sd", "mcse_mean", False, 'round_to="none"')


def reading_options(path: Path) -> dict[str, Any]:
    """What the table reader must be told about such a file. Nothing for any other."""
    with errors_about(path):
        raw = read_bytes(path)
        if raw.lstrip().startswith(b"Inference for Stan model"):
            raise InputError("it is what stansummary prints. Write a CSV with --csv_filename.")
    if not _HEADER.search(raw):
        return {}
    lines = raw.splitlines()
    return {
        "delimiter": ",",
        "skip_rows": [row for row, line in enumerate(lines, 1) if line.startswith(b"#")],
        "last_row": len(lines),  # A last variable may well be called `total`.
        "missing_values": [*MISSING_VALUES, "-nan", "inf", "-inf"],
    }


def tool_of(table: Table) -> tuple[Tool, str] | None:
    """Who wrote the table, and its column of names. R's tables have `mean` and `sd` too."""
    names = next((column for column in _NAMES if column in table), None)
    if names is None or "parameter" in table:
        return None
    if STAN.sd in table and STAN.error in table:
        return STAN, names
    if ARVIZ.error in table:
        return ARVIZ, names
    if any(column.startswith(("hdi", "eti")) for column in table.columns):
        raise InputError(
            f"{table.path}: it has no column {ARVIZ.error!r}, so its own noise would be blamed on "
            'the fits. Write it with arviz.summary(kind="all").'
        )
    return None


class Figures:
    """Each is an array over the rows, with NaN where the file has no finite number."""

    def __init__(self, table: Table, tool: Tool) -> None:
        def first_of(*columns: str) -> np.ndarray:
            found = [table.numbers(c, allow_missing=True) for c in columns if c in table]
            return found[0] if found else np.full(len(table), np.nan)

        self.mean = table.numbers("mean", allow_missing=True)
        self.sd = table.numbers(tool.sd, allow_missing=True)
        self.tail_ess, self.r_hat = first_of("ess_tail"), first_of("r_hat")
        error = first_of(tool.error)
        quantiles = [first_of(c) for c in table.columns if _QUANTILE.fullmatch(c)]
        rows = np.column_stack([self.mean, self.sd, error, *quantiles]).tolist()
        # How far rounding may have moved each.
        self.mean_slack, self.sd_slack, slack = np.array([_units(row)[:3] for row in rows]).T / 2
        # Rounding takes most from the error, often all of it. The ESS tells what it was.
        with np.errstate(divide="ignore", invalid="ignore"):
            implied = self.sd / np.sqrt(first_of("ess_bulk", "N_Eff"))
        self.error = np.where(
            np.isnan(error), implied, np.fmin(np.maximum(implied, error - slack), error + slack)
        )


def _units(row: list[float]) -> list[float]:
    """The step to which each number of a row was rounded, or a larger one.

    Tools keep so many decimals, or so many digits, and drop trailing zeros. A row shares one rule,
    so its longest numbers tell whether `1.2` stands for 1.200.
    """
    numbers = [Decimal(repr(x) if np.isfinite(x) else 0).normalize() for x in row]
    last = [int(number.as_tuple().exponent) for number in numbers]
    # Whole numbers tell nothing: they may be written in full.
    fractions = [(n.adjusted(), end) for n, end in zip(numbers, last, strict=True) if end < 0]
    finest = min((end for _, end in fractions), default=0)
    digits = max((start - end + 1 for start, end in fractions), default=1)
    return [
        10.0 ** (min(end, max(finest, number.adjusted() - digits + 1)) if number else finest)
        for number, end in zip(numbers, last, strict=True)
    ]
