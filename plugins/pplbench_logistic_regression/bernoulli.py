"""The probabilities of outcomes, from the log odds against them, for many draws and rows."""

import numpy as np

# exp and log1p are up to ten times slower where they underflow, so terms are raised to 1e-20.
_LEAST_LOG_ODDS = -46
_DRAWS_IN_CACHE = 16
_FACTORS = 8
_MOST_LOG_ODDS = 700 / _FACTORS  # A product of that many odds stays finite.


def log_probability(against: np.ndarray) -> np.ndarray:
    """-log (1 + exp(against)), overwriting `against`, whose last axis is the rows."""
    peaks = against.max(axis=-1, initial=-np.inf)
    if ((peaks > -10) & (peaks < 700)).all():  # Each draw has a term that hides the raised ones.
        against.clip(_LEAST_LOG_ODDS, 700, out=against)
        np.log1p(np.exp(against, out=against), out=against)
    else:
        with np.errstate(invalid="ignore"):
            np.logaddexp(0, against, out=against)
    return np.negative(against, out=against)


def probability_sums(
    weights: np.ndarray, design: np.ndarray
) -> tuple[np.ndarray, np.ndarray] | None:
    """Σ log p over rows and log Σ p over draws, where the log odds against are `weights @ design`.

    Each term costs one exponential: 1/p is multiplied up in groups before any logarithm is taken.
    None if that would overflow, or if a draw's total is too near 0 to hide the rounding of 1/p.
    """
    rows = design.shape[1]
    grouped = rows - rows % _FACTORS
    by_draw, by_row = np.empty(len(weights)), np.zeros(rows)
    for start in range(0, len(weights), _DRAWS_IN_CACHE):
        some = slice(start, start + _DRAWS_IN_CACHE)
        against = weights[some] @ design
        peaks = against.max(axis=1, initial=-np.inf)
        if not ((peaks > -5) & (peaks < _MOST_LOG_ODDS)).all():
            return None
        inverse = np.exp(against.clip(_LEAST_LOG_ODDS, _MOST_LOG_ODDS, out=against), out=against)
        inverse += 1
        products = inverse[:, :grouped].reshape(len(inverse), _FACTORS, -1).prod(axis=1)
        by_draw[some] = -np.log(np.hstack([products, inverse[:, grouped:]])).sum(axis=1)
        by_row += np.reciprocal(inverse, out=inverse).sum(axis=0)
    return by_draw, np.log(by_row)
