"""emcee's ensemble, which needs no gradient.

Walkers move by each other's positions, so they are not independent chains, and no way of joining
them in one has a sound ESS. The draws are the path of the first walker alone.
"""

import math

import emcee
import numpy as np

from pplbench.worker import Target

_FEWEST_WALKERS = 8
_MOVES = {"stretch": emcee.moves.StretchMove, "differential_evolution": emcee.moves.DEMove}


def sample(
    target: Target,
    *,
    num_warmup: int,
    num_draws: int,
    seed: int,
    walkers_per_dim: int,
    move: str,
    spread: float,
    thinning: int,
) -> np.ndarray:
    def log_density(x: np.ndarray) -> float:
        value = target.log_density(x)
        return value if math.isfinite(value) else -math.inf  # emcee would stop at a NaN.

    walkers = max(_FEWEST_WALKERS, int(walkers_per_dim) * target.dim)
    random = np.random.RandomState(np.random.MT19937(seed))
    points = random.normal(target.initial_point, spread, (walkers, target.dim))
    points[0] = target.initial_point
    ensemble = emcee.EnsembleSampler(walkers, target.dim, log_density, moves=_MOVES[move]())
    states = ensemble.sample(
        emcee.State(points, random_state=random.get_state()),
        iterations=num_warmup + num_draws,
        thin_by=int(thinning),
        store=False,
    )
    with np.errstate(invalid="ignore"):  # A walker may start where the density is zero.
        return np.array([state.coords[0].copy() for state in states])[num_warmup:]
