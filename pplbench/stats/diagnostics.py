"""ArviZ's R-hat and ESS, withheld wherever they would flatter a broken sampler."""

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
from pplbench.stats import ensembles
from pplbench.stats.agreement import agreement, arrival
from pplbench.stats.effective_size import ess_of_mean, ess_of_tails
from pplbench.stats.monte_carlo import FALSE_ALARMS
from pplbench.stats.scalars import blocks, scalar_names, variable_of
from pplbench.stats.support import rounding_of

METRICS = ("ess_bulk", "ess_tail", "rhat")
"""Those that a run keeps for each scalar."""
SIZES = ("ess_bulk", "ess_tail", "ess_variance")
_COUPLINGS = ("bulk_excess", "bulk_least", "variance_excess", "variance_least")
_FIGURES = (*SIZES, "rhat", "agreement", "rhat_nested", *_COUPLINGS)
# Vehtari et al. 2021, doi:10.1214/20-BA1221
RHAT_LIMIT = 1.01
ESS_NEEDED = 400

_FEWEST_DRAWS = 4  # ArviZ's minimum
_SPARE = 1.5  # An ESS is noisy, and a short chain's is too high.
_ARRIVAL_SHARE = 0.1  # Of the chances of a false alarm
_SCALARS_OF_A_COPY = 16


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


def diagnose(
    draws: xr.Dataset, variables: Mapping[str, Variable], kind: Kind, size: int = 1
) -> Diagnostics:
    """Diagnose draws over (chain, draw), of which each trial has `size` chains.

    A name that is not in `variables` counts as continuous.
    """
    draws = draws.transpose("chain", "draw", ...)
    described = {str(k): variables.get(str(k)) or variable_of(draws[k]) for k in draws}
    measurable = kind != "point" and draws.sizes["draw"] >= _FEWEST_DRAWS
    chains = _distinct_chains(draws, described) if measurable else []
    duplicates = measurable and len(chains) < draws.sizes["chain"]
    if size > 1 and measurable:  # Their ESS allows for copies, as for any coupling.
        chains = list(range(draws.sizes["chain"]))
        duplicates = duplicates or _near_copies(draws, described)
    found, stuck, constants = {}, False, 0
    for name, variable in described.items():
        figures = found[name] = np.full((len(_FIGURES), draws[name][0, 0].size), np.nan)
        free = np.flatnonzero(np.broadcast_to(variable.free, draws[name].shape[2:]))
        for columns, block in blocks(draws[name], free) if measurable else ():
            block = np.ascontiguousarray(block[chains].transpose(2, 0, 1))
            figures[:, columns], any_stuck, constant = _diagnose_block(
                _steadied(block, draws[name].dtype) if variable.derived else block, variable, size
            )
            stuck, constants = stuck or any_stuck, constants + constant
    values = {}
    for name, figures in (_allowing_for_coupling(found) if size > 1 else found).items():
        template = draws[name].isel(chain=0, draw=0, drop=True).expand_dims(metric=list(_FIGURES))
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

    figure = "rhat_nested" if result.defined("rhat_nested").size else "rhat"
    rhat = result.flat(figure)
    if (apart := result.flat("agreement") * result.defined(figure).size < FALSE_ALARMS).any():
        worst = np.where(apart, rhat, 0).argmax()
        return Convergence("chains_disagree", figure, name_of(worst), float(rhat[worst]))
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


def _near_copies(draws: xr.Dataset, variables: Mapping[str, Variable]) -> bool:
    """A trial's chains start a little apart, so that even copies differ."""
    tables = [
        draws[name].to_numpy().reshape(*draws[name].shape[:2], -1)[..., :_SCALARS_OF_A_COPY]
        for name, variable in variables.items()
        if not variable.discrete
    ]
    return bool(tables) and ensembles.in_lockstep(np.concatenate(tables, axis=2, dtype=float))


def _allowing_for_coupling(found: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    figures = np.hstack(list(found.values()))
    couplings = figures[-len(_COUPLINGS) :]
    bulk, variance = ensembles.discounts(*couplings[:2]), ensembles.discounts(*couplings[2:])
    figures[: len(SIZES)] /= [bulk, np.maximum(bulk, variance), variance]
    ends = np.cumsum([part.shape[1] for part in found.values()])
    return dict(zip(found, np.split(figures, ends[:-1], axis=1), strict=True))


def _steadied(block: np.ndarray, dtype: Any) -> np.ndarray:
    """Scalars that vary by rounding alone become constant."""
    first = block[:, :1, :1]
    with np.errstate(invalid="ignore"):
        steady = (np.abs(block - first) <= rounding_of(first, dtype)).all(axis=(1, 2))
    return np.where((steady & np.isfinite(first.ravel()))[:, None, None], first, block)


def _diagnose_block(
    block: np.ndarray, variable: Variable, size: int
) -> tuple[np.ndarray, bool, int]:
    """For (scalar, chain, draw): the figures, whether any is stuck, and how many are constant."""
    finite = np.isfinite(block).all(axis=(1, 2))
    still = (block == block[:, :, :1]).all(axis=2) & finite[:, None]
    constant = still.all(axis=1) & (block[:, :, 0] == block[:, :1, 0]).all(axis=1)
    frozen_apart = still.all(axis=1) & ~constant
    # A discrete chain may rightly stay in a near-certain state. A continuous one never does,
    # unless it is one of many short ones.
    still_trials = still.reshape(len(block), -1, size).mean(axis=2) > 0.5
    stuck = frozen_apart if variable.discrete or variable.derived else still_trials.any(axis=1)
    figures = np.full((len(_FIGURES), len(block)), np.nan)
    if (moving := finite & ~still.all(axis=1)).any():
        for name, row in _figures(block if moving.all() else block[moving], variable, size).items():
            figures[_FIGURES.index(name), moving] = row
    figures[: len(SIZES), stuck] = np.nan
    for name, worst in {"rhat": np.inf, "rhat_nested": np.inf, "agreement": 0}.items():
        if size > 1 or name != "rhat_nested":
            figures[_FIGURES.index(name), frozen_apart] = worst
    return figures, bool(stuck.any()), int(constant.sum())


def _figures(block: np.ndarray, variable: Variable, size: int) -> dict[str, np.ndarray]:
    if variable.support == "categorical":
        worst = [_worst_indicator(scalar, size) for scalar in block]
        return {name: np.array([each[name] for each in worst]) for name in worst[0]}
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")
        # ArviZ's "bulk" and "rank" are these steps, but would each rank every scalar afresh.
        count = block.shape[2]
        halves = np.delete(block, count // 2, axis=2) if count % 2 else block
        scores = squares = _normal_scores(halves)
        bulk = ess_of_mean(scores)
        # Quantiles and distances from the median degenerate on two values.
        tail = variance = bulk
        if variable.support != "binary":
            tail = ess_of_tails(block)
            deviations = block - block.mean(axis=(1, 2), keepdims=True)
            squares = np.square(deviations / np.abs(deviations).max(axis=(1, 2), keepdims=True))
            variance = ess_of_mean(squares)
        figures = dict(zip(SIZES, (bulk, tail, variance), strict=True))
        if size > 1:
            rows = (
                ensembles.coupling(scores, size, bulk),
                ensembles.coupling(squares, size, variance),
            )
            figures |= zip(_COUPLINGS, np.vstack(rows), strict=True)
        if block.shape[1] == 1:
            return figures
        between = _between_chains(scores, size)
        if not variable.discrete:
            folded = _normal_scores(np.abs(halves - np.median(halves, axis=(1, 2), keepdims=True)))
            of_scale = _between_chains(folded, size)
            p_value = 2 * np.minimum(between["agreement"], of_scale["agreement"])
            between = {k: np.fmax(between[k], of_scale[k]) for k in between} | {
                "agreement": p_value
            }
    return figures | between


def _between_chains(scores: np.ndarray, size: int) -> dict[str, np.ndarray]:
    """R-hat and its p-value. One under the usual limit is too small to matter, however sure."""
    figures = {"rhat": (rhat := array_stats.rhat(scores, method="split"))}
    if size > 1:
        rhat = figures["rhat_nested"] = ensembles.nested_rhat(scores, size)
    p_value = np.ones(len(scores))
    if (high := rhat >= RHAT_LIMIT).any():
        doubted = scores[high]
        apart, late = (
            ensembles.ensemble_agreement(doubted, size)
            if size > 1
            else (agreement(doubted), arrival(doubted))
        )
        p_value[high] = np.minimum(apart / (1 - _ARRIVAL_SHARE), late / _ARRIVAL_SHARE)
    return figures | {"agreement": p_value}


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


def _worst_indicator(scalar: np.ndarray, size: int) -> dict[str, float]:
    indicators = (scalar == np.unique(scalar)[:, None, None]).astype(float)
    figures = _figures(indicators, Variable(support="binary"), size)
    if "agreement" in figures:
        figures["agreement"] *= len(indicators)
    lower_is_worse = (*SIZES, "agreement")
    return {k: row.min() if k in lower_is_worse else row.max() for k, row in figures.items()}
