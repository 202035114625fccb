"""Keeps all of a method's compilation out of its trials."""

from abc import abstractmethod
from typing import Any

from numba.core import event
from pytensor.link.c.basic import get_module_cache

from pplbench.worker import Data, Inference
from pplbench_pymc.backend import chosen_mode, compiling
from pplbench_pymc.points import Starts
from pplbench_pymc.program import build_model, rebind


class Compiled(Inference):
    model: Any
    data: Data
    starts: Starts

    @property
    def radius(self) -> float | None:
        """Of the jitter at the start. None is PyMC's own."""
        return None

    @abstractmethod
    def build(self) -> None:
        """Create every function that a trial calls, for `self.model`."""

    @abstractmethod
    def rehearse(self) -> None:
        """Call each of them on the model's present data, since Numba compiles on the first call."""

    def compile(self, data: Data) -> None:
        modules = _c_modules_compiled()
        with event.install_recorder("numba:compile") as numba, compiling(self.settings):
            self.model, self.data = build_model(self.program, data), data
            self.starts = Starts(self.program, self.model, data, self.radius)
            self.build()
            self.rehearse()
        in_jax = chosen_mode(self.settings) == "JAX"  # Its code is not kept.
        self.cached = _c_modules_compiled() == modules and not numba.buffer and not in_jax

    def bind(self, data: Data) -> None:
        if rebind(self.model, build_model(self.program, data)):
            self.data = data
            self.rehearse()
        else:
            self.compile(data)


def _c_modules_compiled() -> int:
    _, _, compiled = get_module_cache().stats
    return compiled
