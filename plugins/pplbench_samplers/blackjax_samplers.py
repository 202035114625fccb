"""BlackJAX's samplers of one chain."""

from functools import partial
from typing import Any

import blackjax
import jax
import jax.numpy as jnp
from blackjax.mcmc import adjusted_mclmc_dynamic, mclmc

from pplbench.worker import Unavailable
from pplbench_samplers import microcanonical
from pplbench_samplers.blackjax_chain import (
    Chain,
    Tuned,
    hamiltonian,
    integration_steps,
    require_tuning,
)

_GRADIENTS_PER_STEP = 2  # McLachlan's integrator, which both microcanonical samplers use
# The tuner first holds a proposal's distance fixed. Where shorter steps are accepted no more often,
# as beside a rejected region, it would take 100,000 of them. This multiple of the mean bounds that.
_LONGEST_IN_TUNING = 32


class Nuts(Chain):
    """With Stan's window adaptation."""

    @staticmethod
    def tune(log_density: Any, x: jax.Array, key: jax.Array, steps: int, args: Any) -> Tuned:
        depth, step_size = int(args["max_tree_depth"]), float(args["step_size"])
        if steps:
            adaptation = blackjax.window_adaptation(
                blackjax.nuts,
                log_density,
                is_mass_matrix_diagonal=not args["dense_mass"],
                initial_step_size=step_size,
                target_acceptance_rate=args["target_accept_prob"],
                adaptation_info_fn=integration_steps,
                max_num_doublings=depth,
            )
            (state, tuned), taken = adaptation.run(key, x, steps)
            step_size, inverse_mass = tuned["step_size"], tuned["inverse_mass_matrix"]
        else:
            state, inverse_mass = blackjax.nuts.init(x, log_density), jnp.ones_like(x)
            taken = jnp.zeros(0, int)
        nuts = blackjax.nuts(log_density, step_size, inverse_mass, max_num_doublings=depth)
        return Tuned(state, hamiltonian(nuts.step), 1 + taken.sum())


class Mclmc(Chain):
    """Microcanonical Langevin Monte Carlo, without a Metropolis correction."""

    @staticmethod
    def tune(log_density: Any, x: jax.Array, key: jax.Array, steps: int, args: Any) -> Tuned:
        _require_room("mclmc", x, steps)
        momentum_key, key = jax.random.split(key)
        # BlackJAX tunes in three equal stages, and a third of one more after preconditioning.
        share = 0.3 if args["diagonal_preconditioning"] else 1 / 3
        state, tuned, taken = blackjax.mclmc_find_L_and_step_size(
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
        stats = {"gradients": _GRADIENTS_PER_STEP}
        return Tuned(state, lambda key, state: (step(key, state)[0], stats), _gradients(taken))


class AdjustedMclmc(Chain):
    """Microcanonical proposals of random length, with a Metropolis correction."""

    @staticmethod
    def tune(log_density: Any, x: jax.Array, key: jax.Array, steps: int, args: Any) -> Tuned:
        _require_room("adjusted_mclmc", x, steps)
        if args["integration_steps"] != "auto":
            return AdjustedMclmc._with_given_steps(log_density, x, key, steps, args)
        state, tuning, taken = microcanonical.warm_up(
            log_density, x, key, steps, args["target_accept_prob"], args["diagonal_preconditioning"]
        )
        step = partial(microcanonical.transition, log_density, tuning)
        return Tuned(state, hamiltonian(step, _GRADIENTS_PER_STEP), _gradients(taken))

    @staticmethod
    def _with_given_steps(
        log_density: Any, x: jax.Array, key: jax.Array, steps: int, args: Any
    ) -> Tuned:
        """BlackJAX's own tuner, which leaves their mean as it is."""
        length_key, key = jax.random.split(key)
        length = adjusted_mclmc_dynamic.make_random_trajectory_length_fn(True)
        longest = _LONGEST_IN_TUNING * args["integration_steps"]
        kernel = adjusted_mclmc_dynamic.build_kernel(
            integration_steps_fn=lambda key, mean: length(key, jnp.fmin(mean, longest))
        )
        state, tuned, taken = blackjax.adjusted_mclmc_find_L_and_step_size(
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
        return Tuned(state, hamiltonian(step, _GRADIENTS_PER_STEP), _gradients(taken))


def _gradients(steps: Any) -> Any:
    return 1 + _GRADIENTS_PER_STEP * steps


def _require_room(name: str, x: jax.Array, steps: int) -> None:
    if x.size < 2:
        raise Unavailable(f"{name} needs two or more parameters. Use nuts on this program.")
    require_tuning(name, steps)
