"""Do chains differ by more than their own autocorrelation explains?"""

import numpy as np
from scipy.special import chdtrc, fdtrc

from pplbench.stats.monte_carlo import autocorrelation_time

# More waves give a steadier estimate, but reach frequencies at which a slow component hides.
_WAVES_IN_ALL, _EFFECTIVE_DRAWS_PER_WAVE = 32, 8


def agreement(scores: np.ndarray) -> np.ndarray:
    """The p-value of split R-hat, for each scalar of (scalar, chain, draw). Draws must be even.

    A half-chain's slowest cosine waves are as noisy as its mean, and no shift of it moves them. So
    the variance between means, over that of the waves, follows an F distribution. Müller 2007,
    J. Econometrics 141:1331.
    """
    count = scores.shape[2] // 2
    halves = scores.reshape(len(scores), -1, count)
    means = halves.mean(axis=2)
    centred = halves - means[..., None]
    time = np.maximum(autocorrelation_time(centred.transpose(1, 2, 0), pooled=False)[0], 1)
    most = max(1, _WAVES_IN_ALL // means.shape[1])
    waves = np.clip(count / time // _EFFECTIVE_DRAWS_PER_WAVE, 1, most)
    numbers = np.arange(1, 1 + waves.max())
    frequencies = np.pi * numbers / count
    cosines = np.sqrt(2 / count) * np.cos(np.outer(np.arange(count) + 0.5, frequencies))
    # An autoregression's waves are this much quieter than its mean, by its spectrum and its ends.
    fall = 1 + np.outer(time**2 - 1, np.sin(frequencies / 2) ** 2) + (time[:, None] - 1) / count
    power = np.square(centred @ cosines).mean(axis=1) * fall
    within = np.mean(power, axis=1, where=numbers <= waves[:, None])
    with np.errstate(divide="ignore", invalid="ignore"):
        ratio = count * means.var(axis=1, ddof=1) / within
    return np.nan_to_num(fdtrc(means.shape[1] - 1, means.shape[1] * waves, ratio), nan=1.0)


def arrival(scores: np.ndarray) -> np.ndarray:
    """The p-value of the first draws, for each scalar of normal scores over (scalar, chain, draw).

    Chains that are still on their way drift alike, and look like slow ones to `agreement`. But
    those that have arrived begin at independent, ordinary draws.
    """
    return chdtrc(scores.shape[1], np.square(scores[:, :, 0]).sum(axis=1))
