"""A program's pointwise log likelihoods, reduced to what the predictive scores need."""

from collections.abc import Iterator, Sequence

import numpy as np

from pplbench.worker.api import Values
from pplbench.worker.inspection import BadProgram, Inspection
from pplbench.worker.probes import parameters_at

_MOST_UNITS = 2000
_BLOCK_ELEMENTS = 2**21


def chosen_units(units: int) -> np.ndarray:
    """Those that leave-one-out scores, which are the same for all fits."""
    return np.sort(np.random.default_rng(0).permutation(units)[:_MOST_UNITS])


def recorded(inspection: Inspection) -> bool:
    return type(inspection).log_likelihoods is Inspection.log_likelihoods


def at_points(inspection: Inspection, points: Sequence[Values], names: Sequence[str]) -> Values:
    draws = {name: np.stack([point[name] for point in points]) for name in points[0]}
    return {k: np.asarray(v, float) for k, v in inspection.log_likelihoods(draws, names).items()}


def source(
    inspection: Inspection, asked: str | None, centre: np.ndarray | None
) -> tuple[list[str], str | None]:
    """The names that give them, or why none can."""
    names = [asked] if asked else list(inspection.log_lik)
    if asked and asked not in inspection.variables and asked not in inspection.log_lik:
        return [], f"It has no {asked!r}."
    if not names:
        return [], None
    if centre is None or recorded(inspection):
        sizes = [np.prod(each.shape) for k, each in inspection.variables.items() if k in names]
        units = sum(sizes) if len(sizes) == len(names) else np.inf
    else:
        try:
            found = at_points(inspection, [parameters_at(inspection, centre)], names)
        except BadProgram as error:
            return [], str(error)
        if undefined := [name for name in names if np.isnan(found[name]).any()]:
            return [], f"Some elements of {undefined[0]} are NaN. Assign them all."
        units = sum(array.size for array in found.values())
    if units < 2:
        return [], f"{names[0]} is one number. Give one per observation."
    return names, None


def some_units(inspection: Inspection, draws: Values, names: Sequence[str]) -> np.ndarray:
    """Over (unit, draw), for the `chosen_units`. The draws are over (draw, ...)."""
    blocks = _blocks(inspection, draws, names)
    return np.hstack([block[:, chosen_units(block.shape[1])].T for block in blocks])


def sums(inspection: Inspection, draws: Values, names: Sequence[str]) -> list[Values]:
    """For each chain of draws over (chain, draw, ...), the fields of its `Score`."""
    result: list[Values] = []
    for chain in range(len(next(iter(draws.values())))):
        by_draw, by_unit = [], np.array(-np.inf)
        for block in _blocks(inspection, {k: v[chain] for k, v in draws.items()}, names):
            by_draw.append(block.sum(axis=1))
            by_unit = np.logaddexp(by_unit, np.logaddexp.reduce(block, axis=0))
        totals = np.concatenate(by_draw)
        result.append({"log_likelihood": totals, "pointwise": by_unit - np.log(totals.size)})
    return result


def _blocks(inspection: Inspection, draws: Values, names: Sequence[str]) -> Iterator[np.ndarray]:
    """Over (draw, unit), a few draws at a time."""
    start, size = 0, 1  # One draw reveals how many units there are.
    while start < len(next(iter(draws.values()))):
        part = {name: array[start : start + size] for name, array in draws.items()}
        found = part if recorded(inspection) else inspection.log_likelihoods(part, names)
        count = len(next(iter(part.values())))
        block = np.hstack([np.asarray(found[name], float).reshape(count, -1) for name in names])
        yield block
        start, size = start + count, max(1, _BLOCK_ELEMENTS // block.shape[1])
