"""Does an entry's program define the model? By its density, or else by its posterior."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal

import xarray as xr

from pplbench.errors import InputError
from pplbench.execution.executor import Executor, LocalExecutor
from pplbench.execution.trials import run_trials, temporary_folder
from pplbench.plan.cases import Case, CaseData
from pplbench.plan.entries import Entry
from pplbench.plan.plan import Plan
from pplbench.plan.references import WARY, ReferenceQuality, cautious, exact_reference, long_run_of
from pplbench.records.programs import Surveyed
from pplbench.records.request import Inputs, Request
from pplbench.records.result import SameModel
from pplbench.stats.accuracy import measure
from pplbench.stats.diagnostics import diagnose
from pplbench.stats.reference import Reference
from pplbench.stats.same_model import DensityCheck
from pplbench.worker.api import Unavailable
from pplbench.workflows.long_run import LongRun
from pplbench.workflows.side_runs import Refused, SideRuns
from pplbench.workflows.survey import survey

Status = Literal["same", "declared", "different", "not checked", "unavailable", "failed"]
PASSING = ("same", "declared", "not checked")

# With so few rows the prior still shapes the posterior, and so does each row.
_SMALL_N = 24
_TRIALS, _WARMUP, _DRAWS = 4, 1000, 10_000
# A stray divergence moves no moment by as much as this check can see.
_QUALITY = ReferenceQuality(draws=5000, ess=1000, divergences=20, retries=0, piloted=False)
# A run whose errors are this large by chance could miss a fault.
_LARGEST_FLOOR = 0.02
_OWN_QUALITY = ReferenceQuality(ess=400, retries=1, piloted=False)
_LARGEST_UNSEEN = 0.3


@dataclass(frozen=True)
class Verdict:
    status: Status
    message: str = ""
    variable: str | None = None
    """The one that most likely differs."""
    by: Literal["density", "moments", ""] = ""


def check(
    plan: Plan, starting: Callable[[Entry], None]
) -> Iterator[tuple[Case, dict[str, Verdict]]]:
    """Each point of the sweep, with the verdicts on its programs by label."""
    checker = Checker(plan, LocalExecutor())
    survey(plan, checker.executor)
    done: dict[str, Verdict] = {}
    for case in (case for case in plan.cases if case.repeat == 0):
        verdicts = {}
        for entry in programs(case):
            # A sweep over a method's settings changes no program.
            if (key := repr([case.data_key, entry.label, entry.program_key])) not in done:
                starting(entry)
                done[key] = checker.check(case, entry)
            verdicts[entry.label] = done[key]
        yield case, verdicts


def programs(case: Case) -> list[Entry]:
    """One entry for each distinct program and environment. Chains are preferred."""
    distinct: dict[str, Entry] = {}
    for entry in sorted(case.entries, key=lambda entry: entry.kind != "chains"):
        backends = [method.backend for method in entry.candidates if entry not in case.surveyed]
        distinct.setdefault(repr([entry.program_key, backends]), entry)
    return [entry for entry in case.entries if entry in distinct.values()]


@dataclass(frozen=True)
class Checker:
    plan: Plan
    executor: Executor

    def check(self, case: Case, entry: Entry) -> Verdict:
        if entry.different_model:
            return Verdict("declared", entry.different_model)
        data = self.plan.data(case)
        try:
            if surveyed := data.surveyed(entry):
                return self._as_written(case, entry, data, surveyed)
            entry = replace(entry, resources=replace(entry.resources, dtype="float64"))
            request = self._runs(case, data).request(entry)
            if not data.density_check:
                return Verdict("not checked", "The model gives no log joint.")
            if entry.ppl.density:
                return self._by_density(replace(request, seeds={}), data, data.density_check)
            return self._by_moments(case, entry)
        except Unavailable as error:
            return Verdict("unavailable", str(error))

    def _runs(self, case: Case, data: CaseData) -> SideRuns:
        return SideRuns(case, data, self.plan.catalogue, self.executor)

    def _by_density(self, request: Request, data: CaseData, check: DensityCheck) -> Verdict:
        with temporary_folder(data.variables) as folder:
            outcome = run_trials(request, Inputs(data.inputs, check.points), folder, self.executor)
            if not (densities := folder.densities()):
                return Verdict("failed", outcome.message or "The worker ended early.", by="density")
        found = check.judge(densities, "float64")
        if found.status not in ("same", "different"):
            status: Status = "failed" if densities.log_density is None else "not checked"
            return Verdict(status, found.message or "", by="density")
        return _of_density(found)

    def _as_written(self, case: Case, entry: Entry, data: CaseData, seen: Surveyed) -> Verdict:
        """A program that has been surveyed. Its moments are compared on the user's own data."""
        if (found := seen.same_model).status != "not_checked":
            return _of_density(found)
        runs = self._runs(case, data)
        try:
            reference = exact_reference(data) or LongRun(runs, _OWN_QUALITY).reference({})[0]
        except (InputError, Refused) as error:
            return Verdict("not checked", f"{found.message} Its moments have no reference. {error}")
        long = long_run_of(entry, case, data, self.plan.catalogue, {}, _OWN_QUALITY)
        for attempt in (long, replace(cautious(long, {}, WARY), num_draws=4 * long.num_draws)):
            with runs.folder(attempt) as folder:
                try:
                    draws = runs.sample(attempt, folder)
                except Refused as error:
                    return Verdict("failed", str(error), by="moments")
                diverged = any(trial.divergences for trial in folder.trials(attempt.trials))
            if (verdict := _on_own_data(reference, draws, data, diverged)).status != "not checked":
                break
        status = "not checked" if seen.unmatched and verdict.status == "same" else verdict.status
        return replace(verdict, status=status, message=f"{found.message} {verdict.message}")

    def _by_moments(self, case: Case, entry: Entry) -> Verdict:
        if entry.kind != "chains":
            message = f"{entry.ppl.name} gives no log density, and {entry.method} is no sampler."
            return Verdict("not checked", message)
        entry = replace(entry, trials=_TRIALS, num_warmup=entry.num_warmup and _WARMUP)
        entry, doubt = replace(entry, num_draws=_DRAWS), ""
        for small in _small_cases(case):
            try:
                data = CaseData(small, self.plan.catalogue)
                runs = self._runs(small, data)
                reference = exact_reference(data) or LongRun(runs, _QUALITY).reference({})[0]
            except (InputError, Refused) as error:
                doubt = f"A small case has no reference. {error}"
                continue
            try:
                with runs.folder(entry) as folder:
                    draws = runs.sample(entry, folder)
            except Refused as error:
                return Verdict("failed", str(error), by="moments")
            verdict = _against(reference, draws, data)
            if verdict.status != "not checked":
                return verdict
            doubt = verdict.message
        return Verdict("not checked", doubt, by="moments")


def _of_density(found: SameModel) -> Verdict:
    message = found.message or f"Its density agrees to {found.discrepancy:.0e}, less a constant."
    status: Status = "same" if found.status == "same" else "different"
    defines = status == "same" and found.discrepancy is None
    return Verdict(status, message, found.variable, "" if defines else "density")


def _on_own_data(
    reference: Reference, draws: xr.Dataset, data: CaseData, diverged: bool
) -> Verdict:
    identified = data.model.identified(draws, data.problem)
    judged = (draws, data.variables) if identified is None else (identified, {})
    diagnostics = diagnose(*judged, "chains")
    errors = measure(draws.assign(judged[0].data_vars), reference, data.variables)
    if not errors or diagnostics.stuck or not diagnostics.converged:
        return Verdict("not checked", "Its chains do not converge, so they tell nothing.")
    if errors.biased and diverged:
        return Verdict("not checked", "Its moments differ, but divergences may be the cause.")
    if errors.biased:
        message = (
            f"Its {errors.worst} is off by {errors.error**0.5:.2g} sd, and chance explains "
            f"{errors.floor**0.5:.2g}."
        )
        return Verdict("different", message, errors.suspect, "moments")
    seen = f"The smallest shift that would have shown is {errors.visible:.2g} sd."
    if errors.visible > _LARGEST_UNSEEN:
        return Verdict("not checked", f"Its chains mix too slowly to tell. {seen}")
    return Verdict("same", f"Its moments agree to {errors.error**0.5:.2g} sd. {seen}", by="moments")


def _against(reference: Reference, draws: xr.Dataset, data: CaseData) -> Verdict:
    if (identified := data.model.identified(draws, data.problem)) is not None:
        draws = draws.assign(identified.data_vars)
    accuracy = measure(draws, reference, data.variables)
    if accuracy and accuracy.biased:
        message = (
            f"On a small case, its {accuracy.worst} is off by {accuracy.error**0.5:.2g} sd, and "
            f"chance explains {accuracy.floor**0.5:.2g}. The program or its sampler is wrong."
        )
        return Verdict("different", message, accuracy.suspect, "moments")
    if not accuracy or accuracy.floor > _LARGEST_FLOOR:
        return Verdict("not checked", "On a small case, its chains mix too slowly to tell.")
    message = f"On a small case, its moments agree to {accuracy.error**0.5:.2g} sd."
    return Verdict("same", message, by="moments")


def _small_cases(case: Case) -> Iterator[Case]:
    """Generated data of the example's size: with the spec's priors, then with the example's."""
    info, args = case.model.info, case.model.args
    sizes = {
        name: min(args[name], size)
        for name, size in {**info.example, "n": _SMALL_N}.items()
        if isinstance(args.get(name), int) and info.args.get(name, {}).get("type") == "integer"
    }
    own: Mapping[str, Any] = {**args, **sizes}
    example = {**own, **info.example, **{name: sizes[name] for name in sizes.keys() & {"n"}}}
    for chosen in [own] if example == own else [own, example]:
        yield replace(case, model=replace(case.model, args=chosen, source=None))
