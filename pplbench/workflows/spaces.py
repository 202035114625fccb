"""A model's density over unconstrained vectors, from its plugin or from a program."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np

from pplbench.execution.request import question_request
from pplbench.execution.trials import run_trials
from pplbench.plan.cases import Fit
from pplbench.plan.entries import Entry
from pplbench.stats.unconstrained import Arrays, Coordinates
from pplbench.workflows.asking import Unanswered, ask
from pplbench.workflows.side_runs import SideRuns


class Unweighable(Exception):
    """The density is not to be had."""


class Space(Protocol):
    def locate(self, sets: Sequence[Arrays]) -> list[np.ndarray]:
        """Each set of draws as points. A draw that has none gets NaN."""

    def log_density(self, points: np.ndarray) -> np.ndarray: ...


def space_of(runs: SideRuns, entry: Entry, example: Arrays) -> Space:
    """`entry` has a program that defines the model."""
    if runs.data.surveyed(entry) and not runs.data.density_check:
        return _OfProgram(runs, entry)
    return _OfVariables(runs, entry, Coordinates(runs.data.variables, example))


@dataclass(frozen=True)
class _OfVariables:
    runs: SideRuns
    entry: Entry
    coordinates: Coordinates

    def locate(self, sets: Sequence[Arrays]) -> list[np.ndarray]:
        return [self.coordinates.points(draws) for draws in sets]

    def log_density(self, points: np.ndarray) -> np.ndarray:
        values, jacobian = self.coordinates.values(points)
        each = [{name: x[n, ...] for name, x in values.items()} for n in range(len(points))]
        data = self.runs.data
        if not data.density_check:
            return self._by_program(each) + jacobian
        # The program was found to agree with it, and it needs no worker.
        try:
            densities = [data.model.log_joint(point, data.problem.train) for point in each]
        except Exception as error:
            raise Unweighable(repr(error)) from error
        return np.array(densities, float) + jacobian

    def _by_program(self, points: Sequence[Arrays]) -> np.ndarray:
        runs, entry = self.runs, self.entry
        if not entry.ppl.density:
            raise Unweighable(f"{entry.ppl.name} gives no log density")
        inputs = replace(runs.data.inputs_for(entry), points=points)
        with runs.folder(entry) as folder:
            run_trials(replace(runs.request(entry), seeds={}), inputs, folder, runs.executor)
            densities = folder.densities()
        if not densities or densities.log_density is None:
            raise Unweighable(densities and densities.message)
        return densities.log_density


@dataclass(frozen=True)
class _OfProgram:
    runs: SideRuns
    entry: Entry

    def locate(self, sets: Sequence[Arrays]) -> list[np.ndarray]:
        found = self.runs.data.surveyed(self.entry)
        assert found
        draws = {
            own: np.concatenate([each[name] for each in sets]).reshape(-1, *found.shapes[own])
            for name, own in found.names.items()
        }
        ends = np.cumsum([len(next(iter(each.values()))) for each in sets])
        return np.split(self._ask({"about": "points", "draws": draws}), ends[:-1])

    def log_density(self, points: np.ndarray) -> np.ndarray:
        return self._ask({"about": "log_density", "points": points})

    def _ask(self, question: Mapping[str, Any]) -> np.ndarray:
        runs, fit = self.runs, Fit(self.runs.case, self.entry)
        request = question_request(fit, runs.data, runs.catalogue.code, runs.executor)
        try:
            return ask(request, runs.data.data_of(self.entry), question, runs.executor).answer
        except Unanswered as error:
            raise Unweighable(str(error)) from None
