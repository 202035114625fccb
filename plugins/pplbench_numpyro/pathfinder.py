"""BlackJAX's Pathfinder, which pays only for the iterations that L-BFGS makes.

`blackjax.vi.pathfinder.approximate` pads the path to `maxiter`, and estimates every entry's ELBO
at once. This is the same computation with the same keys, one real iterate after another.
"""

from collections.abc import Callable, Mapping
from typing import Any

import jax
import jax.numpy as jnp
from blackjax.optimizers import lbfgs
from blackjax.vi.pathfinder import PathfinderState


def best_on_path(
    key: jax.Array,
    log_density: Callable[[jax.Array], jax.Array],
    start: jax.Array,
    args: Mapping[str, Any],
) -> PathfinderState:
    """The normal approximation with the highest ELBO."""
    maxiter, maxcor = int(args["maxiter"]), int(args["maxcor"])
    last, path = lbfgs.minimize_lbfgs(
        lambda x: -log_density(x), start, maxiter, maxcor, gtol=args["gtol"], ftol=args["ftol"]
    )
    keys = jax.random.split(key, maxiter + 1)

    def normal_at(i: Any) -> tuple[jax.Array, ...]:
        # The last `maxcor` updates. Those from before the start are the start's, which is masked.
        window = jnp.maximum(i + jnp.arange(-maxcor, 1), 0)
        kept = path.update_mask[window[1:]]
        s, z = (jnp.where(kept, jnp.diff(each[window], axis=0), 0) for each in (path.x, path.g))
        beta, gamma = lbfgs.lbfgs_inverse_hessian_factors(s.T, z.T, path.alpha[i])
        return path.x[i], path.g[i], path.alpha[i], beta, gamma

    def estimate(i: jax.Array, elbos: jax.Array) -> jax.Array:
        points, log_q = lbfgs.bfgs_sample(keys[i], int(args["elbo_draws"]), *normal_at(i))
        elbo = (jax.vmap(log_density)(points) - log_q).mean()
        return elbos.at[i].set(jnp.where(jnp.isfinite(elbo), elbo, -jnp.inf))

    elbos = jax.lax.fori_loop(0, last.state.iter_num, estimate, jnp.full(maxiter + 1, -jnp.inf))
    return PathfinderState(elbos.max(), *normal_at(elbos.argmax()))
