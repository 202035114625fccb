"""Counts calls of a `CGradient` in machine code. Numba writes it, so no compiler is needed.

Every pointer here is a plain integer address.
"""

import ctypes
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.extending import intrinsic

from pplbench.worker.api import CGradient

FUNCTION, CONTEXT, LOCK, DENSITIES, GRADIENTS, FAILURES = range(6)
"""The places in a `Counter`'s table."""

_WORD = ctypes.c_ssize_t
_DOUBLES = ctypes.POINTER(ctypes.c_double)
_GRADIENT = ctypes.CFUNCTYPE(ctypes.c_int, _WORD, _DOUBLES, _DOUBLES, _DOUBLES, ctypes.c_void_p)
# Python's portable lock, which works without the interpreter.
_new_lock = ctypes.CFUNCTYPE(_WORD)(("PyThread_allocate_lock", ctypes.pythonapi))
_acquire = ctypes.CFUNCTYPE(ctypes.c_int, _WORD, ctypes.c_int)(
    ("PyThread_acquire_lock", ctypes.pythonapi)
)
_release = ctypes.CFUNCTYPE(None, _WORD)(("PyThread_release_lock", ctypes.pythonapi))


class Counter:
    """Stands between native samplers and the posterior."""

    def __init__(self) -> None:
        self._table = np.zeros(FAILURES + 1, np.int64)
        self._table[LOCK] = _new_lock()
        self._errors: list[Exception] = []
        self.c_gradient = CGradient(_counted_gradient.address, self._table.ctypes.data)

    def connect(self, gradient: CGradient) -> None:
        self._table[[FUNCTION, CONTEXT]] = gradient.function, gradient.context

    def from_python(self, both: Callable[[np.ndarray], tuple[float, np.ndarray]]) -> CGradient:
        """A C function that calls `both`, for a PPL whose gradient only Python can reach."""
        errors = self._errors

        def callback(dim: int, x: Any, gradient: Any, value: Any, context: int) -> int:
            try:
                value[0], _vector(gradient, dim)[:] = both(_vector(x, dim).copy())
            except Exception as error:  # It cannot pass through native code.
                errors.append(error)
                return 1
            return 0

        self._callback = _GRADIENT(callback)
        return CGradient(ctypes.cast(self._callback, ctypes.c_void_p).value or 0, 0)

    def take(self) -> tuple[int, int]:
        """Densities and gradients since the last time. Raises what went wrong in any of them."""
        densities, gradients, failures = self._table[DENSITIES:].tolist()
        self._table[DENSITIES:] = 0
        if self._errors:
            raise self._errors.pop()
        if failures:
            raise RuntimeError(
                "The program's compiled gradient raised an error at a point that the sampler "
                "tried. Run the program with its PPL's own nuts to see the cause."
            )
        return densities, gradients


def _vector(pointer: Any, size: int) -> np.ndarray:
    doubles: Any = (ctypes.c_double * size).from_address(ctypes.addressof(pointer.contents))
    return np.frombuffer(doubles)


@intrinsic
def pointer(typing: Any, address: Any) -> Any:
    def write(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.inttoptr(args[0], context.get_value_type(numba.types.voidptr))

    return numba.types.voidptr(numba.int64), write


@intrinsic
def _call(typing: Any, function: Any, dim: Any, x: Any, gradient: Any, value: Any, own: Any) -> Any:
    def write(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind = ir.FunctionType(ir.IntType(32), [arg.type for arg in args[1:]])
        return builder.call(builder.inttoptr(args[0], kind.as_pointer()), args[1:])

    return numba.int32(*[numba.int64] * 6), write


@numba.njit(inline="always")
def words(address: int, count: int) -> np.ndarray:
    return numba.carray(pointer(address), count, np.int64)


@numba.njit(inline="always")
def count(address: int, place: int, calls: int) -> None:
    table = words(address, FAILURES + 1)
    _acquire(table[LOCK], 1)
    table[place] += calls
    _release(table[LOCK])


@numba.njit(inline="always")
def evaluate(address: int, place: int, dim: int, x: int, gradient: int, value: int) -> int:
    """One counted call. After a failure all fail at once, so that the sampler soon ends."""
    table = words(address, FAILURES + 1)
    _acquire(table[LOCK], 1)  # XLA may run independent calls on several threads.
    table[place] += 1
    if table[FAILURES] or _call(table[FUNCTION], dim, x, gradient, value, table[CONTEXT]):
        table[FAILURES] += 1
        numba.carray(pointer(value), 1, np.float64)[0] = -np.inf
    status = -1 if table[FAILURES] else 0
    _release(table[LOCK])
    return status


@numba.cfunc(numba.int32(*[numba.int64] * 5))
def _counted_gradient(dim: int, x: int, gradient: int, value: int, address: int) -> int:
    return evaluate(address, GRADIENTS, dim, x, gradient, value)
