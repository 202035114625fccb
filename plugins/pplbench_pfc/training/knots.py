"""Where the splines of multivariate leaves start."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr, ndtri

from ..architecture import LEAST_WIDTH, LOG_SLOPES

_ROWS_BEYOND = 3  # the outer knots
_MARGIN = 2.0  # An identity must reach past normal rows: any bend spoils a tight correlation.


def starting_splines(rows: NDArray, bins: int, normalising: bool) -> tuple[NDArray, NDArray]:
    """Raw splines with knots at quantiles, and the rows that come out of them."""
    # The other leaves start in Stan's and NumPyro's workers too, which should not load PyTorch.
    import torch

    from ..transforms import through
    from ..warp import Warp

    rows = np.array(rows, float)
    raw = np.array([_spline(x[~np.isnan(x)], bins, normalising) for x in rows.T])
    return raw, through([Warp(torch.from_numpy(raw))], torch.from_numpy(rows))[0].numpy()


def _spline(x: NDArray, bins: int, normalising: bool) -> NDArray:
    even = np.linspace(-1, 1, bins + 1)
    scores = -ndtri(min(_ROWS_BEYOND / max(len(x), 1), 0.2)) * even * (0.6 + 0.4 * even**2)
    knots = np.quantile(x, ndtr(scores)) if len(x) else scores
    if not normalising:
        knots[[0, -1]] += (-_MARGIN, _MARGIN)
    widths = np.maximum(np.diff(knots), 1.1 * LEAST_WIDTH)
    secants = np.pad(np.log(np.diff(scores) / widths), 1, mode="edge")
    logs = normalising * (secants[1:] + secants[:-1]) / 2
    bound = np.where(logs < 0, *LOG_SLOPES)
    slopes = bound * np.arctanh(np.minimum(logs / bound, 0.95))
    return np.concatenate([[knots[bins // 2]], np.log(widths - LEAST_WIDTH), slopes])
