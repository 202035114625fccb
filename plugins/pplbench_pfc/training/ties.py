"""Rounded and repeated values have no density, and a fit could gain without limit by spikes."""

import numpy as np
from numpy.typing import NDArray

_DENSEST_ATOM = 20.0  # per standard deviation


def spread_out(rows: NDArray, rng: np.random.Generator) -> NDArray:
    """Each repeated value, moved at random within the cell that it was rounded from."""
    widths = np.column_stack([_cell_widths(column) for column in rows.T])
    return rows + widths * rng.uniform(-0.5, 0.5, rows.shape)


def _cell_widths(column: NDArray) -> NDArray:
    """The column's typical step; more for a value that is so common as to be a spike even so."""
    widths, seen = np.zeros(len(column)), ~np.isnan(column)
    values, place, counts = np.unique(column[seen], return_inverse=True, return_counts=True)
    if len(values) > 1:
        gaps = np.pad(np.diff(values), 1, mode="edge")
        step = np.median(np.maximum(gaps[1:], gaps[:-1])[place])
        least = counts / counts.sum() * column[seen].std() / _DENSEST_ATOM
        widths[seen] = np.where(counts > 1, np.maximum(step, least), 0)[place]
    return widths


def held_out(rows: NDArray, share: float, most: int, rng: np.random.Generator) -> NDArray:
    """Which rows to validate on. Copies of a row stay together, or memorising it would pay."""
    kinds = np.unique(np.nan_to_num(rows, nan=np.inf), axis=0, return_inverse=True)[1].ravel()
    count = kinds.max() + 1
    return rng.permutation(count)[kinds] < min(np.ceil(share * count), most, count - 1)
