"""Trials outside any experiment, such as those of a reference or a check."""

from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace

import xarray as xr

from pplbench.execution.executor import Executor
from pplbench.execution.request import make_request
from pplbench.execution.trials import run_trials, temporary_folder
from pplbench.plan.cases import Case, CaseData, Fit
from pplbench.plan.entries import Entry
from pplbench.records.request import Outcome, Request, Watcher
from pplbench.registry.catalogue import Catalogue
from pplbench.report.progress import ProgressLog
from pplbench.stats.support import all_finite
from pplbench.store.fit_folder import FitFolder
from pplbench.worker.protocol import Densities


class Refused(Exception):
    """There are no draws to trust. The message says why."""


@dataclass(frozen=True)
class SideRuns:
    case: Case
    data: CaseData
    catalogue: Catalogue
    executor: Executor
    log: ProgressLog | None = None

    def request(self, entry: Entry) -> Request:
        """Unprofiled, and seeded alike in every repeat."""
        fit = Fit(replace(self.case, repeat=0), entry)
        return replace(
            make_request(fit, self.data, self.catalogue.code, self.executor), profile=None
        )

    def folder(self, entry: Entry) -> AbstractContextManager[FitFolder]:
        return temporary_folder(self.data.variables, self.data.names_in(entry))

    def run(self, entry: Entry, folder: FitFolder, purpose: str = "") -> Outcome:
        titled = Fit(self.case, replace(entry, label=f"{purpose} by {entry.label}"))
        quiet: AbstractContextManager[Watcher] = nullcontext(lambda progress: None)
        with self.log.following(titled) if self.log else quiet as watch:
            inputs = self.data.inputs_for(entry)
            return run_trials(self.request(entry), inputs, folder, self.executor, watch)

    def sample(self, entry: Entry, folder: FitFolder, purpose: str = "") -> xr.Dataset:
        """The relabelled draws. Raises `Refused` if there are none to use."""
        if (outcome := self.run(entry, folder, purpose)).status != "ok":
            raise Refused(f"The run of {entry.label} failed: {outcome.message}")
        if not all_finite(draws := folder.draws(entry.trials), self.data.variables):
            raise Refused(f"The run of {entry.label} gave draws that are not finite.")
        return self.data.relabelled(draws)

    def why_another_model(self, entry: Entry, folder: FitFolder) -> str | None:
        """From the densities of a run in this folder, unless its program has been surveyed."""
        if entry.own or not (check := self.data.density_check):
            return None
        densities = folder.densities() or Densities(None, "the worker ended early.")
        verdict = check.judge(densities, entry.resources.dtype)
        if verdict.status == "different":
            return f"{entry.label} does not define the model: {verdict.message}"
        return (
            None
            if verdict.status == "same"
            else f"{entry.label} could not be checked. {verdict.message}"
        )
