"""A NumPyro program's posterior, for users' own samplers."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.flatten_util import ravel_pytree
from numpyro.infer.util import unconstrain_fn

from pplbench.worker import Data, Settings, Unconstrained, Values
from pplbench_numpyro.compiled import Bound
from pplbench_numpyro.program import flatten, initial_values


class Target(Unconstrained):
    _bound: Bound
    _value: Any

    def __init__(self, program: Any, data: Data, settings: Settings) -> None:
        self._program = program
        self._settings = settings
        self._build(Bound(self._program, data))

    def bind(self, data: Data) -> None:
        bound = Bound(self._program, data)
        if bound.fits(self._bound):
            self._bound = bound
        else:
            self._build(bound)

    def log_density(self, x: np.ndarray) -> float:
        return float(np.asarray(self._value(self._checked(x), self._bound.arrays)))

    def log_density_and_gradient(self, x: np.ndarray) -> tuple[float, np.ndarray]:
        both = np.array(self._both(self._checked(x), self._bound.arrays), float)
        return float(both[0]), both[1:]

    def constrain(self, points: np.ndarray) -> Values:
        return jax.device_get(self._constrain(np.asarray(points, float), self._bound.arrays))

    def unconstrain(self, parameters: Values, point: np.ndarray) -> np.ndarray:
        given = {name: np.asarray(value, float) for name, value in parameters.items()}
        return np.array(self._replace(given, np.asarray(point, float), self._bound.arrays), float)

    def jax_log_density(self) -> Any:
        return jax.tree_util.Partial(self._given_arrays, self._bound.arrays)

    def _checked(self, x: np.ndarray) -> np.ndarray:
        x = np.asarray(x, float)
        if x.shape != (self.dim,):
            raise ValueError(f"The point has shape {x.shape}, not {(self.dim,)}. Pass one vector.")
        return x

    def _build(self, bound: Bound) -> None:
        program = self._program

        def both(x: jax.Array, arrays: Any) -> jax.Array:
            # One array, because each result that leaves JAX costs microseconds.
            value, gradient = jax.value_and_grad(self._value)(x, arrays)
            return jnp.concatenate([value[None], gradient])

        def replace(given: Values, x: jax.Array, data: Data) -> jax.Array:
            flat = flatten(program, data, initial=given)
            values = {**flat.constrain(x), **given}
            point = flat.unravel(x)
            moved = unconstrain_fn(program.model, (data,), {}, {k: values[k] for k in point})
            return ravel_pytree(point | {name: moved[name] for name in given})[0]

        self._bound = bound
        self._value = bound.jit(lambda x, data: flatten(program, data).log_density(x))
        self._both = jax.jit(both)
        self._constrain = bound.jit(lambda xs, data: jax.vmap(flatten(program, data).constrain)(xs))
        self._replace = bound.jit(replace)
        self._given_arrays = lambda arrays, x, value=self._value: value(x, arrays)
        self.native = lambda x: self._value(x, self._bound.arrays)
        start = bound.jit(lambda data: flatten(program, data).start)
        self.dim = jax.eval_shape(start, bound.arrays).size

        origin = np.zeros(self.dim)  # One call of each compiles it.
        self.log_density(origin)
        self.log_density_and_gradient(origin)
        self.constrain(np.zeros((self._settings.num_draws, self.dim)))
        if initial := initial_values(program, bound.data, 0):
            self.unconstrain(initial, origin)
