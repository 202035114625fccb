"""The sum and product layers, forward and backward, in rescaled linear space.

Rows travel in blocks of LANES. Unit k of a region is `values[region, block, k]` times
`exp(scales[region, block])`. The result does not depend on the scales chosen, so the backward pass
treats them as constants. `weights[split, o, i, j]` already includes the split's mixing weight.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .lanes import (
    LANES,
    accumulate,
    exp,
    full,
    inlined,
    kernel,
    load,
    log,
    maximum,
    scratch,
    store,
    total,
)

_TILE = 5  # Rows of a matrix in flight at once: enough to hide the latency of a multiply-add.
_FLOOR = 1e-30  # Keeps a region whose units are all zero from being divided by zero.
_LOWEST = -1e37  # A finite stand-in for a scale of −∞.


@inlined
def _tile(first: int, count: int) -> tuple[int, int, int, int, int]:
    """Five consecutive rows; past the end, the last is repeated."""
    last = count - 1
    return (
        first,
        min(first + 1, last),
        min(first + 2, last),
        min(first + 3, last),
        min(first + 4, last),
    )


@inlined
def _multiply(out: NDArray, matrix: NDArray, vectors: NDArray, region: int, block: int) -> None:
    """out = matrix · vectors[region, block]."""
    count = len(matrix)
    for first in range(0, count, _TILE):
        a, b, c, d, e = _tile(first, count)
        ya = yb = yc = yd = ye = full(out, 0)
        for j in range(matrix.shape[1]):
            v = load(vectors, (region, block, j))
            ya += v * matrix[np.uintp(a), j]
            yb += v * matrix[np.uintp(b), j]
            yc += v * matrix[np.uintp(c), j]
            yd += v * matrix[np.uintp(d), j]
            ye += v * matrix[np.uintp(e), j]
        store(out, (a,), ya)
        store(out, (b,), yb)
        store(out, (c,), yc)
        store(out, (d,), yd)
        store(out, (e,), ye)


@inlined
def _outer_sum(out: NDArray, left: NDArray, vectors: NDArray, region: int) -> None:
    """out[i, j] = the sum over all rows of left[0, :, i] · vectors[region, :, j]."""
    count = len(out)
    for first in range(0, count, _TILE):
        a, b, c, d, e = _tile(first, count)
        for j in range(count):
            ya = yb = yc = yd = ye = full(out, 0)
            for block in range(vectors.shape[1]):
                v = load(vectors, (region, block, j))
                ya += v * load(left, (0, block, a))
                yb += v * load(left, (0, block, b))
                yc += v * load(left, (0, block, c))
                yd += v * load(left, (0, block, d))
                ye += v * load(left, (0, block, e))
            out[a, j], out[b, j], out[c, j] = total(ya), total(yb), total(yc)
            out[d, j], out[e, j] = total(yd), total(ye)


@inlined
def _split_scale(scales: NDArray, left: int, right: int, block: int) -> Any:
    return load(scales, (left, block)) + load(scales, (right, block))


@kernel
def leave_log_space(values: NDArray, scales: NDArray, num_bottom: int) -> None:
    """Turn the bottom regions' log densities into scaled values."""
    _, blocks, units, _ = values.shape
    for region in range(num_bottom):
        for block in range(blocks):
            top = full(values, _LOWEST)
            for k in range(units):
                top = maximum(load(values, (region, block, k)), top)
            store(scales, (region, block), top)
            for k in range(units):
                store(values, (region, block, k), exp(load(values, (region, block, k)) - top))


@kernel
def enter_log_space(values: NDArray, grads: NDArray, num_bottom: int) -> None:
    """Turn the gradients of the bottom regions' values into those of their log densities."""
    _, blocks, units, _ = values.shape
    for region in range(num_bottom):
        for block in range(blocks):
            for k in range(units):
                at = (region, block, k)
                store(grads, at, load(grads, at) * load(values, at))


@kernel
def forward(values: NDArray, scales: NDArray, splits: NDArray, weights: NDArray) -> None:
    """Fill in the parent of each (parent, left, right) in `splits`, which is sorted by parent."""
    _, blocks, units, _ = values.shape
    outputs = weights.shape[1]
    partial = scratch(values, (units, LANES))
    factor = scratch(values, (blocks, LANES))
    start = 0
    while start < len(splits):
        parent, stop = splits[start, 0], start + 1
        while stop < len(splits) and splits[stop, 0] == parent:
            stop += 1
        for block in range(blocks):
            top = full(values, _LOWEST)
            for s in range(start, stop):
                top = maximum(_split_scale(scales, splits[s, 1], splits[s, 2], block), top)
            store(scales, (parent, block), top)
            for o in range(outputs):
                store(values, (parent, block, o), 0)
        for s in range(start, stop):
            left, right = splits[s, 1], splits[s, 2]
            for block in range(blocks):
                gap = _split_scale(scales, left, right, block) - load(scales, (parent, block))
                store(factor, (block,), exp(gap))
            for o in range(outputs):
                matrix = weights[s, o]
                for block in range(blocks):
                    _multiply(partial, matrix, values, right, block)
                    y = full(values, 0)
                    for i in range(units):
                        y += load(partial, (i,)) * load(values, (left, block, i))
                    accumulate(values, (parent, block, o), y * load(factor, (block,)))
        for block in range(blocks):
            peak = full(values, _FLOOR)
            for o in range(outputs):
                peak = maximum(load(values, (parent, block, o)), peak)
            accumulate(scales, (parent, block), log(peak))
            shrink = 1 / peak
            for o in range(outputs):
                store(values, (parent, block, o), load(values, (parent, block, o)) * shrink)
        start = stop


@kernel
def backward(
    values: NDArray,
    scales: NDArray,
    splits: NDArray,
    weights: NDArray,
    value_grads: NDArray,
    weight_grads: NDArray,
) -> None:
    """Add each split's share to its children's `value_grads`, and write its `weight_grads`.

    The gradient of each pair of units serves both children, which spares a matrix product.
    """
    _, blocks, units, _ = values.shape
    outputs = weights.shape[1]
    pair_grads = scratch(values, (units, LANES))
    grads = scratch(values, (1, blocks, outputs, LANES))
    weighted = scratch(values, (1, blocks, units, LANES))
    by_pair = np.empty((units, units, outputs), weights.dtype)
    for s in range(len(splits) - 1, -1, -1):
        parent, left, right = splits[s, 0], splits[s, 1], splits[s, 2]
        for o in range(outputs):
            for i in range(units):
                for j in range(units):
                    by_pair[i, j, o] = weights[s, o, i, j]
        for block in range(blocks):
            factor = exp(_split_scale(scales, left, right, block) - load(scales, (parent, block)))
            for o in range(outputs):
                store(grads, (0, block, o), load(value_grads, (parent, block, o)) * factor)
            for i in range(units):
                _multiply(pair_grads, by_pair[i], grads, 0, block)
                u, u_grad = load(values, (left, block, i)), full(values, 0)
                for j in range(units):
                    u_grad += load(pair_grads, (j,)) * load(values, (right, block, j))
                    accumulate(value_grads, (right, block, j), load(pair_grads, (j,)) * u)
                accumulate(value_grads, (left, block, i), u_grad)
        for o in range(outputs):
            for block in range(blocks):
                grad = load(grads, (0, block, o))
                for i in range(units):
                    store(weighted, (0, block, i), grad * load(values, (left, block, i)))
            _outer_sum(weight_grads[s, o], weighted, values, right)
