"""A `Model` on stanli, which interprets Stan and so needs no compiler."""

import ctypes
import math
import re
import warnings
from collections.abc import Mapping
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np
import stanli

from pplbench.worker import BadProgram, CGradient, Unavailable
from pplbench_stan.data_check import checked
from pplbench_stan.model import Model
from pplbench_stan.outline import Outline
from pplbench_stan.program import as_json, named_in
from pplbench_stan.source import Source

_UP_TO_PARAMETERS = ("functions", "data", "transformed data", "parameters")
_BROKEN_BOUND = re.compile(r"stanli MIR check: (.*)", re.DOTALL)
_NO_OUTPUTS = re.compile(r"failed at every probe point \((.*)\), so transformed", re.DOTALL)


def interpreted(source: Source, data: Mapping[str, Any]) -> "Interpreted":
    """Raises `BadProgram` for bad input, and `Unavailable` for what only a compiled Stan can do."""
    mir = _parse(source)
    data = checked(Outline(source.code), data, lambda code: _generated(code, data)["sizes__of"])
    return Interpreted(source, data, mir)


class Interpreted(Model):
    """stanli always adds the Jacobian and runs every block, so shorter programs give the rest."""

    def __init__(self, source: Source, data: Mapping[str, Any], mir: str | None = None) -> None:
        self.data, self.mir = named_in(source.code, data), mir or _parse(source)
        self.outline = Outline(source.code)
        manifest = {"build_id": stanli.build_id(), "mir": self.mir}
        try:
            super().__init__(_library(), as_json({**self.data, "__stanli": manifest}), source)
        except BadProgram as error:
            if broken := _BROKEN_BOUND.match(str(error)):
                cause = broken[1].rstrip(".")
                raise BadProgram(f"{cause}. Correct the data or the declaration.") from None
            raise _cannot_run(str(error)) from None
        self._require_outputs()

    def log_density_or_raise(self, x: np.ndarray, jacobian: bool = True) -> float:
        value = super().log_density_or_raise(x)
        return value if jacobian else value - self._parameters_alone.log_density_or_raise(x)

    def c_gradient(self) -> CGradient:
        return CGradient(_adapter(self._library._name).address, self._handle.value or 0)

    def failing_statement(self, x: np.ndarray) -> str:
        """The first statement of the model block after which the density is not finite."""
        start = self.outline.blocks(*_UP_TO_PARAMETERS, "transformed parameters")
        if not math.isfinite(self._of(start).log_density(x)):
            return ""
        code, statements = self.source.code, list(self.outline.statements("model"))
        for begin, end in statements:
            shorter = self._of(f"{start} model {{ {code[statements[0][0] : end]} }}")
            if not math.isfinite(shorter.log_density(x)):
                return f"{self.source.place(begin)}: {' '.join(code[begin:end].split())[:200]}"
        return ""

    def _require_outputs(self) -> None:
        """stanli drops all derived variables if one always fails, and says so only in a warning."""
        derived = any(self.outline.declarations("transformed parameters", "generated quantities"))
        if derived and self.outputs.size == self.parameters.size:  # Or else they are all empty.
            with warnings.catch_warnings(record=True) as notes:
                warnings.simplefilter("always")
                stanli.Model(mir=self.mir, data=as_json(self.data))
            for note in notes:
                if failure := _NO_OUTPUTS.search(str(note.message)):
                    raise _cannot_run(failure[1])

    def _write(self, x: np.ndarray, row: np.ndarray, blocks: int, rng: ctypes.c_void_p) -> bool:
        model = (
            self if blocks == 3 else self._ungenerated if blocks == 2 else self._parameters_alone
        )
        return Model._write(model, x, row, blocks, rng)

    @cached_property
    def _parameters_alone(self) -> "Interpreted":
        """Its density is the Jacobian."""
        return self._of(self.outline.blocks(*_UP_TO_PARAMETERS))

    @cached_property
    def _ungenerated(self) -> "Interpreted":
        return self._of(self.outline.blocks(*_UP_TO_PARAMETERS, "transformed parameters"))

    def _of(self, code: str) -> "Interpreted":
        return Interpreted(Source.of(code), self.data)


def _cannot_run(reason: str) -> Unavailable:
    return Unavailable(
        f"stanli cannot run this program ({reason.partition(' | ')[0]}). Set inference.backend to "
        '"pystan" or "cmdstan".'
    )


def _parse(source: Source) -> str:
    try:
        return stanli.stan_to_mir(source.code)
    except RuntimeError as error:
        raise BadProgram(source.relocate(str(error))) from None


def _generated(code: str, data: Mapping[str, Any]) -> dict[str, np.ndarray]:
    draws = Interpreted(Source.of(code), data).constrain(np.empty((1, 0)), 0)
    return {name: values[0] for name, values in draws.items()}


def _library() -> Path:
    return next(Path(stanli.__file__).with_name("_bin").glob("libstanli.*"))


@cache
def _adapter(library: str) -> Any:
    """stanli's gradient with the arguments of a `CGradient`, which takes a little machine code."""
    from numba import cfunc, types

    flag, pointer, null = ctypes.c_bool, ctypes.POINTER(ctypes.c_double), ctypes.c_ssize_t
    signature = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, flag, flag, *[pointer] * 3, null)
    inner = signature(("bs_log_density_gradient", ctypes.CDLL(library)))
    doubles = types.CPointer(types.float64)

    @cfunc(types.intc(types.uintp, doubles, doubles, doubles, types.voidptr))
    def adapter(dim: int, x: Any, gradient: Any, value: Any, model: Any) -> int:
        if inner(model, True, True, x, value, gradient, 0):
            value[0] = -math.inf
            for i in range(dim):
                gradient[i] = 0.0
        return 0

    return adapter
