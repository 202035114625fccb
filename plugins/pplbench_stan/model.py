"""A Stan program with its data, in a library that has the functions of `interface.cpp`."""

import ctypes
import math
import weakref
from ctypes import byref, c_bool, c_char_p, c_double, c_uint, c_void_p
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from pplbench.worker import BadProgram, CGradient, Values
from pplbench_stan.layout import Layout, variable_of
from pplbench_stan.source import Source

_REJECTED = -1
_ANY = c_void_p
_SIGNATURES: dict[str, tuple[Any, list[Any]]] = {
    "bs_model_construct": (c_void_p, [c_char_p, c_uint, _ANY]),
    "bs_model_destruct": (None, [_ANY]),
    "bs_free_error_msg": (None, [_ANY]),
    "bs_rng_construct": (c_void_p, [c_uint, _ANY]),
    "bs_rng_destruct": (None, [_ANY]),
    "bs_param_names": (c_char_p, [_ANY, c_bool, c_bool]),
    "bs_param_unc_names": (c_char_p, [_ANY]),
}


class Rejected(ValueError):
    """The program refuses a point, in Stan's words."""


class Model:
    def __init__(self, library: Path, data: str, source: Source) -> None:
        """`data` is JSON. Raises `BadProgram`."""
        self.source = source
        self._library = ctypes.CDLL(str(library))
        # The others take pointers and flags, and ctypes is quicker if it is told no types.
        for name, (result, arguments) in _SIGNATURES.items():
            function = getattr(self._library, name)
            function.restype, function.argtypes = result, arguments
        error = c_char_p()
        self._handle = c_void_p(self._library.bs_model_construct(data.encode(), 0, byref(error)))
        if not self._handle:
            raise BadProgram(self._message(error))
        weakref.finalize(self, self._library.bs_model_destruct, self._handle)
        free = _names(self._library.bs_param_unc_names(self._handle))
        self._owners = np.array([variable_of(name) for name in free])
        self.dim = len(free)
        self._vector: Any = c_double * self.dim

    @cached_property
    def parameters(self) -> Layout:
        return Layout(_names(self._library.bs_param_names(self._handle, False, False)))

    @cached_property
    def outputs(self) -> Layout:
        """The parameters, then the transformed parameters and the generated quantities."""
        return Layout(_names(self._library.bs_param_names(self._handle, True, True)))

    def log_density(self, x: np.ndarray, jacobian: bool = True) -> float:
        try:
            return self.log_density_or_raise(x, jacobian)
        except Rejected:
            return -math.inf

    def log_density_or_raise(self, x: np.ndarray, jacobian: bool = True) -> float:
        value = c_double()
        self._call("bs_log_density", True, jacobian, self._point(x), byref(value))
        return value.value

    def log_density_and_gradient(self, x: np.ndarray) -> tuple[float, np.ndarray]:
        # Fresh buffers, since ctypes lets other threads run during the call.
        value, gradient = c_double(), self._vector()
        if self._library.bs_log_density_gradient(
            self._handle, True, True, self._point(x), byref(value), gradient, None
        ):
            self.log_density(x)  # Raises, if this was more than a rejection.
            return -math.inf, np.zeros(self.dim)
        return value.value, np.frombuffer(gradient)

    def c_gradient(self) -> CGradient:
        function = ctypes.cast(self._library.pplbench_gradient, c_void_p)
        return CGradient(function.value or 0, self._handle.value or 0)

    def failing_statement(self, x: np.ndarray) -> str:
        """Where the density stops being finite, if Stan's own message does not say."""
        return ""

    def constrain(self, points: np.ndarray, seed: int) -> dict[str, np.ndarray]:
        """All outputs at each point. Those of a block that rejects it are NaN."""
        rows = np.full((len(points), self.outputs.size), np.nan)
        rng = c_void_p(self._library.bs_rng_construct(seed % 2**32, None))
        try:
            for x, row in zip(points, rows, strict=True):
                for blocks in (3, 2, 1):
                    if self._write(x, row, blocks, rng):
                        break
        finally:
            self._library.bs_rng_destruct(rng)
        return self.outputs.split(rows)

    def unconstrain(self, parameters: Values, point: np.ndarray) -> np.ndarray:
        """Raises `Rejected` if any parameter, given or not, is then out of its bounds."""
        row = np.full(self.parameters.size, np.nan)
        if not self.parameters.columns.keys() <= parameters.keys():
            self._write(point, row, 1, self._idle_rng)
        self.parameters.fill(row, parameters)
        free = self._vector()
        self._call("bs_param_unconstrain", row.tobytes(), free)
        return np.where(np.isin(self._owners, list(parameters)), np.frombuffer(free), point)

    @cached_property
    def _idle_rng(self) -> c_void_p:
        rng = c_void_p(self._library.bs_rng_construct(0, None))
        weakref.finalize(self, self._library.bs_rng_destruct, rng)
        return rng

    def _write(self, x: np.ndarray, row: np.ndarray, blocks: int, rng: c_void_p) -> bool:
        """Start `row` with the first `blocks` of the three kinds of output, unless it rejects."""
        into = c_void_p(row.ctypes.data)
        try:
            self._call("bs_param_constrain", blocks > 1, blocks > 2, self._point(x), into, rng)
        except Rejected:
            return False
        return True

    def _point(self, x: np.ndarray) -> bytes:
        point = np.asarray(x, np.float64)
        if point.shape != (self.dim,):
            raise TypeError(f"The point has shape {point.shape}, not {(self.dim,)}.")
        return point.tobytes()

    def _call(self, function: str, *arguments: Any) -> None:
        error = c_char_p()
        if status := getattr(self._library, function)(self._handle, *arguments, byref(error)):
            raise (Rejected if status == _REJECTED else BadProgram)(self._message(error))

    def _message(self, error: c_char_p) -> str:
        message = (error.value or b"").decode(errors="replace")
        self._library.bs_free_error_msg(error)
        return self.source.relocate(message)


def _names(joined: bytes) -> list[str]:
    return joined.decode().split(",") if joined else []
