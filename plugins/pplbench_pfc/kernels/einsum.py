"""The sum and product layers, forward and backward, in rescaled linear space.

Rows travel in blocks of LANES. Unit k of a region is `values[region, block, k]` times
`exp(scales[region, block])`. The result does not depend on the scales chosen, so the backward pass
treats them as constants. `splits` holds (parent, left, right), sorted by parent. Each has einsum
`logits[split, o, pair]`, and the weight `shares[split, o] * exp(lifts[split])` in its parent.
"""

from typing import Any

from numpy.typing import NDArray

from .lanes import LANES, accumulate, exp, full, inlined, kernel, load, log, maximum, scratch, store
from .products import child_gradients, output, weight_gradients
from .tiles import Width
from .weights import LOWEST, siblings_end, softmax, softmax_pull_back

_FLOOR = 1e-30  # Keeps a region whose units are all zero from being divided by zero.


@kernel
def _work_space(values: NDArray, outputs: int, tile: int) -> tuple[NDArray, ...]:
    """Room for a split's weights, flat and in lanes, and for its two children."""
    _, blocks, units, _ = values.shape
    reach, tiled = units * (units + 1) + tile, -(-units // tile) * tile
    vectors = scratch(values, (outputs, -(-reach // LANES), LANES))
    u, v = scratch(values, (blocks, tiled, LANES)), scratch(values, (blocks, tiled, LANES))
    return vectors.reshape(outputs, -1), vectors, u, v


@inlined
def _copy_region(values: NDArray, region: int, out: NDArray) -> None:
    for block in range(values.shape[1]):
        for k in range(values.shape[2]):
            store(out, (block, k), load(values, (region, block, k)))


@inlined
def _rescale(values: NDArray, scales: NDArray, region: int, outputs: int) -> None:
    """Make each row's largest unit 1."""
    for block in range(values.shape[1]):
        peak = full(values, _FLOOR)
        for o in range(outputs):
            peak = maximum(load(values, (region, block, o)), peak)
        accumulate(scales, (region, block), log(peak))
        shrink = 1 / peak
        for o in range(outputs):
            store(values, (region, block, o), load(values, (region, block, o)) * shrink)


@inlined
def _split_scale(scales: NDArray, splits: NDArray, lifts: NDArray, s: int, block: int) -> Any:
    return load(scales, (splits[s, 1], block)) + load(scales, (splits[s, 2], block)) + lifts[s]


@kernel
def leave_log_space(values: NDArray, scales: NDArray, num_bottom: int) -> None:
    """Turn the bottom regions' log densities into scaled values."""
    _, blocks, units, _ = values.shape
    for region in range(num_bottom):
        for block in range(blocks):
            top = full(values, LOWEST)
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
def forward(
    values: NDArray,
    scales: NDArray,
    splits: NDArray,
    logits: NDArray,
    shares: NDArray,
    lifts: NDArray,
    width: Width,
) -> None:
    """Fill in the parents, whose values must start as zeros."""
    _, blocks, units, _ = values.shape
    outputs = logits.shape[1]
    weights, vectors, u, v = _work_space(values, outputs, len(width))
    start = 0
    while start < len(splits):
        parent, stop = splits[start, 0], siblings_end(splits, start)
        for block in range(blocks):
            top = full(values, LOWEST)
            for s in range(start, stop):
                top = maximum(_split_scale(scales, splits, lifts, s, block), top)
            store(scales, (parent, block), top)
        for s in range(start, stop):
            left, right = splits[s, 1], splits[s, 2]
            softmax(logits[s], weights, vectors)
            _copy_region(values, left, u)
            _copy_region(values, right, v)
            for block in range(blocks):
                gap = _split_scale(scales, splits, lifts, s, block) - load(scales, (parent, block))
                factor = exp(gap)
                for o in range(outputs):
                    y = output(weights, u, v, units, block, o, width)
                    accumulate(values, (parent, block, o), y * factor * shares[s, o])
        _rescale(values, scales, parent, outputs)
        start = stop


@kernel
def backward(
    values: NDArray,
    scales: NDArray,
    splits: NDArray,
    logits: NDArray,
    shares: NDArray,
    lifts: NDArray,
    width: Width,
    value_grads: NDArray,
    logit_grads: NDArray,
    log_share_grads: NDArray,
) -> None:
    """Add each split's part to its children's `value_grads`, and write the last two arguments."""
    _, blocks, units, _ = values.shape
    outputs = logits.shape[1]
    weights, vectors, u, v = _work_space(values, outputs, len(width))
    grads = scratch(values, (blocks, outputs, LANES))
    children = scratch(values, (2, u.shape[1], LANES))
    rows, sums = scratch(values, (blocks, 2, LANES)), scratch(values, vectors.shape[1:])
    flat_sums = sums.reshape(-1)
    for s in range(len(splits) - 1, -1, -1):
        parent, left, right = splits[s, 0], splits[s, 1], splits[s, 2]
        softmax(logits[s], weights, vectors)
        _copy_region(values, left, u)
        _copy_region(values, right, v)
        for block in range(blocks):
            gap = _split_scale(scales, splits, lifts, s, block) - load(scales, (parent, block))
            factor = exp(gap)
            for o in range(outputs):
                grad = load(value_grads, (parent, block, o)) * factor * shares[s, o]
                store(grads, (block, o), grad)
            child_gradients(weights, u, v, units, block, grads, children, width)
            for k in range(units):
                accumulate(value_grads, (left, block, k), load(children, (0, k)))
                accumulate(value_grads, (right, block, k), load(children, (1, k)))
        for o in range(outputs):
            weight_gradients(u, v, units, grads, o, rows, flat_sums, width)
            log_share_grads[s, o] = softmax_pull_back(vectors[o], sums)
            for pair in range(units * units):
                logit_grads[s, o, pair] = flat_sums[pair]
