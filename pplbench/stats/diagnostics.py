"""R-hat and ESS from ArviZ, withheld wherever they would flatter a broken sampler."""

import hashlib
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import xarray as xr
from arviz_stats.base import array_stats
from scipy.special import ndtri

from pplbench.records.models import Variable
from pplbench.records.plugins import Kind
from pplbench.records.result import Convergence, Spread
from pplbench.stats.agreement import agreement, arrival
from pplbench.stats.monte_carlo import FALSE_ALARMS
from pplbench.stats.scalars import blocks, scalar_names, variable_of
from pplbench.stats.support import rounding_of

METRICS = ("ess_bulk", "ess_tail", "rhat")
"""Those that a run keeps for each scalar."""
SIZES = ("ess_bulk", "ess_tail", "ess_variance")
_FIGURES = (*SIZES, "rhat", "agreement")
# Vehtari et al. 2021, doi:10.1214/20-BA1221
RHAT_LIMIT = 1.01
ESS_NEEDED = 400

_FEWEST_DRAWS = 4  # ArviZ's minimum
_SPARE = 1.5  # An ESS is noisy, and a short chain's is too high.
_ARRIVAL_SHARE = 0.1  # Of the chances of a false alarm


@dataclass(frozen=True)
class Diagnostics:
    figures: xr.Dataset
    """Each variable over `metric` and its own dims; NaN where a figure is undefined."""
    stuck: bool
    duplicate_chains: bool
    constants: int
    """Scalars that kept one value in all chains, though the model does not fix them."""
    convergence: Convergence = field(default_factory=Convergence)

    @property
    def converged(self) -> bool:
        return self.convergence.cause is None

    @property
    def values(self) -> xr.Dataset:
        return self.figures.sel(metric=list(METRICS)) if self.figures else self.figures

    @property
    def least_ess(self) -> float:
        return min(self.defined(metric).min(initial=np.inf) for metric in SIZES)

    def flat(self, metric: str) -> np.ndarray:
        parts = [array.sel(metric=metric).to_numpy().ravel() for array in self.figures.values()]
        return np.concatenate([np.empty(0), *parts])

    def defined(self, metric: str) -> np.ndarray:
        """The figures of all scalars that have one."""
        figures = self.flat(metric)
        return figures[~np.isnan(figures)]

    def spread(self, metric: str, per: float = 1) -> Spread:
        if not (figures := self.defined(metric) / per).size:
            return Spread()
        return Spread(figures.min(), float(np.median(figures)), figures.max())

    def iterations_needed(self, iterations: int) -> int:
        """For chains of this length that have not converged, if slowness is all that ails them."""
        shortfall = ESS_NEEDED / min(self.least_ess, ESS_NEEDED)
        needed = max(iterations * max(_SPARE * shortfall, 2), ESS_NEEDED)
        return int(float(f"{needed:.2g}"))


def diagnose(draws: xr.Dataset, variables: Mapping[str, Variable], kind: Kind) -> Diagnostics:
    """Diagnose draws over (chain, draw). A name that is not in `variables` counts as continuous."""
    draws = draws.transpose("chain", "draw", ...)
    described = {str(k): variables.get(str(k)) or variable_of(draws[k]) for k in draws}
    measurable = kind != "point" and draws.sizes["draw"] >= _FEWEST_DRAWS
    chains = _distinct_chains(draws, described) if measurable else []
    duplicates = measurable and len(chains) < draws.sizes["chain"]
    values, stuck, constants = {}, False, 0
    for name, variable in described.items():
        template = draws[name].isel(chain=0, draw=0, drop=True).expand_dims(metric=list(_FIGURES))
        figures = np.full((len(_FIGURES), template[0].size), np.nan)
        free = np.flatnonzero(np.broadcast_to(variable.free, template.shape[1:]))
        for columns, block in blocks(draws[name], free) if measurable else ():
            block = np.ascontiguousarray(block[chains].transpose(2, 0, 1))
            figures[:, columns], any_stuck, constant = _diagnose_block(
                _steadied(block, draws[name].dtype) if variable.derived else block, variable
            )
            stuck, constants = stuck or any_stuck, constants + constant
        values[name] = template.copy(data=figures.reshape(template.shape))
    result = Diagnostics(xr.Dataset(values), stuck, duplicates, constants)
    if not measurable:
        short = Convergence("too_short", "draws", value=draws.sizes["draw"])
        return replace(result, convergence=short) if kind == "chains" else result
    # Some derived quantities may be constant by design, but not all that there is to see.
    if not result.defined("ess_bulk").size:
        derived = any(v.derived and not v.discrete for v in described.values())
        result = replace(result, stuck=stuck or derived)
    return replace(result, convergence=_convergence(result, described, kind))


def _convergence(result: Diagnostics, variables: Mapping[str, Variable], kind: Kind) -> Convergence:
    def name_of(index: np.intp) -> str:
        return [scalar for k, v in variables.items() for scalar in scalar_names(k, v)][index]

    rhat = result.flat("rhat")
    if (apart := result.flat("agreement") * result.defined("rhat").size < FALSE_ALARMS).any():
        worst = np.where(apart, rhat, 0).argmax()
        return Convergence("chains_disagree", "rhat", name_of(worst), float(rhat[worst]))
    # An approximation's draws are independent by construction, so its ESS proves nothing.
    if kind == "chains" and (least := result.least_ess) < ESS_NEEDED:
        figure = next(metric for metric in SIZES if least in result.flat(metric))
        return Convergence("too_short", figure, name_of(np.nanargmin(result.flat(figure))), least)
    return Convergence()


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
    figures = np.full((len(_FIGURES), len(block)), np.nan)
    if (moving := finite & ~still.all(axis=1)).any():
        figures[:, moving] = _figures(block if moving.all() else block[moving], variable)
    figures[: len(SIZES), stuck] = np.nan
    figures[len(SIZES) :, frozen_apart] = [[np.inf], [0]]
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
        tail = variance = bulk
        if variable.support != "binary":
            tail = array_stats.ess(block, method="tail", prob=(0.05, 0.95))
            deviations = block - block.mean(axis=(1, 2), keepdims=True)
            deviations /= np.abs(deviations).max(axis=(1, 2), keepdims=True)
            variance = array_stats.ess(np.square(deviations), method="mean")
        if block.shape[1] == 1:
            return np.stack([bulk, tail, variance, *np.full((2, len(block)), np.nan)])
        rhat, p_value = _split_rhat(scores)
        if not variable.discrete:
            folded = _normal_scores(np.abs(halves - np.median(halves, axis=(1, 2), keepdims=True)))
            of_scale, of_scale_p = _split_rhat(folded)
            rhat, p_value = np.fmax(rhat, of_scale), 2 * np.minimum(p_value, of_scale_p)
    return np.stack([bulk, tail, variance, rhat, p_value])


def _split_rhat(scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """With its p-value. One under the usual limit is too small to matter, however sure."""
    rhat, p_value = array_stats.rhat(scores, method="split"), np.ones(len(scores))
    if (high := rhat >= RHAT_LIMIT).any():
        p_value[high] = np.minimum(
            agreement(scores[high]) / (1 - _ARRIVAL_SHARE), arrival(scores[high]) / _ARRIVAL_SHARE
        )
    return rhat, p_value


def _normal_scores(block: np.ndarray) -> np.ndarray:
    """Each scalar's draws, rank-normalised over all its chains with Blom's offset."""
    # SciPy's `rankdata` gives the same, but its stable sort takes several times as long.
    values = block.reshape(len(block), -1)
    count, order = values.shape[1], values.argsort(axis=1)
    ordered, places = np.take_along_axis(values, order, axis=1), np.arange(count)
    edges = np.pad(ordered[:, 1:] != ordered[:, :-1], [(0, 0), (1, 1)], constant_values=True)
    first = np.maximum.accumulate(places * edges[:, :-1], axis=1)
    last = np.minimum.accumulate(np.where(edges[:, 1:], places, count)[:, ::-1], axis=1)[:, ::-1]
    by_mean_rank = ndtri((np.arange(2, 2 * count + 1) / 2 - 3 / 8) / (count + 1 / 4))
    scores = np.empty(values.shape)
    np.put_along_axis(scores, order, by_mean_rank[first + last], axis=1)
    return scores.reshape(block.shape)


def _worst_indicator(scalar: np.ndarray) -> np.ndarray:
    indicators = (scalar == np.unique(scalar)[:, None, None]).astype(float)
    *sizes, rhat, p_value = _figures(indicators, Variable(support="binary"))
    return np.array([*np.min(sizes, axis=1), rhat.max(), p_value.min() * p_value.size])
