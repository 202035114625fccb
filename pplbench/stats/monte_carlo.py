"""Is an average of correlated draws further from its known value than chance allows?"""

import math

import numpy as np
from scipy.special import stdtr

FALSE_ALARMS = 0.005
"""The chance that a verdict condemns a correct method, over all parameters together."""

_SHORTEST_TIME = 0.1


def autocorrelation_time(x: np.ndarray, pooled: bool = True) -> tuple[np.ndarray, np.ndarray]:
    """Draws per independent draw, and its degrees of freedom, for (chain, draw, quantity).

    From batch means, corrected for their own lag-1 correlation (Andrews and Monahan 1992). Unlike
    ArviZ's ESS this handles all quantities at once, and says how uncertain it is. If `pooled`,
    differences between chains count as Monte Carlo error.
    """
    chains, draws, _ = x.shape
    length = math.isqrt(draws)
    count = draws // length
    total = chains * count
    batches = x[:, draws - count * length :].reshape(chains, count, length, -1).mean(axis=2)
    batches -= batches.mean(axis=(0, 1) if pooled else 1, keepdims=True)
    squares = np.square(batches).sum(axis=(0, 1))
    with np.errstate(divide="ignore", invalid="ignore"):
        rho = (
            (batches[:, 1:] * batches[:, :-1]).sum(axis=(0, 1))
            / squares
            * count
            / (count - 1.0 or 1)
        )
        rho = np.nan_to_num(rho + (1 + 3 * rho) / total).clip(0, 1)  # Less its small-sample bias
        inflation = np.minimum((1 + rho) / (1 - rho), count)  # A chain is worth one draw at least.
        spread = squares / (total - (1 if pooled else chains))
        time = length * spread * inflation / x.var(axis=(0, 1))
    moves = (x != x[:1, :1]).any(axis=(0, 1)) & np.isfinite(time)
    dof = np.maximum(total / (2 * inflation), max(1, chains - 1))
    return np.where(moves, np.maximum(time, _SHORTEST_TIME), 1.0), np.where(moves, dof, total)


def unskewed(t: np.ndarray, skewness: np.ndarray) -> np.ndarray:
    """Shrink t where the sample may have missed a long tail; `skewness` is that of the average.

    Such a sample has both too small a mean and too small a spread. Hall 1992, JRSS B 54:221.
    """
    shift = np.nan_to_num(skewness) * t / 3
    return t * np.minimum(1, 1 + shift + shift**2 / 3)


def two_sided(t: np.ndarray, dof: np.ndarray) -> np.ndarray:
    return 2 * stdtr(dof, -np.abs(t))
