"""Z₁'s place among the draws: in one fit, and over simulations, where it must be uniform.

Simulation-based calibration: Talts et al. 2018, arXiv:1804.06788; Modrák et al. 2025,
doi:10.1214/23-BA1404.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import xarray as xr
from scipy.stats import binom

from pplbench.records.models import Variable
from pplbench.records.result import Coverage
from pplbench.stats.monte_carlo import FALSE_ALARMS, autocorrelation_time
from pplbench.stats.scalars import blocks, flattened

LOG_LIKELIHOOD = "log likelihood"
GRID = np.array([0.01, 0.025, *np.arange(1, 20) / 20, 0.975, 0.99])
"""Where the distribution function of the places is tested."""


def coverage(draws: xr.Dataset, truth: xr.Dataset, variables: Mapping[str, Variable]) -> Coverage:
    """The shares of Z₁'s continuous scalars that lie in their central 50% and 90% intervals."""
    shares = [np.empty(0)]
    for name, variable in variables.items():
        sizes = dict(zip(variable.dims, variable.shape, strict=True))
        if name in truth and dict(truth[name].sizes) == sizes and not variable.discrete:
            true = flattened(truth[name], variable)
            known = np.flatnonzero(variable.free.ravel() & np.isfinite(true))
            shares += [(x < true[part]).mean(axis=(0, 1)) for part, x in blocks(draws[name], known)]
    if not (distance := np.abs(2 * np.concatenate(shares) - 1)).size:
        return Coverage()
    return Coverage((distance <= 0.5).mean(), (distance <= 0.9).mean(), distance.size)


def places(
    draws: np.ndarray, truth: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The true values' ranks in a chain over (draw, quantity), and how many draws each is among.

    Each quantity is thinned until its draws are nearly independent. Ranks are spread at random
    over their ties and scaled to (0, 1), so that they are uniform however many draws are left.
    """
    # Ranks may mix more slowly than means: in the tails, if the chain is antithetic.
    with np.errstate(all="ignore"):
        centred = np.abs(draws - np.median(draws, axis=0))
        time = np.maximum(*(autocorrelation_time(x[None])[0] for x in (draws, centred)))
    kept = np.arange(len(draws))[::-1, None] % np.ceil(2 * time).astype(int) == 0
    below, ties = (((draws < truth) & kept).sum(axis=0), ((draws == truth) & kept).sum(axis=0))
    counts = kept.sum(axis=0)
    return (below + (ties + 1) * rng.random(truth.size)) / (counts + 1), counts


@dataclass(frozen=True)
class Calibration:
    names: Sequence[str]
    ecdf: np.ndarray
    """The share of simulations whose place is under each point of `GRID`, per quantity."""
    low: np.ndarray
    high: np.ndarray
    """Bands that hold for all points and quantities at once."""
    p_values: np.ndarray
    """Per quantity, allowing for all the others."""

    @classmethod
    def of(cls, names: Sequence[str], simulated: np.ndarray) -> "Calibration":
        """From places over (simulation, quantity)."""
        total = len(simulated)
        counts = np.stack([(simulated < point).sum(axis=0) for point in GRID], axis=1)
        # The log likelihood sees faults that no parameter does, so it keeps half the allowance.
        joint = np.array([name == LOG_LIKELIHOOD for name in names])
        shares = 1 / (np.where(joint, 1, (~joint).sum()) * np.unique(joint).size)
        tail = shares[:, None] / (2 * GRID.size)
        possible = np.arange(total + 1)[:, None]
        tails = np.minimum(binom.cdf(possible, total, GRID), binom.sf(possible - 1, total, GRID))
        levels, level_of = np.unique(FALSE_ALARMS * tail, return_inverse=True)
        allowed = tails >= levels[:, None, None]
        low, high = allowed.argmax(axis=1), total - allowed[:, ::-1].argmax(axis=1)
        p_values = np.minimum(1, (tails[counts, np.arange(GRID.size)] / tail).min(axis=1))
        bands = (band[level_of.ravel()] / total for band in (low, high))
        return cls(names, counts / total, *bands, p_values)  # type: ignore[call-arg]

    @property
    def failing(self) -> list[int]:
        """The quantities that leave their bands, worst first."""
        return [int(i) for i in self.p_values.argsort() if self.p_values[i] < FALSE_ALARMS]

    def symptom(self, quantity: int) -> str:
        excess = self.ecdf[quantity] - GRID
        lower, upper = excess[GRID < 0.5].mean(), excess[GRID > 0.5].mean()
        if lower * upper > 0:
            return "draws too high" if lower > 0 else "draws too low"
        return "draws too narrow" if lower > upper else "draws too wide"
