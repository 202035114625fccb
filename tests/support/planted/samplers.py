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


def counting(target, *, num_warmup, num_draws, seed, told=1, native=False, stats=None):
    """Ten gradients an iteration in warm-up, and then three. It tells `told` times as many."""
    mean, sd = _moments(target)
    for _ in range(10 * num_warmup + 3 * num_draws - 2):
        target.native(mean) if native else target.log_density_and_gradient(mean)
    chain = np.random.default_rng(seed).normal(mean, sd, (num_draws, target.dim))
    counts = {"gradients": np.full(num_draws, 3 * told), "warmup_gradients": 10 * told * num_warmup}
    return chain, {name: counts[name] for name in (counts if stats is None else stats)}


def ensemble(target, *, num_warmup, num_draws, num_chains, seed, fault=None, correlation=0):
    mean, sd = _moments(target)
    rng, starts = np.random.default_rng(seed), target.initial_points
    assert starts.shape == (num_chains, target.dim) and len(np.unique(starts, axis=0)) == num_chains
    assert np.abs(starts - target.initial_point).max() < 0.01
    shared, *own = rng.normal(size=(1 + num_chains, num_draws, target.dim))
    z = correlation**0.5 * shared + (1 - correlation) ** 0.5 * np.array(own)
    chains = {
        None: mean + sd * z,
        "copies": mean + sd * shared + (starts - target.initial_point)[:, None],
        "wide": mean + 1.3 * sd * z,
        "idle": starts[:, None] + 0.01 * z,
        "one": mean + sd * shared,
    }[None if fault == "weighted" else fault]
    return chains, {"log_weight" if fault == "weighted" else "diverging": z[..., 0] > 2}
