"""From the logits of the einsum and mixing layers to their weights, and gradients back.

One split's einsum weights are made when it is reached, so they never leave the cache:
`weights[o, i * K + j]`, followed by zeros that whole vectors and tiles may run into.
"""

import math

import numpy as np
from numpy.typing import NDArray

from .lanes import LANES, exp, full, inlined, kernel, largest, load, maximum, store, total, where_ge

LOWEST = -1e37  # A finite stand-in for a scale of −∞.


@inlined
def siblings_end(splits: NDArray, start: int) -> int:
    """Where the run of splits that share the parent of `splits[start]` ends."""
    stop = start + 1
    while stop < len(splits) and splits[stop, 0] == splits[start, 0]:
        stop += 1
    return stop


@kernel
def mixing_shares(splits: NDArray, shares: NDArray, lifts: NDArray) -> None:
    """Turn the logits in `shares[split, o]` into a softmax over each parent's splits.

    The weight is the share times `exp(lifts[split])`, which joins the split's scale. Otherwise a
    dense split of no weight would set its parent's scale, and its siblings would underflow.
    """
    start = 0
    while start < len(splits):
        stop = siblings_end(splits, start)
        for o in range(shares.shape[1]):
            top, mass = -math.inf, 0.0
            for s in range(start, stop):
                top = max(top, shares[s, o])
            for s in range(start, stop):
                mass += math.exp(shares[s, o] - top)
            for s in range(start, stop):
                shares[s, o] = shares[s, o] - top - math.log(mass)
        start = stop
    for s in range(len(splits)):
        lifts[s] = LOWEST
        for o in range(shares.shape[1]):
            lifts[s] = max(lifts[s], shares[s, o])
        for o in range(shares.shape[1]):
            shares[s, o] = math.exp(shares[s, o] - lifts[s])


@kernel
def mixing_pull_back(splits: NDArray, shares: NDArray, lifts: NDArray, grads: NDArray) -> None:
    """Turn the gradient of the shares' logarithms into that of their logits, in place."""
    start = 0
    while start < len(splits):
        stop = siblings_end(splits, start)
        for o in range(shares.shape[1]):
            count = 0.0
            for s in range(start, stop):
                count += grads[s, o]
            for s in range(start, stop):
                grads[s, o] -= shares[s, o] * math.exp(lifts[s]) * count
        start = stop


@inlined
def softmax(logits: NDArray, weights: NDArray, vectors: NDArray) -> None:
    """Fill `weights` from one split's `logits[o, pair]`. `vectors` is the same memory, in lanes."""
    pairs = logits.shape[1]
    count = -(-pairs // LANES)
    for o in range(len(logits)):
        for pair in range(pairs):
            weights[o, pair] = logits[o, pair]
        for pair in range(pairs, count * LANES):
            weights[o, np.uintp(pair)] = -math.inf
        peaks = full(weights, -math.inf)
        for n in range(count):
            peaks = maximum(load(vectors, (o, n)), peaks)
        top, mass = largest(peaks), full(weights, 0)
        for n in range(count):
            gap = load(vectors, (o, n)) - top
            weight = where_ge(0, gap, exp(gap), gap)  # NaN must reach the result.
            store(vectors, (o, n), weight)
            mass += weight
        shrink = 1 / total(mass)
        for n in range(count):
            store(vectors, (o, n), load(vectors, (o, n)) * shrink)


@inlined
def softmax_pull_back(weights: NDArray, grads: NDArray) -> float:
    """Turn the gradient of one output's weights into that of its logits, in place, all in lanes.

    Returns the gradient of the logarithm of a factor common to the weights.
    """
    products = full(weights, 0)
    for n in range(len(weights)):
        products += load(weights, (n,)) * load(grads, (n,))
    mean = total(products)
    for n in range(len(weights)):
        store(grads, (n,), load(weights, (n,)) * (load(grads, (n,)) - mean))
    return mean
