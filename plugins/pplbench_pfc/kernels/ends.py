"""The two ends of the pass: rows going in, and the root coming out.

These are a few operations each in PyTorch, but on a small circuit the overhead of those would
exceed all the rest.
"""

import math

from numpy.typing import NDArray

from .lanes import LANES, kernel


@kernel
def to_blocks(rows: NDArray, x: NDArray, seen: NDArray) -> None:
    """Write (row, variable) data into zeroed (variable, block, lane) arrays, skipping NaN."""
    for row in range(len(rows)):
        block, lane = row // LANES, row % LANES
        for variable in range(rows.shape[1]):
            if not math.isnan(rows[row, variable]):
                x[variable, block, lane] = rows[row, variable]
                seen[variable, block, lane] = 1


@kernel
def root_logs(values: NDArray, scales: NDArray, out: NDArray) -> None:
    for row in range(len(out)):
        block, lane = row // LANES, row % LANES
        out[row] = scales[-1, block, lane] + math.log(values[-1, block, 0, lane])


@kernel
def root_grads(values: NDArray, log_grads: NDArray, value_grads: NDArray) -> None:
    for row in range(len(log_grads)):
        block, lane = row // LANES, row % LANES
        if values[-1, block, 0, lane] > 0:
            value_grads[-1, block, 0, lane] = log_grads[row] / values[-1, block, 0, lane]
