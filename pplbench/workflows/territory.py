"""Has an automatic reference missed a part of the posterior, where other draws lie?"""

import logging
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import xarray as xr

from pplbench.execution.cache import writable_cache
from pplbench.plan.entries import Entry
from pplbench.plan.references import scouts
from pplbench.records.json_form import from_json
from pplbench.records.models import Variable
from pplbench.stats.regions import FEWEST_STRAYS, Hull, Weight, weigh
from pplbench.stats.support import all_finite
from pplbench.stats.unconstrained import Arrays
from pplbench.store.archives import Archives
from pplbench.worker.files import digest
from pplbench.workflows.side_runs import SideRuns
from pplbench.workflows.spaces import Unweighable, space_of

logger = logging.getLogger(__name__)

_LANDMARKS, _MOST_NUMBERS = 2000, 4_000_000
_MOST_CHAINS, _STRAYS_PER_CHAIN = 24, 400


def landmarks(draws: xr.Dataset, variables: Mapping[str, Variable]) -> Arrays | None:
    """Enough of a reference's draws to show where it has been. None if that tells nothing."""
    if not variables or any(each.discrete and not each.derived for each in variables.values()):
        return None
    scalars = sum(math.prod(variable.shape) for variable in variables.values())
    count = draws.sizes["chain"] * draws.sizes["draw"]
    step = math.ceil(count / np.clip(_MOST_NUMBERS // scalars, 200, _LANDMARKS))
    return {k: draws[k].to_numpy().reshape(count, *v.shape)[::step] for k, v in variables.items()}


class Origin(NamedTuple):
    """What made a reference, and its name in the cache."""

    entry: Entry
    key: str


@dataclass(frozen=True)
class Territory:
    """What is found out is kept beside the cached reference, and holds for every later run."""

    runs: SideRuns
    origin: Origin

    @property
    def faults(self) -> Sequence[str]:
        return (self._cache.outline(f"{self.origin.key}-faults") or {}).get("faults", ())

    def forget(self) -> None:
        for file in self._cache.path.glob(f"{self.origin.key}-*.npz"):
            file.unlink()

    def scout(self) -> None:
        """Send short chains from far apart. Those that get lost on the way accuse nobody."""
        whole = f"{self.origin.key}-scouted"
        # A race may cut this short, and other runs must not rest on that.
        mark = f"{whole}-briefly" if self.runs.executor.conditions.get("paced") else whole
        if self._cache.has(whole) or self._cache.has(mark) or not self._landmarks:
            return
        for scout in scouts(self.origin.entry):
            with self.runs.folder(scout) as folder:
                self.runs.run(scout, folder, "scouting")
                done = min(folder.missing_trials(range(scout.trials)), default=scout.trials)
                draws = folder.draws(done) if done else None
            if draws and all_finite(draws, self.runs.data.variables):
                self.challenge(self.runs.data.relabelled(draws), "Chains that started far apart")
        self._cache.write(mark, {})

    def challenge(self, draws: xr.Dataset, whose: str) -> str | None:
        """Adds to `faults` if these draws show one. Returns any doubt that it could not settle."""
        if self.faults or not (chains := self._strays(draws)):
            return None
        name = f"{self.origin.key}-{digest(chains)[:16]}"
        if not self._cache.has(name):
            logger.warning("%s reach where the reference has no draws. Weighing that.", whose)
            self._cache.write(name, self._weigh(chains))
        weight = from_json(self._cache.read(name), Weight)
        if weight.real:
            fault = (
                f"The reference misses a region with about {100 * weight.mass:.2g}% of the "
                f"posterior's mass, so no fit is judged by it. {whose} lie there. Give a moments "
                "file that covers all modes."
            )
            self._cache.write(f"{self.origin.key}-faults", {"faults": [fault]})
            logger.warning("%s", fault)
        if weight.real or weight.complete:
            return None
        return f"{whose} reach where the reference has none, and that region could not be weighed."

    def _strays(self, draws: xr.Dataset) -> list[Arrays]:
        """Some from each chain that has any, if there are enough to weigh."""
        if not self._landmarks:
            return []
        hull, found = Hull(self._table(self._landmarks)), []
        for number in range(draws.sizes["chain"]):
            chain = {name: draws[name].to_numpy()[number] for name in self._landmarks}
            if (rows := np.flatnonzero(hull.strays(self._table(chain)))).size:
                rows = rows[:: math.ceil(rows.size / _STRAYS_PER_CHAIN)]
                found.append((rows.size, {name: array[rows] for name, array in chain.items()}))
        found = sorted(found, key=lambda pair: -pair[0])[:_MOST_CHAINS]
        enough = sum(count for count, _ in found) >= FEWEST_STRAYS
        return [chain for _, chain in found] if enough else []

    def _table(self, draws: Arrays) -> np.ndarray:
        """Scales are logged, or a region near 0 would look tiny."""
        variables = self.runs.data.variables
        with np.errstate(all="ignore"):
            parts = [
                np.log(x) if variables[k].support == "positive" else x for k, x in draws.items()
            ]
        return np.hstack([part.reshape(len(part), -1) for part in parts], dtype=float)

    def _weigh(self, chains: Sequence[Arrays]) -> Weight:
        """Each chain may have a mode to itself, or all may share one."""
        assert self._landmarks
        try:
            with np.errstate(all="ignore"):
                space = space_of(self.runs, self.origin.entry, self._landmarks)
                located = space.locate([self._landmarks, *chains])
                own, *groups = [points[np.isfinite(points).all(axis=1)] for points in located]
                if 2 * len(own) < len(located[0]):
                    raise Unweighable("the variables do not determine the program's parameters")
                pooled = [np.vstack(groups)] * (len(groups) > 1)
                return weigh(own, [*groups, *pooled], space.log_density)
        except Unweighable as error:
            logger.info("A region could not be weighed: %s", error)
            return Weight(0.0, real=False, complete=False)

    @cached_property
    def _landmarks(self) -> Arrays | None:
        return self._cache.read(self.origin.key)["landmarks"]

    @property
    def _cache(self) -> Archives:
        return Archives(writable_cache("references"))
