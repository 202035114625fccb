"""A PyTensor log density and its gradient as a C function, by way of Numba."""

import warnings
from typing import Any

import numba
import numpy as np

from pplbench.worker import CGradient

_SIGNATURE = "int32(intp, CPointer(float64), CPointer(float64), CPointer(float64), voidptr)"
_ALIGNMENT = 64


class Native:
    """The C function's context holds the model's data, so new data need no compilation."""

    def __init__(self, model: Any, flat: Any, both: list[Any]) -> None:
        function = model.compile_fn(both, inputs=[flat], point_fn=False, mode="NUMBA")
        self._containers = function.get_shared()
        self._parts: list[Any] = []
        size = 0
        inner = _given_context(function.vm.jit_fn)
        for container in reversed(self._containers):
            array = np.asarray(container.get_value(borrow=True))
            self._parts.insert(0, slice(size, size + array.nbytes))
            inner = _given_array(inner, size, array)
            size += array.nbytes + -array.nbytes % _ALIGNMENT
        self._context = np.zeros(size, np.uint8)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Cannot cache compiled function")
            self._function = _c_function(inner, np.dtype(flat.dtype).type, size)

    def with_present_data(self) -> CGradient:
        for container, part in zip(self._containers, self._parts, strict=True):
            self._context[part] = np.ravel(container.get_value(borrow=True)).view(np.uint8)
        return CGradient(self._function.address, self._context.ctypes.data)


def _given_context(compiled: Any) -> Any:
    return numba.njit(lambda context, x, arrays: compiled(x, *arrays))


def _given_array(inner: Any, start: int, example: np.ndarray) -> Any:
    """Numba cannot loop over arrays of several types, so each has a function that appends it."""
    stop, dtype, shape = start + example.nbytes, example.dtype.type, example.shape

    @numba.njit
    def outer(context: np.ndarray, x: np.ndarray, arrays: tuple[Any, ...]) -> Any:
        return inner(context, x, arrays + (context[start:stop].view(dtype).reshape(shape),))  # noqa: RUF005

    return outer


def _c_function(inner: Any, dtype: type, size: int) -> Any:
    @numba.cfunc(_SIGNATURE)
    def function(dim: int, x: Any, gradient: Any, value: Any, context: Any) -> int:
        try:
            point = numba.carray(x, dim).astype(dtype)
            density, slope = inner(numba.carray(context, size, np.uint8), point, ())
            numba.carray(value, ())[()] = density
            numba.carray(gradient, dim)[:] = slope
        except Exception:
            return 1
        return 0

    return function
