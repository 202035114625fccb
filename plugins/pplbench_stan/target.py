"""A Stan program as a target, for samplers that need only a density and its gradient."""

from typing import Any

import numpy as np

from pplbench.worker import CGradient, Data, Settings, Unconstrained, Values
from pplbench_stan.cache import compile_flags
from pplbench_stan.layout import with_empty
from pplbench_stan.library import library
from pplbench_stan.model import Model
from pplbench_stan.program import as_json, stan_data, stan_source


class Target(Unconstrained):
    def __init__(self, program: Any, data: Data, settings: Settings) -> None:
        self._program, self._settings, self._seed = program, settings, 0
        self.bind(data)

    def bind(self, data: Data) -> None:
        self._model, self.cached = load(self._program, data, self._settings)
        self.dim = self._model.dim
        self.native = self._model.log_density_and_gradient
        # Whatever is built on first use is built now, or a trial would be timed for it.
        self.constrain(np.empty((0, self.dim)))
        if hasattr(self._program, "initial"):
            self.unconstrain({}, np.ones(self.dim))

    def log_density(self, x: np.ndarray) -> float:
        return self._model.log_density(x)

    def log_density_and_gradient(self, x: np.ndarray) -> tuple[float, np.ndarray]:
        return self._model.log_density_and_gradient(x)

    def constrain(self, points: np.ndarray) -> Values:
        draws = self._model.constrain(points, self._seed)
        return with_empty(draws, self._settings.shapes, len(points))

    def unconstrain(self, parameters: Values, point: np.ndarray) -> np.ndarray:
        return self._model.unconstrain(parameters, point)

    def reseed(self, seed: int) -> None:
        self._seed = seed

    def c_gradient(self) -> CGradient:
        return self._model.c_gradient()


def load(program: Any, data: Data, settings: Settings) -> tuple[Model, bool]:
    """The program on the backend of `settings`, and whether a cache served it."""
    source, inputs = stan_source(program, data), stan_data(program, data)
    if settings.backend == "stanli":
        from pplbench_stan.interpreter import interpreted  # Only this backend needs stanli.

        compile_flags(settings, [])
        return interpreted(source, inputs), False
    file, cached = library(source, settings)
    return Model(file, as_json(inputs), source), cached
