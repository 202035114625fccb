"""Log densities up to a constant, each summed over its elements."""

import numpy as np


def normal(x: np.ndarray, sd: np.ndarray | float = 1.0) -> float:
    """Of mean 0."""
    return float(np.sum(-0.5 * np.square(x / sd) - np.log(sd)))


def log_half_cauchy(log_x: np.ndarray, scale: float = 1.0) -> float:
    """Of log x, where x is half-Cauchy."""
    return float(np.sum(log_x - np.logaddexp(0, 2 * (log_x - np.log(scale)))))


def bernoulli(y: np.ndarray, logits: np.ndarray) -> float:
    return float(np.sum(y * logits - np.logaddexp(0, logits)))
