"""ArviZ's effective sample sizes, for many scalars at once: its own loops over them in Python."""

import numpy as np
from scipy import fft

_TAILS = (0.05, 0.95)


def ess_of_mean(block: np.ndarray) -> np.ndarray:
    """For (scalar, chain, draw): split chains and Geyer's initial monotone sequence."""
    half = block.shape[2] // 2
    chains = np.concatenate([block[..., :half], block[..., -half:]], axis=1, dtype=float)
    size = chains.shape[1] * half
    constant = np.ptp(chains, axis=(1, 2)) < np.finfo(float).resolution
    with np.errstate(invalid="ignore", divide="ignore"):
        time = _autocorrelation_time(_autocorrelations(chains))
    return np.where(constant, size, size / np.maximum(time, 1 / np.log10(size)))


def ess_of_tails(block: np.ndarray) -> np.ndarray:
    """The lesser ESS of the 5% and 95% quantiles."""
    quantiles = np.quantile(block, _TAILS, axis=(1, 2), keepdims=True)
    return np.minimum(*(ess_of_mean(block <= quantile) for quantile in quantiles))


def _autocorrelations(chains: np.ndarray) -> np.ndarray:
    """(scalar, lag), against the variance within and between chains."""
    count, means = chains.shape[2], chains.mean(axis=2, keepdims=True)
    padded = fft.next_fast_len(2 * count, real=True)
    spectra = fft.rfft(chains - means, padded).view(float)
    power = np.einsum("scf,scf->sf", spectra, spectra) / (chains.shape[1] * count)
    covariances = fft.irfft(power[:, ::2] + power[:, 1::2], padded)[:, :count]
    within = covariances[:, :1] * count / (count - 1)
    correlations = 1 - (within - covariances) / (covariances[:, :1] + means.var(axis=1, ddof=1))
    correlations[:, 0] = np.where(np.isnan(correlations[:, 0]), np.nan, 1)
    return correlations


def _autocorrelation_time(correlations: np.ndarray) -> np.ndarray:
    """Pairs of lags count while their sum is positive, each as no more than the one before."""
    count = max((correlations.shape[1] - 1) // 2, 1)
    even = correlations[:, : 2 * count : 2]
    pairs = even + correlations[:, 1 : 2 * count : 2]
    counted = np.logical_and.accumulate(pairs > 0, axis=1)
    counted[:, -1] = False
    total = np.minimum.accumulate(pairs, axis=1).sum(axis=1, where=counted)
    # Half of the first pair left out reduces the variance for antithetic chains.
    last = np.arange(len(pairs)), counted.sum(axis=1)
    return 2 * total - 1 + np.where(pairs[last] >= 0, even[last], np.maximum(even[last], 0))
