"""A flow circuit on one binary tree, in NumPy: its density, draws and marginals are all exact.

Regions 0 to dim − 1 are the coordinates. Split s joins regions 2s and 2s + 1 into region dim + s,
each of whose units is a weighted sum over the pairs of their units. The root is the last region's
unit 0. A leaf is a normal, seen through its coordinate's flow.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import logsumexp, ndtr, softmax

from pplbench_targets.marginals import MASSES, NODES, Marginal, mixture_quantile, tabulated


def skewed(y: np.ndarray, skew: np.ndarray) -> np.ndarray:
    """The sinh-arcsinh flow (Jones and Pewsey 2009, Biometrika 96:761). −`skew` undoes it.

    It is smooth, and it stretches one tail by exp(`skew`) and shrinks the other alike.
    """
    return np.sinh(np.arcsinh(y) + skew)


@dataclass(frozen=True, eq=False)
class Circuit:
    mean: np.ndarray
    """Of each leaf's normal, over (coordinate, unit). So is `sd`."""
    sd: np.ndarray
    skew: np.ndarray
    """Of each coordinate's flow."""
    weights: np.ndarray
    """Over (split, unit, left unit, right unit). Each unit's sum to 1."""

    @classmethod
    def seeded(cls, dim: int, num_units: int, separation: float, seed: int) -> "Circuit":
        rng = np.random.default_rng(seed)
        sd = np.exp(rng.uniform(-0.4, 0.4, (dim, num_units)))
        # Every gap is as many sds wide, so that no seed or size hides one that cannot be crossed.
        mean = separation * (sd.cumsum(axis=1) - sd / 2 - sd.sum(axis=1, keepdims=True) / 2)
        skew = rng.choice([-1, 1], dim) * rng.uniform(0.2, 0.5, dim)
        # Each unit favours one unit of either child, which makes distant coordinates dependent.
        favoured = rng.permuted(np.tile(np.arange(num_units), (2, dim - 1, 1)), axis=-1)
        left, right = 2.0 * np.eye(num_units)[favoured]
        logits = left[..., :, None] + right[..., None, :]
        logits += rng.normal(0, 0.5, logits.shape)
        logits[-1] = logsumexp(logits[-1], axis=0)  # The root favours them all.
        return cls(mean, sd, skew, softmax(logits, axis=(2, 3)))

    @property
    def dim(self) -> int:
        return len(self.skew)

    def log_density(self, x: np.ndarray) -> float:
        y = skewed(x, -self.skew)
        z = (y[:, None] - self.mean) / self.sd
        regions = list(-0.5 * z**2 - np.log(self.sd * np.sqrt(2 * np.pi)))
        for s, weights in enumerate(self.weights):
            pairs = regions[2 * s][:, None] + regions[2 * s + 1]
            regions.append(np.log(np.tensordot(weights, np.exp(pairs - pairs.max()))) + pairs.max())
        return float(regions[-1][0] + np.log(np.hypot(1, y) / np.hypot(1, x)).sum())

    def draw(self, rng: np.random.Generator, n: int) -> np.ndarray:
        """From the root down, each unit picks a pair of its children's."""
        dim, count = self.mean.shape
        units = {2 * dim - 2: np.zeros(n, int)}
        for s in reversed(range(dim - 1)):
            edges = self.weights[s].reshape(count, -1).cumsum(axis=1)[:, :-1]
            pair = (rng.random((n, 1)) > edges[units.pop(dim + s)]).sum(axis=1)
            units[2 * s], units[2 * s + 1] = np.divmod(pair, count)
        y = [rng.normal(self.mean[v, units[v]], self.sd[v, units[v]]) for v in range(dim)]
        return skewed(np.stack(y, axis=1), self.skew)

    def marginal(self) -> Marginal:
        mean, sd, kurtosis = np.array([self._moments(v) for v in range(self.dim)]).T
        return Marginal(mean, sd, kurtosis, tabulated(self.quantile))

    def quantile(self, level: float) -> np.ndarray:
        y = mixture_quantile(self._shares[: self.dim], self.mean, self.sd, level)
        return skewed(y, self.skew)

    @property
    def pairs(self) -> tuple[np.ndarray, np.ndarray]:
        """For each split, the first coordinate of its left child and of its right."""
        first = list(range(self.dim))
        for s in range(self.dim - 1):
            first.append(first[2 * s])
        return np.array(first[:-1:2]), np.array(first[1::2])

    def median_given(self, level: float, below: bool) -> np.ndarray:
        """Of the second of each of `pairs`, if the first is below or above that quantile."""
        first, second = self.pairs
        z = (skewed(self.quantile(level), -self.skew)[:, None] - self.mean) / self.sd
        shares = np.einsum("sij,si->sj", self._pair_shares, ndtr(z if below else -z)[first])
        shares /= shares.sum(axis=1, keepdims=True)
        y = mixture_quantile(shares, self.mean[second], self.sd[second], 0.5)
        return skewed(y, self.skew[second])

    @cached_property
    def _shares(self) -> np.ndarray:
        """How often a draw passes through each unit, over (region, unit)."""
        shares = np.zeros((2 * self.dim - 1, self.mean.shape[1]))
        shares[-1, 0] = 1
        for s in reversed(range(self.dim - 1)):
            both = np.tensordot(shares[self.dim + s], self.weights[s], 1)
            shares[2 * s], shares[2 * s + 1] = both.sum(axis=1), both.sum(axis=0)
        return shares

    @cached_property
    def _pair_shares(self) -> np.ndarray:
        """How often it reaches each two leaves of `pairs`, over (split, leaf, leaf)."""
        # For each region: the chances of its first coordinate's leaves, from each of its units.
        reach, shares = [np.eye(self.mean.shape[1])] * self.dim, []
        for s, weights in enumerate(self.weights):
            both = np.tensordot(self._shares[self.dim + s], weights, 1)
            shares.append(reach[2 * s].T @ both @ reach[2 * s + 1])
            reach.append(weights.sum(axis=2) @ reach[2 * s])
        return np.array(shares)

    def _moments(self, v: int) -> tuple[float, float, float]:
        x = skewed(self.mean[v, :, None] + self.sd[v, :, None] * NODES, self.skew[v])
        mean = self._shares[v] @ x @ MASSES
        squares = (x - mean) ** 2
        variance, fourth = (self._shares[v] @ each @ MASSES for each in (squares, squares**2))
        return mean, np.sqrt(variance), fourth / variance**2
