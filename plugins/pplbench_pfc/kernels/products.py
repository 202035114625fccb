"""The three matrix products of one split, which are most of the work of a large circuit.

Output o of a split is the sum of `weights[o, i * K + j] * u[i] * v[j]`. The children's values, `u`
and `v`, are (block, unit), with zeros up to a whole number of tiles. Those zeros cancel whatever a
tile reads past unit K, so no loop has a ragged end.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .lanes import accumulate, full, inlined, load, store
from .tiles import Width, new_tile, totals


@inlined
def _add_multiples(
    tile: NDArray, vector: Any, weights: NDArray, o: int, first: int, width: Width
) -> None:
    for t in range(len(width)):
        accumulate(tile, (t,), vector * weights[np.uintp(o), np.uintp(first + t)])


@inlined
def output(
    weights: NDArray, u: NDArray, v: NDArray, units: int, block: int, o: int, width: Width
) -> Any:
    y = full(u, 0)
    for j in range(0, units, len(width)):
        tile = new_tile(u, width)
        for i in range(units):
            _add_multiples(tile, load(u, (block, i)), weights, o, i * units + j, width)
        for t in range(len(width)):
            y += load(tile, (t,)) * load(v, (block, j + t))
    return y


@inlined
def child_gradients(
    weights: NDArray,
    u: NDArray,
    v: NDArray,
    units: int,
    block: int,
    grads: NDArray,
    out: NDArray,
    width: Width,
) -> None:
    """From the outputs' `grads[block, o]`, write u's gradient to `out[0]` and v's to `out[1]`.

    The gradient of each pair of units serves both children, which spares a product.
    """
    for j in range(out.shape[1]):
        store(out, (1, j), 0)
    for i in range(units):
        u_grad = full(u, 0)
        for j in range(0, units, len(width)):
            tile = new_tile(u, width)
            for o in range(len(weights)):
                _add_multiples(tile, load(grads, (block, o)), weights, o, i * units + j, width)
            left = load(u, (block, i))
            for t in range(len(width)):
                u_grad += load(tile, (t,)) * load(v, (block, j + t))
                accumulate(out, (1, j + t), load(tile, (t,)) * left)
        store(out, (0, i), u_grad)


@inlined
def weight_gradients(
    u: NDArray,
    v: NDArray,
    units: int,
    grads: NDArray,
    o: int,
    rows: NDArray,
    out: NDArray,
    width: Width,
) -> None:
    """Set `out[i * K + j]` to the sum of `grads[o] * u[i] * v[j]` over all blocks and lanes.

    `rows` is room for two units. Columns go backwards, so that the zeros which run past the end of
    one row are overwritten by the next. `out` needs room for K and a tile after the last.
    """
    columns = len(width) // 2  # Two rows of a tile share each load.
    out[units * units :] = 0
    for i in range(0, units, 2):
        for block in range(len(u)):
            for row in range(2):
                store(rows, (block, row), load(grads, (block, o)) * load(u, (block, i + row)))
        for j in range((units - 1) // columns * columns, -1, -columns):
            tile = new_tile(u, width)
            for block in range(len(u)):
                for t in range(columns):
                    for row in range(2):
                        product = load(rows, (block, row)) * load(v, (block, j + t))
                        accumulate(tile, (row * columns + t,), product)
            sums = totals(tile, width)
            for row in range(2):
                for t in range(columns):
                    out[np.uintp((i + row) * units + j + t)] = sums[row * columns + t]
