"""The two functions that XLA calls from compiled code, through its foreign function interface.

Both take points, and a ticket that names a counter and the place to count in. They read the
structures of `xla/ffi/api/c_api.h` as 64-bit words.
"""

from collections.abc import Callable
from functools import cache

import jax
import numba
import numpy as np

from pplbench.worker.c_calls import Counter, count, evaluate, pointer, words

_EXTENSION, _ARGUMENTS, _RESULTS = 1, 9, 14  # In XLA_FFI_CallFrame
_DATA, _RANK, _DIMS = 3, 4, 5  # In XLA_FFI_Buffer
_METADATA = 3  # In XLA_FFI_Metadata_Extension
_MAJOR, _MINOR, _TRAITS = 6, 7, 8  # In XLA_FFI_Metadata, as 32-bit words
_DOUBLE = 8


def ticket(counter: Counter, place: int) -> np.ndarray:
    """In 32-bit halves, which JAX keeps whatever its precision."""
    return np.array([counter.c_gradient.context, place], np.int64).view(np.uint32)


@cache
def registered(handler: Callable[[int], int]) -> str:
    """Compiles a handler, and returns the name by which `jax.ffi.ffi_call` finds it."""
    compiled = numba.cfunc(numba.int64(numba.int64))(handler)
    handler.compiled = compiled  # type: ignore[attr-defined]  # XLA holds only its address.
    name = f"pplbench_{handler.__name__}"
    jax.ffi.register_ffi_target(name, jax.ffi.pycapsule(compiled.ctypes), platform="cpu")
    return name


def evaluate_points(frame: int) -> int:
    """Its results are the values and the gradients."""
    if not _introduced(frame):
        address, place, x, rows, dim = _arguments(frame)
        values, gradients = _buffer(frame, _RESULTS, 0)[_DATA], _buffer(frame, _RESULTS, 1)[_DATA]
        for row in range(rows):
            offset = row * dim * _DOUBLE
            evaluate(address, place, dim, x + offset, gradients + offset, values + row * _DOUBLE)
    return 0


def count_points(frame: int) -> int:
    """Its result shares the points' memory, so nothing is left to write."""
    if not _introduced(frame):
        address, place, _, rows, _ = _arguments(frame)
        count(address, place, rows)
    return 0


@numba.njit(inline="always")
def _introduced(frame: int) -> bool:
    """Whether XLA only asked which version of its interface the handler was written for."""
    extension = words(frame, _EXTENSION + 1)[_EXTENSION]
    if extension:
        address = words(extension, _METADATA + 1)[_METADATA]
        metadata = numba.carray(pointer(address), _TRAITS + 1, np.int32)
        metadata[_MAJOR], metadata[_MINOR], metadata[_TRAITS] = 0, 1, 0
    return extension != 0


@numba.njit(inline="always")
def _arguments(frame: int) -> tuple[int, int, int, int, int]:
    points, stub = _buffer(frame, _ARGUMENTS, 0), words(_buffer(frame, _ARGUMENTS, 1)[_DATA], 2)
    rank = points[_RANK]
    dims, rows = words(points[_DIMS], rank), 1
    for axis in range(rank - 1):  # `vmap` adds these.
        rows *= dims[axis]
    return stub[0], stub[1], points[_DATA], rows, dims[rank - 1]


@numba.njit(inline="always")
def _buffer(frame: int, side: int, index: int) -> np.ndarray:
    return words(words(words(frame, side + 1)[side], index + 1)[index], _DIMS + 1)
