"""Tunes adjusted MCLMC's step size, mass matrix and trajectory length on one chain.

It imports nothing of pplbench's, since recipes hold a copy of it.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from blackjax.adaptation.step_size import dual_averaging_adaptation
from blackjax.mcmc import adjusted_mclmc_dynamic

# The mean turn, in radians, along the widest direction. A Gaussian's squares are then correlated
# by its squared cosine, and this gives the most effective draws of them per distance.
TURN = 1.2
MOST_STEPS = 512  # As many gradients as the deepest tree of NUTS
FIRST_STEPS = 8  # Until there is a scale to go by
FIRST_WINDOW = 12


class Tuning(NamedTuple):
    step_size: Any
    """The largest that is taken."""
    length: Any
    """Of the mean trajectory."""
    inverse_mass: Any


def transition(log_density: Any, tuning: Tuning, key: jax.Array, state: Any) -> tuple[Any, Any]:
    """The length is random, since a fixed one could lead back to where it began."""
    length_key, key = jax.random.split(key)
    length = tuning.length * jax.random.uniform(length_key, minval=0.5, maxval=1.5)
    steps = jnp.clip(jnp.ceil(length / tuning.step_size), 1, MOST_STEPS).astype(int)
    kernel = adjusted_mclmc_dynamic.build_kernel(integration_steps_fn=lambda _: steps)
    step_size = jnp.fmin(tuning.step_size, length / steps)
    return kernel(key, state, log_density, step_size, inverse_mass_matrix=tuning.inverse_mass)


def warm_up(
    log_density: Any, x: jax.Array, key: jax.Array, count: int, accept: float, precondition: bool
) -> tuple[Any, Tuning, Any]:
    """The state and tuning after `count` transitions, and the steps that they took.

    Scales are estimated in windows that double. The last tenth tunes the step size alone.
    """
    begin, update, final = dual_averaging_adaptation(accept)
    last = count - count // 10
    ends = [last >> k for k in range(32) if last >> k >= FIRST_WINDOW]
    places = jnp.arange(last - last // 2)

    def limited(tuning: Tuning, step_size: Any, done: Any) -> Tuning:
        length = jnp.where(done < ends[-1], FIRST_STEPS * step_size, tuning.length)
        return tuning._replace(step_size=jnp.fmin(step_size, 1.5 * length), length=length)

    def rescaled(tuning: Tuning, averaging: Any, seen: Any, done: Any) -> tuple[Tuning, Any]:
        # `seen` is a ring, and the window is the second half of all transitions so far.
        age, size = (done - 1 - places) % len(places), done // 2
        points, gradients = (centred(part, age < size) for part in seen)
        inverse_mass = tuning.inverse_mass
        if precondition:
            inverse_mass = variances(points, gradients, size, inverse_mass)
        width = widest(points / jnp.sqrt(inverse_mass), age < size // 2, size)
        # The speed is 1, which all dimensions share.
        length = jnp.where(width > 0, TURN * width * x.size**0.5, tuning.length / 10)
        step_size = jnp.fmin(final(averaging), length)
        return Tuning(step_size, length, inverse_mass), begin(step_size)

    def advance(carry: Any, now: Any) -> tuple[Any, Any]:
        (state, tuning, averaging, seen), (done, key) = carry, now
        trying = limited(tuning, jnp.exp(averaging.log_step_size), done)
        state, info = transition(log_density, trying, key, state)
        # Shorter steps would reach a rejected region just as often, so that counts only a little.
        finite = jnp.isfinite(info.energy)
        averaging = update(averaging, jnp.where(finite, info.acceptance_rate, accept - 0.1))
        seen = seen.at[:, done % len(places)].set(
            jnp.stack([state.position, state.logdensity_grad])
        )
        tuning, averaging = jax.lax.cond(
            jnp.isin(done + 1, jnp.array(ends)),
            lambda: rescaled(trying, averaging, seen, done + 1),
            lambda: (tuning, averaging),
        )
        return (state, tuning, averaging, seen), info.num_integration_steps

    unused, key = jax.random.split(key)
    state, one = adjusted_mclmc_dynamic.init(x, log_density, unused), jnp.ones((), x.dtype)
    seen = jnp.zeros((2, len(places), x.size), x.dtype)
    (state, tuning, averaging, _), steps = jax.lax.scan(
        advance,
        (state, Tuning(one, one, jnp.ones_like(x)), begin(one), seen),
        (jnp.arange(count), jax.random.split(key, count)),
    )
    return state, limited(tuning, final(averaging), count), steps.sum()


def centred(rows: jax.Array, chosen: jax.Array) -> jax.Array:
    """The others become 0. So do all, exactly, if the chosen are equal."""
    rows -= rows[jnp.argmax(chosen)]
    return jnp.where(chosen[:, None], rows - rows.mean(0, where=chosen[:, None]), 0)


def variances(points: jax.Array, gradients: jax.Array, size: Any, old: jax.Array) -> jax.Array:
    """The ratio of their spreads, as in nutpie. A normal's is exact before the chain has mixed."""
    squares = (points**2).sum(0)
    ratio = jnp.sqrt(squares / (gradients**2).sum(0))
    return jnp.where(squares > 0, jnp.where(jnp.isfinite(ratio), ratio, squares / size), old)


def widest(points: jax.Array, half: jax.Array, size: Any) -> jax.Array:
    """The standard deviation along the first principal axis, and at least that of the mean axis.

    Each half is measured along the other's axis, since its own is wide by chance alone.
    """

    def squares(finding: jax.Array) -> jax.Array:
        rows = jnp.where(finding[:, None], points, 0)

        def sharpen(_: Any, axis: jax.Array) -> jax.Array:
            axis = (rows @ axis) @ rows
            return axis / jnp.linalg.norm(axis)

        axis = jax.lax.fori_loop(0, 20, sharpen, rows[jnp.argmax((rows**2).sum(1))])
        return jnp.sum((points @ axis) ** 2, where=~finding)

    along = squares(half) + squares(~half)
    return jnp.sqrt(jnp.fmax(along, (points**2).sum(0).mean()) / size)
