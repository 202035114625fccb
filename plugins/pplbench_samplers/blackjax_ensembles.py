"""BlackJAX's samplers that tune on many chains at once. Their kernels are then held fixed."""

from typing import Any

import blackjax
import jax
import jax.numpy as jnp
import numpy as np
import optax

from pplbench.worker import Target, Unavailable
from pplbench_samplers.blackjax_chain import (
    Chain,
    Step,
    Tuned,
    hamiltonian,
    integration_steps,
    require_tuning,
)

_LEAST_IN_FOLD = 4
_SPREADING_STEPS, _LEAST_SPREADING = 10, 20


class _Ensemble(Chain):
    @staticmethod
    def start(target: Target) -> np.ndarray:
        return target.initial_points


class Chees(_Ensemble):
    """HMC whose chains share one jittered length (Hoffman, Radul and Sountsov 2021)."""

    @staticmethod
    def tune(log_density: Any, x: jax.Array, key: jax.Array, steps: int, args: Any) -> Tuned:
        require_tuning("chees", steps)
        if len(x) < 2:
            raise Unavailable("chees tunes by comparing chains. Set inference.chains to 2 or more.")
        scale, gradients = jnp.ones_like(x[0]), 0
        if args["diagonal_preconditioning"]:
            # BlackJAX keeps the length that it found in the old units, so that is tuned afresh.
            first_key, key = jax.random.split(key)
            states, tuned, gradients = _chees(log_density, x, first_key, steps // 2, args, True)
            x, scale = states.position, jnp.sqrt(tuned["inverse_mass_matrix"])
            steps -= steps // 2
        states, tuned, more = _chees(lambda z: log_density(z * scale), x / scale, key, steps, args)
        states = states._replace(
            position=states.position * scale, logdensity_grad=states.logdensity_grad / scale
        )
        hmc = blackjax.dynamic_hmc(log_density, **tuned | {"inverse_mass_matrix": scale**2})
        return Tuned(states, _on_each(hamiltonian(hmc.step)), gradients + more)


class Meads(_Ensemble):
    """Generalised HMC, tuned by the spread of other chains (Hoffman and Sountsov 2022)."""

    @staticmethod
    def tune(log_density: Any, x: jax.Array, key: jax.Array, steps: int, args: Any) -> Tuned:
        require_tuning("meads", steps)
        chains, folds = len(x), int(args["num_folds"])
        if chains % folds or chains < _LEAST_IN_FOLD * folds:
            raise Unavailable(
                f"meads cannot split {chains} chains into {folds} folds. Set inference.chains to a "
                f"multiple of {folds}, and at least {_LEAST_IN_FOLD * folds}."
            )
        spreading_key, tuning_key, key = jax.random.split(key, 3)
        spreading = max(_LEAST_SPREADING, steps // (5 * _SPREADING_STEPS))
        x = _spread_out(log_density, x, spreading_key, spreading)
        adaptation = blackjax.meads_adaptation(
            log_density,
            chains,
            num_folds=folds,
            step_size_multiplier=args["step_size_multiplier"],
            damping_slowdown=args["damping_slowdown"],
            adaptation_info_fn=lambda *_: None,
        )
        adapting, settling = 3 * steps // 5, steps // 5
        (states, tuned), _ = adaptation.run(tuning_key, x, adapting)
        step = _on_each(hamiltonian(blackjax.ghmc(log_density, **tuned).step))
        # BlackJAX keeps momenta while their scales change, which leaves the chains a little off.
        keys = jax.random.split(key, settling)
        states, _ = jax.lax.scan(lambda states, key: (step(key, states)[0], None), states, keys)
        # Each of the two adaptations starts with a gradient.
        each = 2 + spreading * _SPREADING_STEPS + adapting + settling
        return Tuned(states, step, jnp.asarray(chains * each))


def _chees(
    log_density: Any, x: jax.Array, key: jax.Array, steps: int, args: Any, scaling: bool = False
) -> tuple[Any, dict[str, Any], Any]:
    """The states and parameters after one adaptation, and its gradients."""
    adaptation = blackjax.chees_adaptation(
        log_density,
        len(x),
        target_acceptance_rate=args["target_accept_prob"],
        max_leapfrog_steps=int(args["max_leapfrog_steps"]),
        mass_matrix_estimation="diagonal" if scaling else None,
        adaptation_info_fn=lambda *seen: {"steps": integration_steps(*seen)},
    )
    optimiser = optax.adam(args["learning_rate"], b1=0, b2=0.95)
    (states, tuned), seen = adaptation.run(
        key, x, float(args["step_size"]), optimiser, steps, max_sampling_steps=2**24
    )
    return states, tuned, len(x) + seen.get("steps").sum()


def _spread_out(log_density: Any, x: jax.Array, key: jax.Array, transitions: int) -> jax.Array:
    """By plain HMC. MEADS's own steps are tiny while its chains are close, or far out in a tail."""
    adaptation = blackjax.window_adaptation(
        blackjax.hmc,
        log_density,
        num_integration_steps=_SPREADING_STEPS,
        adaptation_info_fn=lambda *_: None,
    )

    def one(key: jax.Array, point: jax.Array) -> jax.Array:
        return adaptation.run(key, point, transitions)[0].state.position

    return jax.vmap(one)(jax.random.split(key, len(x)), x)


def _on_each(step: Step) -> Step:
    return lambda key, states: jax.vmap(step)(jax.random.split(key, len(states.position)), states)
