"""A CSV file of 50,000 columns: `read_design` beside `pandas.read_csv`, in CPU time."""

import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

from pplbench import read_design

COLUMNS, MOST, ROUNDS = 50_000, 3, 2
CASES = [(20, "%.6g"), (200, "%.6g"), (100, "%.3f"), (100, "%d")]


def seconds(read: Callable[[], object]) -> float:
    started = time.process_time()
    read()
    return time.process_time() - started


def ratio(path: Path, rows: int, style: str) -> float:
    x = np.random.default_rng(0).normal(8, 1, (rows, COLUMNS))
    x[:, 0] = np.arange(rows) % 2
    header = ",".join(["y", *(f"x{number}" for number in range(1, COLUMNS))])
    np.savetxt(path, x, style, ",", header=header, comments="")
    reads = (lambda: read_design({"path": path, "target": "y"}, True), lambda: pd.read_csv(path))
    ours, theirs = np.min([[seconds(read) for read in reads] for _ in range(ROUNDS)], axis=0)
    print(
        f"{rows} rows of {style}: {ours / theirs:.1f} times pandas ({ours:.1f} s, {theirs:.1f} s)"
    )
    return ours / theirs


def main() -> int:
    with tempfile.TemporaryDirectory() as folder:
        worst = max(ratio(Path(folder, "wide.csv"), *case) for case in CASES)
    print(f"the target is at most {MOST}")
    return 0 if worst <= MOST else 1


if __name__ == "__main__":
    sys.exit(main())
