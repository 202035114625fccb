"""What BlackJAX's samplers share: a whole trial is one compiled function."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from pplbench.worker import Target, Unavailable, Values
from pplbench_samplers.thinning import thinning_of

Step = Callable[[jax.Array, Any], tuple[Any, Values]]
"""From a key and a state: the next state, and statistics that add up over thinned transitions."""

_LEAST_TUNING = 20


class Tuned(NamedTuple):
    state: Any
    step: Step
    gradients: Any
    """All so far, the one at the starting point included."""


class Chain(ABC):
    def __init__(self, target: Target, *, num_warmup: int, num_draws: int, **settings: Any) -> None:
        thinning = thinning_of(settings)
        sizes = num_warmup * thinning, num_draws, thinning
        lowered = _run.lower(
            type(self).tune,
            sizes,
            tuple(settings.items()),
            target.jax_log_density,
            self.start(target),
            np.uint32(0),
        )
        self._run = lowered.compile()

    def sample(self, target: Target, seed: int) -> tuple[Any, Values]:
        return self._run(target.jax_log_density, self.start(target), np.uint32(seed))

    @staticmethod
    def start(target: Target) -> np.ndarray:
        return target.initial_point

    @staticmethod
    @abstractmethod
    def tune(log_density: Any, x: jax.Array, key: jax.Array, steps: int, args: Any) -> Tuned:
        """Warm-up of `steps` transitions. It is traced."""


# The density is an argument, so that other data of the same shapes need no new compilation.
@partial(jax.jit, static_argnums=(0, 1, 2))
def _run(tune: Any, sizes: Any, settings: Any, log_density: Any, x: jax.Array, seed: Any) -> Any:
    tuning_steps, num_draws, thinning = sizes
    tuning_key, key = jax.random.split(jax.random.key(seed))
    state, step, gradients = tune(log_density, x, tuning_key, tuning_steps, dict(settings))

    def iterate(state: Any, key: jax.Array) -> tuple[Any, Any]:
        keys = jax.random.split(key, thinning)
        state, stats = jax.lax.scan(lambda state, key: step(key, state), state, keys)
        return state, (state.position, jax.tree.map(partial(jnp.sum, axis=0), stats))

    path = jax.lax.scan(iterate, state, jax.random.split(key, num_draws))[1]
    points, stats = jax.tree.map(lambda kept: jnp.moveaxis(kept, 0, x.ndim - 1), path)
    return points, stats | {"warmup_gradients": gradients}


def hamiltonian(transition: Callable[..., tuple[Any, Any]], gradients_per_step: int = 1) -> Step:
    def step(key: jax.Array, state: Any) -> tuple[Any, Values]:
        state, info = transition(key, state)
        gradients = gradients_per_step * info.num_integration_steps
        return state, {"diverging": info.is_divergent, "gradients": gradients}

    return step


def integration_steps(state: Any, info: Any, adaptation: Any) -> Any:
    """All that is kept of a transition of BlackJAX's warm-up."""
    return jnp.sum(info.num_integration_steps)


def require_tuning(name: str, steps: int) -> None:
    if steps < _LEAST_TUNING:
        raise Unavailable(f"{name} needs {_LEAST_TUNING} or more steps to tune. Raise num_warmup.")
