"""A Numba type for LANES floats at once, so that kernels read as scalar maths and run as SIMD.

LLVM splits each vector into whatever registers the CPU has. A scalar operand is broadcast and takes
the vector's precision, so one kernel serves float32 and float64. Arrays hold vectors along their
last axis: `load(a, (i, j))` is `a[i, j, :]`.
"""

import math
import operator
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import intrinsic, models, overload, register_model

# As many as lets a tile fit the CPU's registers. The CPU's features are part of Numba's cache key.
LANES = 32 if "+avx512f" in cpu_target.target_context.codegen().magic_tuple()[2] else 8
CACHE_LINE = 64

_HERE = Path(__file__).parent
_SOURCES = [*sorted(_HERE.glob("[a-z]*.py")), _HERE.parent / "architecture.py"]
_EDITION = zlib.crc32(b"".join(source.read_bytes() for source in _SOURCES))


def kernel(function: Any) -> Any:
    """Compile once and keep on disk, under a name that changes with any file that is compiled in.

    Numba's cache by itself watches only the function's own file.
    """
    function.__qualname__ += f"_{_EDITION:08x}"
    return njit(cache=True, nogil=True, error_model="numpy")(function)


# Without the runtime, a helper cannot allocate, and does not count references to its arrays.
inlined = njit(forceinline=True, error_model="numpy", _nrt=False)

_FUSE = ("contract",)


class Vector(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"Vector({dtype} x {LANES})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, LANES))


def _broadcast(context: Any, builder: Any, value: Any, given: Any, vector: Vector) -> Any:
    if isinstance(given, Vector):
        return value
    empty = ir.Constant(context.get_value_type(vector), ir.Undefined)
    scalar = context.cast(builder, value, given, vector.dtype)
    first = builder.insert_element(empty, scalar, ir.IntType(32)(0))
    return builder.shuffle_vector(first, empty, ir.VectorType(ir.IntType(32), LANES)(None))


def _address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    array_type, index_type = signature.args[:2]
    array = context.make_array(array_type)(context, builder, args[0])
    index = [
        context.cast(builder, value, given, types.intp)
        for value, given in zip(cgutils.unpack_tuple(builder, args[1]), index_type, strict=True)
    ]
    # The constant stride of the lanes saves a multiplication in every inner loop.
    offset = index[0]
    for size, position in zip(
        cgutils.unpack_tuple(builder, array.shape)[1:], index[1:], strict=False
    ):
        offset = builder.add(builder.mul(offset, size), position)
    first = builder.gep(array.data, [builder.mul(offset, offset.type(LANES))])
    return builder.bitcast(first, context.get_value_type(Vector(array_type.dtype)).as_pointer())


def _addressable(array: Any, index: Any) -> bool:
    return array.layout == "C" and array.ndim == len(index) + 1


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, signature, args), align=4)

    return (Vector(array.dtype)(array, index), emit) if _addressable(array, index) else None


@intrinsic
def store(_: Any, array: Any, index: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        vector = _broadcast(context, builder, args[2], value, Vector(array.dtype))
        builder.store(vector, _address(context, builder, signature, args), align=4)

    return (types.void(array, index, value), emit) if _addressable(array, index) else None


@intrinsic
def full(_: Any, like: Any, value: Any) -> Any:
    """`value` in every lane, at the precision of the array or vector `like`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _broadcast(context, builder, args[1], value, signature.return_type)

    return Vector(like.dtype)(like, value), emit


def _typed(build: Callable[..., Any], *operands: Any, scalar: bool = False) -> Any:
    """The signature and code of `build(builder, *vectors)`, if any operand is a vector."""
    vector = next((given for given in operands if isinstance(given, Vector)), None)
    if vector is None:
        return None

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pairs = zip(args, signature.args, strict=True)
        return build(builder, *(_broadcast(context, builder, *pair, vector) for pair in pairs))

    return (vector.dtype if scalar else vector)(*operands), emit


def _unary(build: Callable[..., Any]) -> Any:
    return intrinsic(lambda _, a: _typed(build, a))


def _binary(build: Callable[..., Any]) -> Any:
    return intrinsic(lambda _, a, b: _typed(build, a, b))


def _define(symbols: list[Any], build: Callable[..., Any]) -> None:
    operation = _binary(build)

    def apply(a: Any, b: Any) -> Any:
        return operation(a, b)

    def choose(a: Any, b: Any) -> Any:
        return apply if isinstance(a, Vector) or isinstance(b, Vector) else None

    for symbol in symbols:
        overload(symbol, jit_options={"forceinline": True})(choose)


_define([operator.add, operator.iadd], lambda ir_, a, b: ir_.fadd(a, b, flags=_FUSE))
_define([operator.sub, operator.isub], lambda ir_, a, b: ir_.fsub(a, b, flags=_FUSE))
_define([operator.mul, operator.imul], lambda ir_, a, b: ir_.fmul(a, b, flags=_FUSE))
_define([operator.truediv], lambda ir_, a, b: ir_.fdiv(a, b))


def _where_ge(builder: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">=", a, b), then, otherwise)


def _maximum(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


def fold(builder: Any, vector: Any, combine: Callable[..., Any], width: int = 1) -> Any:
    """Combine the lanes by repeated halving, until `width` are left."""
    while (half := vector.type.count // 2) >= width:
        picks = ir.VectorType(ir.IntType(32), half)
        low = builder.shuffle_vector(vector, vector, picks(list(range(half))))
        high = builder.shuffle_vector(vector, vector, picks(list(range(half, 2 * half))))
        vector = combine(builder, low, high)
    return vector


def _reduction(combine: Callable[..., Any]) -> Any:
    def build(builder: Any, vector: Any) -> Any:
        return builder.extract_element(fold(builder, vector, combine), ir.IntType(32)(0))

    return intrinsic(lambda _, a: _typed(build, a, scalar=True))


class _Format:
    """The IEEE layout of a vector's elements, and constants of that shape."""

    def __init__(self, vector: Any) -> None:
        self.single = isinstance(vector.type.element, ir.FloatType)
        self.width, self.mantissa, self.bias = (32, 23, 127) if self.single else (64, 52, 1023)
        self.floats = vector.type
        self.integers = ir.VectorType(ir.IntType(self.width), LANES)

    def real(self, value: float) -> Any:
        return self.floats([float(value)] * LANES)

    def integer(self, value: int) -> Any:
        return self.integers([value] * LANES)

    def fused(self, builder: Any, a: Any, b: Any, c: Any) -> Any:
        return builder.fadd(builder.fmul(a, b, flags=_FUSE), c, flags=_FUSE)

    def polynomial(self, builder: Any, x: Any, coefficients: list[float]) -> Any:
        result = self.real(coefficients[-1])
        for coefficient in reversed(coefficients[:-1]):
            result = self.fused(builder, result, x, self.real(coefficient))
        return result


def _sqrt(builder: Any, x: Any) -> Any:
    name = f"llvm.sqrt.v{LANES}f{_Format(x).width}"
    function = cgutils.get_or_insert_function(
        builder.module, ir.FunctionType(x.type, [x.type]), name
    )
    return builder.call(function, [x])


def _exp(builder: Any, x: Any) -> Any:
    """2ⁿ·exp(r) by Taylor's series in r. NaN and underflow give 0; x must not overflow."""
    f = _Format(x)
    # Adding 1.5·2^mantissa rounds to an integer, and leaves that integer in the low bits.
    rounder = f.real(1.5 * 2**f.mantissa)
    shifted = f.fused(builder, x, f.real(1 / math.log(2)), rounder)
    n = builder.fsub(shifted, rounder)
    r = x
    for part in (0.693359375, -2.1219444005469058e-4):  # log 2; n times the first is exact
        r = f.fused(builder, n, f.real(-part), r)
    series = f.polynomial(builder, r, [1 / math.factorial(k) for k in range(8 if f.single else 14)])
    exponent = builder.add(builder.bitcast(shifted, f.integers), f.integer(f.bias))
    power = builder.bitcast(builder.shl(exponent, f.integer(f.mantissa)), f.floats)
    smallest = f.real((2 - f.bias) * math.log(2))
    return _where_ge(builder, x, smallest, builder.fmul(series, power), f.real(0))


def _log(builder: Any, x: Any) -> Any:
    """n·log 2 + 2·atanh((m − 1)/(m + 1)) for x = 2ⁿ·m. Zero and subnormal numbers give −∞."""
    f = _Format(x)
    bits = builder.bitcast(x, f.integers)
    offset = builder.sub(bits, builder.bitcast(f.real(math.sqrt(0.5)), f.integers))
    n = builder.ashr(offset, f.integer(f.mantissa))
    m = builder.bitcast(builder.sub(bits, builder.shl(n, f.integer(f.mantissa))), f.floats)
    t = builder.fdiv(builder.fsub(m, f.real(1)), builder.fadd(m, f.real(1)))
    odd = [2 / (2 * k + 1) for k in range(5 if f.single else 11)]
    series = builder.fmul(t, f.polynomial(builder, builder.fmul(t, t), odd))
    result = f.fused(builder, builder.sitofp(n, f.floats), f.real(math.log(2)), series)
    return _where_ge(builder, x, f.real(2.0 ** (1 - f.bias)), result, f.real(-math.inf))


maximum = _binary(_maximum)
sqrt = _unary(_sqrt)
exp = _unary(_exp)
log = _unary(_log)
total = _reduction(ir.IRBuilder.fadd)
largest = _reduction(_maximum)
where_ge = intrinsic(lambda _, a, b, then, otherwise: _typed(_where_ge, a, b, then, otherwise))


@kernel
def bytes_to_cache_line(array: Any) -> Any:
    return (CACHE_LINE - np.intp(array.ctypes.data) % CACHE_LINE) % CACHE_LINE


@njit
def scratch(like: Any, shape: Any) -> Any:
    """Zeros that start on a cache line: a vector that straddles two costs two loads."""
    size = 1
    for length in shape:
        size *= length
    memory = np.zeros(size + CACHE_LINE, like.dtype)
    start = bytes_to_cache_line(memory) // memory.itemsize
    return memory[start : start + size].reshape(shape)


@inlined
def accumulate(array: Any, index: Any, value: Any) -> None:
    store(array, index, load(array, index) + value)
