"""R-hat and ESS from ArviZ, withheld wherever they would flatter a broken sampler."""

import hashlib
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import xarray as xr
from arviz_stats.base import array_stats
from scipy.special import ndtri
from scipy.stats import rankdata

from pplbench.records.models import Variable
from pplbench.records.plugins import Kind
from pplbench.records.result import Spread
from pplbench.stats.scalars import blocks
from pplbench.stats.support import rounding_of

METRICS = ("ess_bulk", "ess_tail", "rhat")
# Vehtari et al. 2021, doi:10.1214/20-BA1221
RHAT_LIMIT = 1.01
ESS_NEEDED = 400

_FEWEST_DRAWS = 4  # ArviZ's minimum


@dataclass(frozen=True)
class Diagnostics:
    values: xr.Dataset
    """Each variable over `metric` and its own dims; NaN where a figure is undefined."""
    stuck: bool
    duplicate_chains: bool
    constants: int
    """Scalars that kept one value in all chains, though the model does not fix them."""
    converged: bool = True

    def defined(self, metric: str) -> np.ndarray:
        """The figures of all scalars that have one."""
        parts = [array.sel(metric=metric).to_numpy().ravel() for array in self.values.values()]
        figures = np.concatenate([np.empty(0), *parts])
        return figures[~np.isnan(figures)]

    def spread(self, metric: str, per: float = 1) -> Spread:
        if not (figures := self.defined(metric) / per).size:
            return Spread()
        return Spread(figures.min(), float(np.median(figures)), figures.max())


def diagnose(draws: xr.Dataset, variables: Mapping[str, Variable], kind: Kind) -> Diagnostics:
    """Diagnose draws over (chain, draw). A name that is not in `variables` counts as continuous."""
    draws = draws.transpose("chain", "draw", ...)
    described = {str(name): variables.get(str(name), Variable()) for name in draws}
    measurable = kind != "point" and draws.sizes["draw"] >= _FEWEST_DRAWS
    chains = _distinct_chains(draws, described) if measurable else []
    duplicates = measurable and len(chains) < draws.sizes["chain"]
    values, stuck, constants = {}, False, 0
    for name, variable in described.items():
        template = draws[name].isel(chain=0, draw=0, drop=True).expand_dims(metric=list(METRICS))
        figures = np.full((len(METRICS), template[0].size), np.nan)
        free = np.flatnonzero(np.broadcast_to(variable.free, template.shape[1:]))
        for columns, block in blocks(draws[name], free) if measurable else ():
            block = np.ascontiguousarray(block[chains].transpose(2, 0, 1))
            figures[:, columns], any_stuck, constant = _diagnose_block(
                _steadied(block, draws[name].dtype) if variable.derived else block, variable
            )
            stuck, constants = stuck or any_stuck, constants + constant
        values[name] = template.copy(data=figures.reshape(template.shape))
    result = Diagnostics(xr.Dataset(values), stuck, duplicates, constants)
    # Some derived quantities may be constant by design, but not all that there is to see.
    if measurable and not result.defined("ess_bulk").size:
        derived = any(v.derived and not v.discrete for v in described.values())
        result = replace(result, stuck=stuck or derived)
    return replace(result, converged=kind == "point" or _converged(result, kind, measurable))


def _converged(result: Diagnostics, kind: Kind, measurable: bool) -> bool:
    if (result.defined("rhat") >= RHAT_LIMIT).any():
        return False
    # An approximation's draws are independent by construction, so its ESS proves nothing.
    enough = all((result.defined(ess) >= ESS_NEEDED).all() for ess in ("ess_bulk", "ess_tail"))
    return kind != "chains" or (measurable and enough)


def _distinct_chains(draws: xr.Dataset, variables: Mapping[str, Variable]) -> list[int]:
    """The first of each set of equal chains. Second halves also expose chains that coalesced."""
    all_discrete = all(variable.discrete for variable in variables.values())
    first: dict[object, int] = {}
    for chain in range(draws.sizes["chain"]):
        halves = [array.to_numpy()[chain, draws.sizes["draw"] // 2 :] for array in draws.values()]
        if all_discrete and all((half == half[0]).all() for half in halves):
            first[chain] = chain  # Independent chains do rest in the same state.
            continue
        hashed = hashlib.sha256()
        for half in halves:
            hashed.update(half.tobytes())
        first.setdefault(hashed.digest(), chain)
    return list(first.values())


def _steadied(block: np.ndarray, dtype: Any) -> np.ndarray:
    """Scalars that vary by rounding alone become constant."""
    first = block[:, :1, :1]
    with np.errstate(invalid="ignore"):
        steady = (np.abs(block - first) <= rounding_of(first, dtype)).all(axis=(1, 2))
    return np.where((steady & np.isfinite(first.ravel()))[:, None, None], first, block)


def _diagnose_block(block: np.ndarray, variable: Variable) -> tuple[np.ndarray, bool, int]:
    """For (scalar, chain, draw): the figures, whether any is stuck, and how many are constant."""
    finite = np.isfinite(block).all(axis=(1, 2))
    still = (block == block[:, :, :1]).all(axis=2) & finite[:, None]
    constant = still.all(axis=1) & (block[:, :, 0] == block[:, :1, 0]).all(axis=1)
    frozen_apart = still.all(axis=1) & ~constant
    # A discrete chain may rightly stay in a near-certain state. A continuous one never does.
    stuck = frozen_apart if variable.discrete or variable.derived else still.any(axis=1)
    figures = np.full((len(METRICS), len(block)), np.nan)
    if (moving := finite & ~still.all(axis=1)).any():
        figures[:, moving] = _figures(block if moving.all() else block[moving], variable)
    figures[:2, stuck] = np.nan
    figures[2, frozen_apart] = np.inf
    return figures, bool(stuck.any()), int(constant.sum())


def _figures(block: np.ndarray, variable: Variable) -> np.ndarray:
    if variable.support == "categorical":
        return np.column_stack([_worst_indicator(scalar) for scalar in block])
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")
        # ArviZ's "bulk" and "rank" are these steps, but would each rank every scalar afresh.
        count = block.shape[2]
        halves = np.delete(block, count // 2, axis=2) if count % 2 else block
        scores = _normal_scores(halves)
        bulk = array_stats.ess(scores, method="mean")
        # Quantiles and distances from the median degenerate on two values.
        two_valued = variable.support == "binary"
        tail = bulk if two_valued else array_stats.ess(block, method="tail", prob=(0.05, 0.95))
        if block.shape[1] == 1:
            return np.stack([bulk, tail, np.full(len(block), np.nan)])
        rhat = array_stats.rhat(scores, method="split")
        if not variable.discrete:
            folded = _normal_scores(np.abs(halves - np.median(halves, axis=(1, 2), keepdims=True)))
            rhat = np.fmax(rhat, array_stats.rhat(folded, method="split"))
    return np.stack([bulk, tail, rhat])


def _normal_scores(block: np.ndarray) -> np.ndarray:
    """Each scalar's draws, rank-normalised over all its chains with Blom's offset."""
    ranks = rankdata(block.reshape(len(block), -1), axis=1)
    return ndtri((ranks - 3 / 8) / (ranks.shape[1] + 1 / 4)).reshape(block.shape)


def _worst_indicator(scalar: np.ndarray) -> np.ndarray:
    indicators = (scalar == np.unique(scalar)[:, None, None]).astype(float)
    bulk, tail, rhat = _figures(indicators, Variable(support="binary"))
    return np.array([bulk.min(), tail.min(), rhat.max()])
