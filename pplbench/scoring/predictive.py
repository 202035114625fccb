"""Predictive scores of draws on test data, in blocks that stay in the processor's cache."""

import math
from array import array as growing_array
from collections.abc import Iterator
from itertools import chain

import numpy as np
import xarray as xr

from pplbench.models.base import Model
from pplbench.records.result import LeaveOneOut
from pplbench.stats.importance import FEWEST_DRAWS, leave_one_out
from pplbench.stats.predictive import Score, log_column_sums
from pplbench.worker.likelihoods import chosen_units

_BLOCK_ELEMENTS = 2**18
_BLOCK_ROWS = 2**12
_MOST_DRAWS = 4000

Sums = tuple[np.ndarray, np.ndarray]
"""As `Model.likelihood_sums` gives them."""


def score(model: Model, draws: xr.Dataset, data: xr.Dataset) -> Score:
    """Score `draws`, over `draw` or over `chain` and `draw`, in bounded memory."""
    leading = [draws.sizes[dim] for dim in ("chain", "draw") if dim in draws.sizes]
    draws = pool_chains(_in_order_of(data, draws))
    totals = np.zeros(draws.sizes["draw"])
    pointwise = growing_array("d")  # Joining blocks at the end would double its memory.
    for rows in _row_blocks(model, data):
        by_draw, by_unit = own_sums(model, draws, rows) or _sums(model, draws, rows)
        with np.errstate(invalid="ignore"):
            totals += by_draw
        pointwise.frombytes(np.asarray(by_unit - np.log(totals.size), float).tobytes())
    return Score(totals.reshape(leading), np.frombuffer(pointwise))


def leave_one_out_of(model: Model, draws: xr.Dataset, data: xr.Dataset) -> LeaveOneOut:
    """On some of the draws over (chain, draw), and on units that are the same for all fits."""
    draws = thinned(draws)
    if draws.sizes["draw"] < FEWEST_DRAWS:
        return LeaveOneOut()
    if model.row_dim:
        data = data.isel({model.row_dim: chosen_units(data.sizes[model.row_dim])})
    parts = _draw_blocks(model, draws, data)
    chosen = chosen_units((first := next(parts)).shape[1])
    return leave_one_out(np.hstack([part[:, chosen].T for part in chain([first], parts)]))


def thinned(draws: xr.Dataset) -> xr.Dataset:
    """As many of the draws over (chain, draw) as leave-one-out needs, along `draw`."""
    step = math.ceil(draws.sizes["chain"] * draws.sizes["draw"] / _MOST_DRAWS)
    return pool_chains(draws.isel(draw=slice(None, None, step)))


def pool_chains(draws: xr.Dataset) -> xr.Dataset:
    """All chains end to end along `draw`, which comes first."""
    draws = draws.drop_vars(["chain", "draw"], errors="ignore")
    if "chain" not in draws.sizes:
        return draws.transpose("draw", ...)
    pooled = {
        name: (array.dims[1:], array.to_numpy().reshape(-1, *array.shape[2:]))
        for name, array in draws.transpose("chain", "draw", ...).data_vars.items()
    }
    return xr.Dataset(pooled, coords=draws.coords, attrs=draws.attrs)


def own_sums(model: Model, draws: xr.Dataset, data: xr.Dataset) -> Sums | None:
    """The model's shortcut, unless a subclass has since replaced the likelihood that it sums."""
    for owner in type(model).__mro__:
        if "likelihood_sums" in vars(owner):
            return model.likelihood_sums(draws, data)
        if "log_likelihood" in vars(owner):
            break
    return None


def _in_order_of(data: xr.Dataset, draws: xr.Dataset) -> xr.Dataset:
    """Models match by position along a dim, so labels that both sides have must line up."""
    for dim, labels in data.indexes.items():
        own = draws.indexes.get(dim, labels)
        if not own.equals(labels) and len(own) == len(labels) and set(own) == set(labels):
            draws = draws.sel({dim: labels})
    return draws


def _row_blocks(model: Model, data: xr.Dataset) -> Iterator[xr.Dataset]:
    dim = model.row_dim
    if dim is None or data.sizes[dim] <= _BLOCK_ROWS:
        yield data
        return
    for start in range(0, data.sizes[dim], _BLOCK_ROWS):
        yield data.isel({dim: slice(start, start + _BLOCK_ROWS)})


def _sums(model: Model, draws: xr.Dataset, data: xr.Dataset) -> Sums:
    by_draw, by_unit = [], np.array(-np.inf)
    for block in _draw_blocks(model, draws, data):
        with np.errstate(invalid="ignore"):
            by_draw.append(block.sum(axis=1))
            by_unit = np.logaddexp(by_unit, log_column_sums(block))
    return np.concatenate(by_draw), by_unit


def _draw_blocks(model: Model, draws: xr.Dataset, data: xr.Dataset) -> Iterator[np.ndarray]:
    """Log likelihoods over (draw, unit), a few draws at a time."""
    per_draw = sum(array.size for array in draws.data_vars.values()) // draws.sizes["draw"]
    start, size = 0, 1  # One draw reveals how many units there are.
    while start < draws.sizes["draw"]:
        part = draws.isel(draw=slice(start, start + size))
        result = model.log_likelihood(part, data)
        count = part.sizes["draw"]
        if not isinstance(result, xr.DataArray) or result.sizes.get("draw") != count:
            raise ValueError(
                f"{type(model).__name__}.log_likelihood must return a DataArray over (draw, test "
                f"unit) with {count} draws, not {getattr(result, 'sizes', type(result).__name__)}."
            )
        axis = result.get_axis_num("draw")
        block = np.moveaxis(result.to_numpy(), axis, 0).reshape(count, -1).astype(float, copy=False)
        yield block
        start += count
        size = max(1, _BLOCK_ELEMENTS // max(1, block.shape[1], per_draw // 16))
