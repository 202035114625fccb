"""One-dimensional laws: their moments, and their quantiles at the levels that events use."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

LEVELS = (0.01, 0.05, 0.25, 0.45, 0.55, 0.75, 0.95, 0.99)

PerElement = np.ndarray | float
Quantiles = Mapping[float, PerElement]

# The trapezoidal rule for a standard normal. Its error falls exponentially with the step for
# smooth integrands (Trefethen and Weideman 2014, SIAM Review 56:385), here to rounding.
NODES = np.linspace(-10, 10, 2001)
MASSES = special.softmax(-0.5 * NODES**2)


@dataclass(frozen=True)
class Marginal:
    """Each figure is one number for all of a variable's elements, or one for each."""

    mean: PerElement
    sd: PerElement
    kurtosis: PerElement
    quantiles: Quantiles


def tabulated(quantile: Callable[[float], PerElement]) -> Quantiles:
    return {level: quantile(level) for level in LEVELS}


def stacked(parts: Sequence[Marginal]) -> Marginal:
    """That of a vector, from its elements'."""
    mean, sd, kurtosis = np.array([(part.mean, part.sd, part.kurtosis) for part in parts]).T
    quantiles = tabulated(lambda level: np.array([part.quantiles[level] for part in parts]))
    return Marginal(mean, sd, kurtosis, quantiles)


def normal(mean: PerElement = 0.0, sd: PerElement = 1.0) -> Marginal:
    return Marginal(mean, sd, 3.0, tabulated(lambda level: mean + sd * special.ndtri(level)))


def student_t(nu: float, mean: PerElement = 0.0, scale: PerElement = 1.0) -> Marginal:
    """For nu > 4."""
    quantiles = tabulated(lambda level: mean + scale * special.stdtrit(nu, level))
    return Marginal(mean, scale * np.sqrt(nu / (nu - 2)), 3 + 6 / (nu - 4), quantiles)


def beta(a: np.ndarray, b: np.ndarray) -> Marginal:
    total = a + b
    excess = 6 * ((a - b) ** 2 * (total + 1) / (a * b * (total + 2)) - 1) / (total + 3)
    quantiles = tabulated(lambda level: special.betaincinv(a, b, level))
    return Marginal(a / total, np.sqrt(a * b / (total + 1)) / total, 3 + excess, quantiles)


def inverse_gamma(shape: float, scale: float) -> Marginal:
    """For shape > 4."""
    mean, excess = scale / (shape - 1), (30 * shape - 66) / ((shape - 3) * (shape - 4))
    quantiles = tabulated(lambda level: scale / special.gammainccinv(shape, level))
    return Marginal(mean, mean / np.sqrt(shape - 2), 3 + excess, quantiles)


def normal_mixture(weights: np.ndarray, means: np.ndarray, sds: PerElement) -> Marginal:
    """The last axis holds the components."""
    mean = np.sum(weights * means, axis=-1)
    offset, within = np.square(means - mean[..., None]), np.square(sds)
    variance = np.sum(weights * (offset + within), axis=-1)
    fourth = np.sum(weights * (offset**2 + 6 * offset * within + 3 * within**2), axis=-1)
    quantiles = tabulated(lambda level: mixture_quantile(weights, means, sds, level))
    return Marginal(mean, np.sqrt(variance), fourth / variance**2, quantiles)


def mixture_quantile(
    weights: np.ndarray, means: np.ndarray, sds: PerElement, level: float
) -> np.ndarray:
    """By bisection between the least and the greatest of the normal components' own."""
    own = means + sds * special.ndtri(level)
    low, high = own.min(axis=-1), own.max(axis=-1)
    for _ in range(60):
        middle = (low + high) / 2
        below = np.sum(weights * special.ndtr((middle[..., None] - means) / sds), axis=-1) < level
        low, high = np.where(below, middle, low), np.where(below, high, middle)
    return high
