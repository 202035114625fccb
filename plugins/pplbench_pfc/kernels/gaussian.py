"""Gaussian and affine leaves, forward and backward.

`x[variable, block]` holds the data, with 0 for a missing value, and `seen` is 1 where it is
observed. `slots[slot]` is (bottom region, variable), and `raw[slot, k]` is (mean, raw spread).
"""

import math
from typing import Any

from numpy.typing import NDArray

from ..architecture import MAX_VARIANCE, MIN_VARIANCE
from .lanes import accumulate, full, inlined, kernel, load, total, where_ge

_LOG_SQRT_2PI = 0.5 * math.log(2 * math.pi)


@inlined
def _spread(raw: float, affine: bool) -> tuple[float, float, float]:
    """1/sd, log sd, and the derivative of log sd with respect to `raw`."""
    if affine:
        return math.exp(-raw), raw * 1.0, 1.0
    share = 1 / (1 + math.exp(-raw))
    extra = (MAX_VARIANCE - MIN_VARIANCE) * share
    variance = MIN_VARIANCE + extra
    return 1 / math.sqrt(variance), 0.5 * math.log(variance), 0.5 * extra * (1 - share) / variance


@inlined
def _standardised(x: Any, observed: Any, mean: float, slope: float) -> Any:
    """Zero for a missing value: in a narrow leaf its square could overflow, and 0 · ∞ is NaN."""
    return where_ge(observed, 1, (x - mean) * slope, 0)


@kernel
def forward(
    x: NDArray, seen: NDArray, slots: NDArray, raw: NDArray, affine: bool, logs: NDArray
) -> None:
    """Add each leaf's log density to its unit in `logs[region, block, k]`."""
    for slot in range(len(slots)):
        region, variable = slots[slot, 0], slots[slot, 1]
        for k in range(raw.shape[1]):
            mean = raw[slot, k, 0]
            slope, log_sd, _ = _spread(raw[slot, k, 1], affine)
            peak = -log_sd - _LOG_SQRT_2PI
            for block in range(x.shape[1]):
                observed = load(seen, (variable, block))
                z = _standardised(load(x, (variable, block)), observed, mean, slope)
                accumulate(logs, (region, block, k), observed * (peak - 0.5 * z * z))


@kernel
def backward(
    x: NDArray,
    seen: NDArray,
    slots: NDArray,
    raw: NDArray,
    affine: bool,
    log_grads: NDArray,
    out: NDArray,
) -> None:
    """Write the gradient of `raw` to `out`."""
    for slot in range(len(slots)):
        region, variable = slots[slot, 0], slots[slot, 1]
        for k in range(raw.shape[1]):
            mean = raw[slot, k, 0]
            slope, _, derivative = _spread(raw[slot, k, 1], affine)
            first = second = full(x, 0)
            for block in range(x.shape[1]):
                observed = load(seen, (variable, block))
                z = _standardised(load(x, (variable, block)), observed, mean, slope)
                grad = load(log_grads, (region, block, k)) * observed
                first += grad * z
                second += grad * z * z - grad
            out[slot, k, 0] = total(first) * slope
            out[slot, k, 1] = total(second) * derivative
