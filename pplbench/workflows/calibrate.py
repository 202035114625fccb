"""Simulation-based calibration of a spec's entries, into a folder of plots and results."""

import os
from collections.abc import Collection, Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from pplbench.errors import InputError, suggest
from pplbench.execution.executor import Executor, LocalExecutor
from pplbench.plan.cases import Case, CaseData, Fit
from pplbench.plan.plan import Plan, SpecSource, make_plan
from pplbench.records.json_form import to_json
from pplbench.report.calibration import plot_calibration
from pplbench.report.progress import counting_simulations, fit_title
from pplbench.stats.calibration import GRID, Calibration
from pplbench.store.folder import RunFolder
from pplbench.store.names import fit_name
from pplbench.worker.api import Unavailable
from pplbench.worker.files import read_json, write_json
from pplbench.workflows.simulations import Simulations, Unfinished
from pplbench.workflows.survey import survey

_FEWEST_SIMULATIONS, _MOST_SIMULATIONS = 20, 100_000
_FEW_DRAWS, _NAMED = 10, 3
_RESULTS = "calibration.json"


@dataclass(frozen=True)
class Calibrated:
    """One of the `results` in `calibration.json`, beside its plot and figures."""

    label: str
    case: Mapping[str, Any]
    title: str
    status: str = "passed"
    message: str = ""


def calibrate(
    spec: SpecSource, labels: Collection[str] | None, count: int, out: str | None
) -> tuple[Path, list[Calibrated]]:
    """The folder, and a verdict for each entry at each point of the sweep."""
    if not _FEWEST_SIMULATIONS <= count <= _MOST_SIMULATIONS:
        raise InputError(
            f"--simulations: {count} is out of range. Give "
            f"{_FEWEST_SIMULATIONS} to {_MOST_SIMULATIONS:,}."
        )
    plan, executor = make_plan(spec), LocalExecutor()
    for case in (case for case in plan.cases if case.repeat == 0):
        _require_simulator(case, plan.data(case))
    survey(plan, executor)
    fits = _chosen(plan, labels)
    folder, verdicts, results = _folder(plan, out), [], []
    for fit in fits:
        simulations = Simulations(fit, plan.data(fit.case), count)
        verdict, figures = _calibrate(simulations, plan, executor, folder)
        verdicts.append(verdict)
        results.append(asdict(verdict) | figures)
        saved = {"format": 1, "simulations": count, "grid": GRID, "results": results}
        write_json(folder / _RESULTS, to_json(saved))
    return folder, verdicts


def _chosen(plan: Plan, labels: Collection[str] | None) -> list[Fit]:
    fits = [fit for fit in plan.fits() if fit.case.repeat == 0 and fit.entry.kind != "point"]
    if not fits:
        raise InputError("ppls: a point estimate has no posterior to calibrate. Add a sampler.")
    known = {fit.entry.label for fit in fits}
    for label in set(labels or ()) - known:
        raise InputError(f"--entry: no entry {label!r} gives a posterior. {suggest(label, known)}")
    return [fit for fit in fits if not labels or fit.entry.label in labels]


def _require_simulator(case: Case, data: CaseData) -> None:
    if case.model.info.defined_by == "*":
        raise InputError(
            f"model: calibration draws data from the prior, and {case.model.info.name} cannot. "
            "Write a model plugin with `generate`."
        )
    for entry in (entry for entry in case.entries if entry.own and entry.own.data):
        raise InputError(f"{entry.place}.data: calibration simulates its own. Remove the key.")
    if case.model.source is not None:
        raise InputError("model.data: calibration simulates its own data. Remove the key.")
    if missing := [name for name in data.variables if name not in data.problem.truth]:
        raise InputError(
            f"model: calibration needs data drawn from the prior, but with these arguments "
            f"{case.model.info.name} gives no true {missing[0]!r}. Choose others, or another model."
        )


def _folder(plan: Plan, out: str | None) -> Path:
    if out is None:
        root = Path(plan.spec.get("output_root_dir", "outputs"), "calibration")
        return RunFolder.new_under(root).path
    try:
        Path(out).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot write in {out}: {error.strerror}. Choose another.") from None
    if not os.access(out, os.W_OK):
        raise InputError(f"Cannot write in {out}. Choose another folder.")
    if (file := Path(out, _RESULTS)).exists():
        earlier = read_json(file)
        if not (isinstance(earlier, dict) and {"format", "simulations", "grid"} <= set(earlier)):
            raise InputError(
                f"{file} is not pplbench's, so it is left alone. Choose another --out."
            )
    return Path(out)


def _calibrate(
    simulations: Simulations, plan: Plan, executor: Executor, folder: Path
) -> tuple[Calibrated, dict[str, Any]]:
    label, point = simulations.fit.entry.label, simulations.fit.case.point
    verdict = Calibrated(label, point, fit_title(label, point, None))
    name = fit_name(label, point, 0)
    plot = folder / f"{name}.{plan.spec['figures']['suffix']}"
    plot.unlink(missing_ok=True)
    watch = counting_simulations(verdict.title, simulations.count)
    try:
        result, draws = simulations.run(
            plan.catalogue.code, executor, folder / f"{name}.txt", watch
        )
    except (Unavailable, Unfinished) as error:
        status = "unavailable" if isinstance(error, Unavailable) else "unfinished"
        return replace(verdict, status=status, message=str(error)), {}
    plot_calibration(plot, verdict.title, result)
    status = "failed" if result.failing else "passed"
    verdict = replace(verdict, status=status, message=_explain(result, draws))
    return verdict, {"plot": plot.name, **asdict(result)}


def _explain(result: Calibration, draws: float) -> str:
    total = f"{len(result.names):,} quantities"
    message = f"All {total} stay inside their bands."
    if failing := result.failing:
        worst = "; ".join(f"{result.names[i]} ({result.symptom(i)})" for i in failing[:_NAMED])
        message = f"Outside their bands: {len(failing):,} of {total}. Worst: {worst}."
    if draws < _FEW_DRAWS:
        message += f" The test is weak, with {draws:.0f} independent draws: raise `iterations`."
    return message
