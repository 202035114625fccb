"""What a sampler's function returned, checked: its chains, statistics and gradient counts."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from pplbench.worker.api import Settings, Values
from pplbench.worker.draws import BadDraws

# A sampler may overlook the gradient at its start, or a few that find a first step size.
_LOOSENESS, _SPARE_PER_CHAIN = 0.02, 10


@dataclass(frozen=True)
class Returned:
    chains: np.ndarray
    """Over (chain, draw, dim)."""
    stats: Values
    """Per draw, with the chains end to end."""
    warmup_gradients: float | None
    num_warmup: int

    @classmethod
    def of(cls, result: Any, settings: Settings, dim: int) -> "Returned":
        """A bare second value is the log importance weights."""
        points, stats = result if isinstance(result, tuple) and len(result) == 2 else (result, {})
        many = settings.chains
        leading = (many, settings.num_draws) if many else (settings.num_draws,)
        chains = _points(points, result, (*leading, dim)).reshape(many or 1, -1, dim)
        if not isinstance(stats, Mapping):
            if (shape := np.shape(stats)) != leading:
                raise BadDraws(
                    f"The sampler's second return value has shape {shape}, not {leading}. Return "
                    "a log importance weight per draw, or a dict of arrays with one number per "
                    "draw."
                )
            stats = {"log_weight": stats}
        stats, warmup = dict(stats), None
        if "log_weight" in stats and len(chains) > 1:
            raise BadDraws(
                "Weights are taken for one chain a trial. Resample within your function, or return "
                'all particles as one chain, with "kind": "approximation".'
            )
        if "warmup_gradients" in stats:
            warmup = _counts(stats, "warmup_gradients", (), leading[:-1]).sum()
            stats["gradients"] = _counts(stats, "gradients", leading)
            del stats["warmup_gradients"]
        for name, values in stats.items() if many else ():
            if (shape := np.shape(values)) != leading:
                raise BadDraws(
                    f"The statistics of {name!r} have shape {shape}, not {leading}. Return one "
                    "number for each chain and draw."
                )
            stats[name] = np.ravel(values)
        return cls(chains, stats, warmup, settings.num_warmup)

    def gradients(self, seen: int, complete: bool) -> tuple[int | None, np.ndarray | None]:
        """The trial's, and each iteration's. `seen` were counted, which may not be `complete`."""
        if self.warmup_gradients is None:
            return (seen or None) if complete else None, None
        drawing = self.stats["gradients"].reshape(self.chains.shape[:2]).sum(axis=0, dtype=float)
        told = round(self.warmup_gradients + drawing.sum())
        slack = _LOOSENESS * seen + _SPARE_PER_CHAIN * len(self.chains)
        if seen - told > slack or (complete and told - seen > slack):
            raise BadDraws(
                f"The sampler's `gradients` and `warmup_gradients` add up to {told:,}, but it took "
                f"{'' if complete else 'at least '}{seen:,} from the target. Count every one, or "
                "leave both out. Under jax.vmap, every chain takes as many as the longest loop."
            )
        if not (total := seen if complete else told):
            return None, None
        work = np.concatenate([np.zeros(self.num_warmup), drawing])
        sharing = max(self.num_warmup, 1)
        work[:sharing] += max(total - drawing.sum(), 0) / sharing
        return total, work * (total / work.sum())


def _points(points: Any, result: Any, expected: tuple[int, ...]) -> np.ndarray:
    try:
        points = np.asarray(points, dtype=float)
        found = f"shape {points.shape}" if points.ndim else repr(result)
    except (TypeError, ValueError):
        found = f"a {type(points).__name__} that is no array of numbers"
    if getattr(points, "shape", None) == expected:
        return points
    remedy = "Return one chain after warm-up, as (num_draws, target.dim)."
    if len(expected) == 3:
        remedy = "Return the chains after warm-up, as (num_chains, num_draws, target.dim)."
    elif getattr(points, "ndim", 0) == 3:
        remedy += " For many chains at once, take `num_chains` and set `inference.chains`."
    raise BadDraws(f"The sampler returned {found}, not {expected}. {remedy}")


def _counts(stats: Values, name: str, *shapes: tuple[int, ...]) -> np.ndarray:
    counts = np.asarray(stats.get(name))
    numeric = counts.shape in shapes and counts.dtype.kind in "iuf"
    if numeric and np.all((counts >= 0) & (counts < np.inf)):
        return counts
    raise BadDraws(
        f"The statistic {name!r} is missing, or holds no counts of shape {shapes[0]}. Return "
        "`gradients` for each draw, and `warmup_gradients` as one number for all of warm-up."
    )
