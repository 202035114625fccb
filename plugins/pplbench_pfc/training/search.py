"""Chooses a circuit's regions, units and splines on held-out rows, and fits it."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from typing import TypeVar

import numpy as np
import torch
from numpy.typing import NDArray

from ..architecture import Architecture, region_graph
from ..regions import RegionGraph
from . import start
from .em import Em, train
from .moves import Parameters

Setting = TypeVar("Setting")

_BINS = 24
_SEARCHED_ROWS = 20_000
_MOST_UNITS, _MOST_NESTED_UNITS, _MOST_REPLICAS = 256, 32, 32
_WIDEST_WHOLE = 256  # Variables, beyond which one leaf over all of them is not tried.
_TRIAL_SHARE = 0.3  # Of the final ensemble's size
_TRIAL_STEPS, _FINAL_STEPS, _STEPS_ON_ALL_ROWS = 10, 36, 2
_WORTH = 0.0006  # In nats per value: the gain that twice the units must show.


@dataclass(frozen=True)
class Choice:
    structure: str
    normalising: bool
    num_units: int


@dataclass(frozen=True)
class Search:
    """Rows are standardised, and free of ties. Settings that are None are for it to choose."""

    rows: NDArray
    validation: NDArray
    leaf: str
    structure: str | None
    num_units: int | None
    num_replicas: int | None
    seed: int
    graphs: dict[tuple[str, int], RegionGraph] = field(default_factory=dict)

    def run(self) -> tuple[Architecture, Parameters, float]:
        """The circuit, fitted to all rows in the end, and its score on the held-out ones before."""
        choice = replace(self, rows=self.rows[:_SEARCHED_ROWS])._choose()
        if not self.num_units and choice.num_units > 1:
            growth = max(len(self.rows) / _SEARCHED_ROWS, 1) ** 0.4
            choice = self._sized(choice, choice.num_units * growth)
        em = self._em(choice, 1.0, move_splines=True)
        parameters, history = train(em, torch.from_numpy(self.validation), _FINAL_STEPS, 6)
        everything = np.vstack([self.rows, self.validation])
        if history.kept > _STEPS_ON_ALL_ROWS:
            em.resume(parameters, torch.from_numpy(everything))
            steps = _STEPS_ON_ALL_ROWS
        else:  # So early, further steps would overfit.
            em, steps = replace(self, rows=everything)._em(choice, 1.0), history.kept + 1
        for _ in range(steps):
            em.step()
        return em.design, em.parameters, max(history.validation)

    def _choose(self) -> Choice:
        @cache
        def score(choice: Choice) -> float:
            em = self._em(choice, _TRIAL_SHARE)
            return max(train(em, torch.from_numpy(self.validation), _TRIAL_STEPS, 2)[1].validation)

        count, size = self.rows.shape
        starts = [True, False] if self.leaf == "multivariate_spline" else [False]
        guess = self.num_units or min(count / (25 * size), 64)
        firsts = [self._sized(Choice(s, n, 1), guess) for s in self._structures() for n in starts]
        best = max(firsts, key=score) if len(firsts) > 1 else firsts[0]
        if self.num_units:
            return best
        best = climb(
            best,
            lambda at: score(at) - _WORTH * size * math.log2(at.num_units),
            lambda at, factor: self._sized(at, at.num_units * factor),
        )
        # With few units, the splines' start can win by a margin that more units take back.
        return max((replace(best, normalising=n) for n in starts), key=score)

    def _structures(self) -> Sequence[str]:
        if self.structure:
            return [self.structure]
        if self._graph("learned", 1).scopes == self._graph("trees", 1).scopes:
            return ["trees"]
        return ["learned", "trees"][: 1 + (self.rows.shape[1] <= _WIDEST_WHOLE)]

    def _sized(self, choice: Choice, units: float) -> Choice:
        nested = len(self._graph(choice.structure, 1).inner_splits)
        most = min(_MOST_NESTED_UNITS if nested else _MOST_UNITS, len(self.rows))
        return replace(choice, num_units=self.num_units or max(min(round(units), most), 1))

    def _graph(self, structure: str, replicas: int) -> RegionGraph:
        if (key := (structure, replicas)) not in self.graphs:
            rows = self.rows[:_SEARCHED_ROWS]
            settings = (self.leaf, structure, replicas, None, (), self.seed)
            self.graphs[key] = region_graph(rows.shape[1:], *settings, rows)
        return self.graphs[key]

    def _replicas(self, choice: Choice, share: float) -> int:
        """As many as a fixed amount of work for each row allows, so that time follows the rows."""
        graph, k = self._graph(choice.structure, 1), choice.num_units
        gaps = np.square(np.isnan(self.rows[:_SEARCHED_ROWS]).sum(1)).mean()
        pairs = 0 if graph.is_unsplit else k
        layers = (pairs + len(graph.inner_splits) * k * k) / 100
        work = k * (math.sqrt(graph.num_vars) * (1 + gaps / 10) + layers)
        affordable = max(min(round(1100 * share / work), round(_MOST_REPLICAS * share)), 1)
        if self.num_replicas:
            return self.num_replicas if share == 1 else min(affordable, self.num_replicas)
        return affordable if k > 1 else 1

    def _em(self, choice: Choice, share: float, move_splines: bool = False) -> Em:
        graph = self._graph(choice.structure, self._replicas(choice, share))
        design = Architecture(graph, self.leaf, choice.num_units, _BINS, 20.0, 1)
        values = start.from_data(design, self.rows, self.seed, choice.normalising)
        parameters = {name: torch.from_numpy(value) for name, value in values.items()}
        return Em(design, parameters, torch.from_numpy(self.rows), move_splines)


def climb(
    best: Setting, worth: Callable[[Setting], float], scaled: Callable[[Setting, float], Setting]
) -> Setting:
    """Double or halve while that pays, and then try half a step to either side."""
    for factor in (2, 0.5):
        while worth(other := scaled(best, factor)) > worth(best):
            best = other
    return max(best, scaled(best, 2**-0.5), scaled(best, 2**0.5), key=worth)
