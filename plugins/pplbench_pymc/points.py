"""Where trials start, and how PyMC's points become the program's variables.

A *point* holds an array for each of the model's value variables, in unconstrained space.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pymc as pm
import pytensor
from pymc.initial_point import make_initial_point_fn
from pymc.pytensorf import find_rng_nodes, reseed_rngs

from pplbench.worker import Data, Values
from pplbench_pymc.authored import Authored
from pplbench_pymc.program import derived

Point = dict[str, np.ndarray]

_START_TRIES = 11  # As in `pm.sample`
_WIDE_START_TRIES = 100  # As in Stan, since far points fail more often.


class Starts:
    """PyMC's default, a jittered support point, wherever the program's `initial` is silent.

    A `radius` replaces PyMC's jitter, which is fixed at 1.
    """

    def __init__(
        self, program: Any, model: pm.Model, data: Data, radius: float | None = None
    ) -> None:
        # A user's model holds its own starting values, and PyMC applies them.
        has_initial = hasattr(program, "initial") and not isinstance(program, Authored)
        self._initial: Any = program.initial if has_initial else lambda data, rng: {}
        given: Values = self._initial(data, np.random.default_rng(0))
        parameters = {rv.name: rv for rv in model.free_RVs}
        if unknown := sorted(set(given) - set(parameters)):
            raise ValueError(
                f"The program's `initial` gives {unknown}, but its parameters are "
                f"{sorted(parameters)}."
            )
        # Shared, so that one function serves every trial.
        self.overrides = {
            parameters[name]: pytensor.shared(
                np.asarray(value, parameters[name].dtype), shape=np.shape(value)
            )
            for name, value in given.items()
        }
        continuous = {model.values_to_rvs[value] for value in model.continuous_value_vars}
        self.jittered = continuous - set(self.overrides)
        self._radius = radius
        self._moved = [model.rvs_to_values[rv].name for rv in model.free_RVs if rv in self.jittered]
        self._point = make_initial_point_fn(
            model=model,
            overrides=self.overrides,
            jitter_rvs=self.jittered if radius is None else set(),
        )
        self.example: Point = self._point(0)

    def set_overrides(self, data: Data, rng: np.random.Generator) -> None:
        given = self._initial(data, rng)
        for rv, container in self.overrides.items():
            container.set_value(np.asarray(given[rv.name], rv.dtype))

    def find(self, data: Data, seed: int, logp: Callable[[Point], Any]) -> Point:
        rng = np.random.default_rng(seed)
        for _ in range(_START_TRIES if self._radius is None else _WIDE_START_TRIES):
            self.set_overrides(data, rng)
            point = self._point(seed)
            if self._radius is not None:
                for name in self._moved:
                    jitter = rng.uniform(-self._radius, self._radius, point[name].shape)
                    point[name] = np.asarray(point[name] + jitter, point[name].dtype)
            if np.isfinite(logp(point)):
                return point
            seed = int(rng.integers(2**30))
        raise ValueError(
            "PyMC found no starting point with a finite log density. Check the program and the "
            "data, or give the program an `initial` function."
        )


class Layout:
    """Converts between points and flat vectors."""

    def __init__(self, model: pm.Model, example: Point) -> None:
        self._inputs = model.value_vars
        self._shapes = [example[value.name].shape for value in self._inputs]
        self._ends = np.cumsum([example[value.name].size for value in self._inputs])
        self.dim = int(self._ends[-1])

    def flatten(self, point: Point) -> np.ndarray:
        return np.concatenate([point[value.name].ravel() for value in self._inputs])

    def unflatten(self, vectors: np.ndarray) -> list[Point]:
        """The points in the rows of `vectors`."""
        parts = np.split(vectors, self._ends[:-1], axis=1)
        arrays = {
            value.name: np.array(part, value.dtype, order="C").reshape(len(part), *shape)
            for value, shape, part in zip(self._inputs, self._shapes, parts, strict=True)
        }
        return [{name: a[row, ...] for name, a in arrays.items()} for row in range(len(vectors))]


class Space(Layout):
    """Also gives the program's variables."""

    def __init__(self, model: pm.Model, example: Point) -> None:
        super().__init__(model, example)
        outputs = derived(model)
        self._names = [output.name for output in outputs]
        self._rngs = find_rng_nodes(outputs)
        if outputs:
            # JAX would draw from copies of the generators, which `reseed` cannot reach.
            mode = "NUMBA" if self._rngs and pytensor.config.mode == "JAX" else None
            self._derive = model.compile_fn(
                outputs, inputs=self._inputs, mode=mode, point_fn=False, on_unused_input="ignore"
            )
            self._derive.trust_input = True

    def reseed(self, seed: int) -> None:
        """For deterministics that draw at random."""
        if self._rngs:
            reseed_rngs(self._rngs, [seed, 3])

    def constrain(self, points: Sequence[Point]) -> Values:
        """The program's variables, with the draw axis first."""
        values = {v.name: np.array([point[v.name] for point in points]) for v in self._inputs}
        if self._names:
            rows = [self._derive(*(point[v.name] for v in self._inputs)) for point in points]
            values.update(zip(self._names, map(np.array, zip(*rows, strict=True)), strict=True))
        return values
