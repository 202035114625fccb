"""Samplers for `ppl.Target`, whose posterior is a round Gaussian."""

import numpy as np


def _moments(target):
    """From two gradients."""
    low, high = (target.log_density_and_gradient(np.full(target.dim, x))[1] for x in (0.0, 1.0))
    return low / (low - high), (low - high) ** -0.5


def exact(target, *, num_warmup, num_draws, seed, second=None, spread=1):
    mean, sd = _moments(target)
    z = np.random.default_rng(seed).normal(size=(num_draws, target.dim))
    chain = mean + spread * sd * z
    log_weight = np.array([target.log_density(x) for x in chain]) + 0.5 * (z**2).sum(axis=1)
    if second == "native":
        target.native(mean)
    seconds = {
        "weights": log_weight,
        "statistics": {"diverging": np.arange(num_draws) < 3, "warmup": z[:, 0] * 0 + num_warmup},
        "scalar": 0.8,
        "short": {"energy": z[1:, 0]},
    }
    return (chain, seconds[second]) if second in seconds else chain


def misshapen(target, *, num_warmup, num_draws, seed, how):
    chain = np.zeros((num_draws, target.dim))
    return {"transposed": chain.T, "nothing": None, "named": {"mu": chain}}[how]
