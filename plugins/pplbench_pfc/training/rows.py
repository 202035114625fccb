"""Readies rows for training. On rounded or repeated values, spikes could gain without limit."""

import numpy as np
from numpy.typing import NDArray

_DENSEST_ATOM = 20.0  # per standard deviation
_COMMON = 10  # A row with so many copies is part of the distribution, and must train too.


def spread_out(rows: NDArray, rng: np.random.Generator) -> NDArray:
    """Each repeated value, moved at random within the cell that it was rounded from."""
    widths = np.column_stack([_cell_widths(column) for column in rows.T])
    return rows + widths * rng.uniform(-0.5, 0.5, rows.shape)


def _cell_widths(column: NDArray) -> NDArray:
    """The column's typical step; more for a value that is so common as to be a spike even so."""
    widths, seen = np.zeros(len(column)), ~np.isnan(column)
    values, place, counts = np.unique(column[seen], return_inverse=True, return_counts=True)
    if len(values) > 1:
        # A gap counts by its rarer end, so neither an outlier nor a common code sets the step.
        weights = np.minimum(counts[1:], counts[:-1])
        step = np.quantile(np.diff(values), 0.5, weights=weights, method="inverted_cdf")
        spread = 1.48 * np.median(np.abs(values - np.median(values)))
        least = counts / counts.sum() * spread / _DENSEST_ATOM
        widths[seen] = np.where(counts > 1, np.maximum(step, least), 0)[place]
    return widths


def held_out(rows: NDArray, share: float, most: int, rng: np.random.Generator) -> NDArray:
    """Which rows to validate on. A row's few copies stay together, or memorising it would pay."""
    filled = np.nan_to_num(rows, nan=np.inf)
    _, kinds, copies = np.unique(filled, axis=0, return_inverse=True, return_counts=True)
    common = copies[kinds.ravel()] >= min(_COMMON, 2 + len(rows) / 20)
    groups = np.where(common, -1 - np.arange(len(rows)), kinds.ravel())
    groups = np.unique(groups, return_inverse=True)[1]
    count = groups.max() + 1
    return rng.permutation(count)[groups] < min(np.ceil(share * count), most, count - 1)


def usual_units(rows: NDArray) -> tuple[NDArray, NDArray]:
    """Each column's centre and scale, by quantiles: a few far values must not squeeze the rest."""
    low, centre, high = np.nan_to_num(np.nanquantile(rows, [0.05, 0.5, 0.95], axis=0))
    return centre, np.where(high > low, (high - low) / 3.29, 1)
