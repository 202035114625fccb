"""Runs one entry on many simulated data sets, in one worker that compiles once."""

import shutil
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import xarray as xr

from pplbench.execution.executor import Executor
from pplbench.execution.request import make_request
from pplbench.execution.trials import run_trials, temporary_folder
from pplbench.plan.cases import CaseData, Fit, with_numbers
from pplbench.plan.seeds import derive
from pplbench.records.models import Problem, labelled
from pplbench.records.request import Inputs, Watcher
from pplbench.registry.code import CodeIndex
from pplbench.scoring.predictive import score
from pplbench.stats.calibration import LOG_LIKELIHOOD, Calibration, places
from pplbench.stats.importance import resampled
from pplbench.stats.scalars import flattened, scalar_names, variable_of
from pplbench.worker.api import Data
from pplbench.worker.protocol import Trial


class Unfinished(Exception):
    """A simulation gave no usable draws. Leaving it out would bias the others' ranks."""


@dataclass(frozen=True)
class Simulations:
    fit: Fit
    data: CaseData
    count: int

    def run(
        self, index: CodeIndex, executor: Executor, log: Path, watch: Watcher
    ) -> tuple[Calibration, float]:
        """The verdict, and the usual number of draws that the slowest quantity is ranked among.

        Raises `Unavailable` or `Unfinished`.
        """
        entry, limits = self.fit.entry, self.fit.entry.resources
        if limits.timeout:  # It was meant for `trials` chains.
            limits = replace(limits, timeout=limits.timeout * max(1, self.count / entry.trials))
        seeds = {number: derive(entry.seed, "simulation", number) for number in range(self.count)}
        request = make_request(self.fit, self.data, index, executor)
        request = replace(request, seeds=seeds, resources=limits)
        inputs = Inputs(self._inputs(0), data_before=lambda n: self._inputs(n) if n else None)
        with temporary_folder(self.data.variables, self.data.names_in(entry)) as folder:
            outcome = run_trials(request, inputs, folder, executor, watch)
            if folder.log.exists():
                shutil.copyfile(folder.log, log)
            if missing := folder.missing_trials(seeds):
                where = f" Log: {log}" if folder.log.exists() else ""
                raise Unfinished(f"Simulation {missing[0] + 1} failed. {outcome.message}{where}")
            found, counts = [], []
            for number, trial in enumerate(folder.trials(self.count)):
                names, values = self._quantities(number, trial)
                rng = np.random.default_rng(derive(entry.seed, "ties", number))
                place, count = places(values[1:], values[0], rng)
                found.append(place)
                counts.append(count)
        return Calibration.of(names, np.array(found)), float(np.median(counts, axis=0).min())

    def _problem(self, number: int) -> Problem:
        """Made afresh each time, so that memory does not grow with the simulations."""
        return self.data.model.generate(derive(self.data.seed, "simulation", number))

    def _inputs(self, number: int) -> Data:
        inputs = self.data.model.inputs(self._problem(number).train)
        return with_numbers(inputs) if self.fit.entry.own else inputs

    def _quantities(self, number: int, trial: Trial) -> tuple[list[str], np.ndarray]:
        """Their names, and their values over (Z₁ and then each draw, quantity)."""
        model, variables, problem = self.data.model, self.data.variables, self._problem(number)
        returned = labelled(trial.by_chain(trial.values), variables)
        draws, arrays = resampled(returned, [trial]).isel(chain=[0]), {}  # Others may be coupled.
        for name, variable in variables.items():
            true = flattened(problem.truth[name], variable).reshape(1, 1, *variable.shape)
            kind = np.int64 if variable.discrete else float
            if not np.isfinite(draws[name]).all():
                raise Unfinished(
                    f"Simulation {number + 1} gave draws of {name} that are not finite."
                )
            arrays[name] = np.concatenate([true, draws[name].to_numpy()], axis=1).astype(kind)
        # Z₁ is relabelled like any draw. A rule that could see it would favour it.
        blind = replace(problem, truth=xr.Dataset())
        both = model.relabel(labelled(arrays, variables), blind).transpose("chain", "draw", ...)
        names, columns = [], []
        with np.errstate(all="ignore"), suppress(NotImplementedError):
            columns.append(score(model, both, problem.train).log_likelihood.reshape(-1, 1))
            names.append(LOG_LIKELIHOOD)
        if np.isnan(columns).any():
            raise Unfinished(f"Simulation {number + 1} gave draws whose likelihood is undefined.")
        identified = model.identified(both, blind)
        for key, array in (both if identified is None else identified).items():
            array = array.transpose("chain", "draw", ...)
            variable = variables[str(key)] if identified is None else variable_of(array)
            free = np.flatnonzero(variable.free)
            names += np.array(scalar_names(str(key), variable))[free].tolist()
            columns.append(array.to_numpy().reshape(both.sizes["draw"], -1)[:, free])
        return names, np.hstack(columns)
