"""BlackJAX's samplers. A whole trial is one compiled function."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial
from typing import Any

import blackjax
import jax
import jax.numpy as jnp
import numpy as np
from blackjax.mcmc import adjusted_mclmc_dynamic, mclmc

from pplbench.worker import Target, Unavailable, Values

Step = Callable[[jax.Array, Any], tuple[Any, Any]]
"""From a key and a state: the next state, and whether it diverged, or None if it cannot."""

_LEAST_TUNING = 20
# The tuner first holds a proposal's distance fixed. Where shorter steps are accepted no more often,
# as beside a rejected region, it would take 100,000 of them. This multiple of the mean bounds that.
_LONGEST_IN_TUNING = 32


class _Chain(ABC):
    def __init__(
        self, target: Target, *, num_warmup: int, num_draws: int, thinning: int, **settings: Any
    ) -> None:
        sizes = num_warmup * int(thinning), num_draws, int(thinning)
        lowered = _run.lower(
            type(self).tune,
            sizes,
            tuple(settings.items()),
            target.jax_log_density,
            target.initial_point,
            np.uint32(0),
        )
        self._run = lowered.compile()

    def sample(self, target: Target, seed: int) -> tuple[Any, Values]:
        points, diverging = self._run(target.jax_log_density, target.initial_point, np.uint32(seed))
        return points, {} if diverging is None else {"diverging": diverging}

    @staticmethod
    @abstractmethod
    def tune(log_density: Any, x: jax.Array, key: jax.Array, steps: int, args: Any) -> Any:
        """The state after `steps` transitions of warm-up, and the tuned `Step`. It is traced."""


# The density is an argument, so that other data of the same shapes need no new compilation.
@partial(jax.jit, static_argnums=(0, 1, 2))
def _run(tune: Any, sizes: Any, settings: Any, log_density: Any, x: jax.Array, seed: Any) -> Any:
    tuning_steps, num_draws, thinning = sizes
    tuning_key, key = jax.random.split(jax.random.key(seed))
    state, step = tune(log_density, x, tuning_key, tuning_steps, dict(settings))

    def iterate(state: Any, key: jax.Array) -> tuple[Any, Any]:
        keys = jax.random.split(key, thinning)
        state, diverging = jax.lax.scan(lambda state, key: step(key, state), state, keys)
        return state, (state.position, jax.tree.map(jnp.sum, diverging))

    return jax.lax.scan(iterate, state, jax.random.split(key, num_draws))[1]


class Nuts(_Chain):
    """With Stan's window adaptation."""

    @staticmethod
    def tune(log_density: Any, x: jax.Array, key: jax.Array, steps: int, args: Any) -> Any:
        depth, step_size = int(args["max_tree_depth"]), float(args["step_size"])
        if steps:
            adaptation = blackjax.window_adaptation(
                blackjax.nuts,
                log_density,
                is_mass_matrix_diagonal=not args["dense_mass"],
                initial_step_size=step_size,
                target_acceptance_rate=args["target_accept_prob"],
                adaptation_info_fn=lambda *_: None,
                max_num_doublings=depth,
            )
            (state, tuned), _ = adaptation.run(key, x, steps)
            step_size, inverse_mass = tuned["step_size"], tuned["inverse_mass_matrix"]
        else:
            state, inverse_mass = blackjax.nuts.init(x, log_density), jnp.ones_like(x)
        nuts = blackjax.nuts(log_density, step_size, inverse_mass, max_num_doublings=depth)
        return state, _with_divergences(nuts.step)


class Mclmc(_Chain):
    """Microcanonical Langevin Monte Carlo, without a Metropolis correction."""

    @staticmethod
    def tune(log_density: Any, x: jax.Array, key: jax.Array, steps: int, args: Any) -> Any:
        _require_room("mclmc", x, steps)
        momentum_key, key = jax.random.split(key)
        # BlackJAX tunes in three equal stages, and a third of one more after preconditioning.
        share = 0.3 if args["diagonal_preconditioning"] else 1 / 3
        state, tuned, _ = blackjax.mclmc_find_L_and_step_size(
            mclmc_kernel=mclmc.build_kernel(),
            num_steps=steps,
            state=mclmc.init(x, log_density, momentum_key),
            rng_key=key,
            logdensity_fn=log_density,
            frac_tune1=share,
            frac_tune2=share,
            frac_tune3=share,
            desired_energy_var=args["desired_energy_var"],
            diagonal_preconditioning=args["diagonal_preconditioning"],
        )
        step = blackjax.mclmc(log_density, **tuned._asdict()).step
        return state, lambda key, state: (step(key, state)[0], None)


class AdjustedMclmc(_Chain):
    """Microcanonical proposals of random length, with a Metropolis correction."""

    @staticmethod
    def tune(log_density: Any, x: jax.Array, key: jax.Array, steps: int, args: Any) -> Any:
        _require_room("adjusted_mclmc", x, steps)
        length_key, key = jax.random.split(key)
        length = adjusted_mclmc_dynamic.make_random_trajectory_length_fn(True)
        longest = _LONGEST_IN_TUNING * args["integration_steps"]
        kernel = adjusted_mclmc_dynamic.build_kernel(
            integration_steps_fn=lambda key, mean: length(key, jnp.fmin(mean, longest))
        )
        state, tuned, _ = blackjax.adjusted_mclmc_find_L_and_step_size(
            mclmc_kernel=kernel,
            logdensity_fn=log_density,
            num_steps=steps,
            state=adjusted_mclmc_dynamic.init(x, log_density, length_key),
            rng_key=key,
            target=args["target_accept_prob"],
            frac_tune1=1 / 3,  # The first stage is run again after the second.
            frac_tune2=1 / 3,
            diagonal_preconditioning=args["diagonal_preconditioning"],
            target_num_integration_steps=float(args["integration_steps"]),
        )
        step = partial(
            kernel,
            logdensity_fn=log_density,
            step_size=tuned.step_size,
            inverse_mass_matrix=tuned.inverse_mass_matrix,
            integration_steps_params=(float(args["integration_steps"]),),
        )
        return state, _with_divergences(step)


def _with_divergences(transition: Callable[[jax.Array, Any], tuple[Any, Any]]) -> Step:
    def step(key: jax.Array, state: Any) -> tuple[Any, Any]:
        state, info = transition(key, state)
        return state, info.is_divergent

    return step


def _require_room(name: str, x: jax.Array, steps: int) -> None:
    if x.size < 2:
        raise Unavailable(f"{name} needs two or more parameters. Use nuts on this program.")
    if steps < _LEAST_TUNING:
        raise Unavailable(f"{name} needs {_LEAST_TUNING} or more steps to tune. Raise num_warmup.")
