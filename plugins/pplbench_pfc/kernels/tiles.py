"""Tiles: a few vectors that stay in registers while a matrix product accumulates in them.

A tile's `width` travels as a tuple of that length. Numba knows the length when it compiles, and
compiles a kernel once for each.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numba.np.arrayobj import populate_array

from .lanes import LANES, Vector, fold

# Enough multiply-adds to hide their latency, and few enough to fit the registers. All are even.
_WIDTHS = (10, 8, 6, 4)
_COST_OF_A_TILE = 1  # Besides its columns, in columns.

Width = tuple[int, ...]


def width_for(units: int) -> Width:
    """The width whose tiles cover the units with the least work."""
    return (0,) * min(_WIDTHS, key=lambda width: -(-units // width) * (width + _COST_OF_A_TILE))


@intrinsic
def new_tile(_: Any, like: Any, width: Any) -> Any:
    """A (width, LANES) array of zeros on the stack. Each pass through a call reuses its memory.

    LLVM keeps it in registers if it is indexed only by loops of constant length.
    """
    tile_type = types.Array(like.dtype, 2, "C")

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vectors = ir.ArrayType(context.get_value_type(Vector(like.dtype)), width.count)
        memory = cgutils.alloca_once(builder, vectors)
        builder.store(vectors(None), memory)
        tile, size = context.make_array(tile_type)(context, builder), like.dtype.bitwidth // 8
        constant = context.get_value_type(types.intp)
        shape = [constant(width.count), constant(LANES)]
        strides = [constant(LANES * size), constant(size)]
        data = builder.bitcast(memory, tile.data.type)
        populate_array(tile, data, shape, strides, itemsize=size, meminfo=None)
        return tile._getvalue()

    return tile_type(like, width), emit


def _add_neighbours(builder: Any, a: Any, b: Any, distance: int) -> Any:
    """Sums of lanes `distance` apart: a's where that bit of the lane is clear, else b's."""
    picks = ir.VectorType(ir.IntType(32), a.type.count)
    own = [lane + picks.count * bool(lane & distance) for lane in range(picks.count)]
    low = builder.shuffle_vector(a, b, picks([lane & ~distance for lane in own]))
    high = builder.shuffle_vector(a, b, picks([lane | distance for lane in own]))
    return builder.fadd(low, high)


@intrinsic
def totals(_: Any, tile: Any, width: Any) -> Any:
    """The total of each vector in a tile, as a tuple.

    Each step merges two vectors into one, which is a third of the work of separate totals.
    """
    lanes = min(LANES, 16)  # Shuffles between registers are dear, so lanes first fold into one.
    columns = range(width.count)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        index = ir.IntType(32)
        vector = context.get_value_type(Vector(tile.dtype))
        data = context.make_array(tile)(context, builder, args[0]).data
        first = builder.bitcast(data, vector.as_pointer())
        sums = [builder.load(builder.gep(first, [index(t)])) for t in columns]
        sums = [fold(builder, v, ir.IRBuilder.fadd, lanes) for v in sums]
        for level in range(lanes.bit_length() - 1):
            pairs = zip(sums[::2], [*sums[1::2], sums[-1]], strict=False)
            sums = [_add_neighbours(builder, a, b, 1 << level) for a, b in pairs]
        found = [builder.extract_element(sums[t // lanes], index(t % lanes)) for t in columns]
        return context.make_tuple(builder, signature.return_type, found)

    return types.UniTuple(tile.dtype, width.count)(tile, width), emit
