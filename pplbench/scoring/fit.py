"""From a fit's stored trials to its result, which its folder keeps until something changes."""

import traceback
from dataclasses import replace

import xarray as xr
from threadpoolctl import threadpool_limits

from pplbench.errors import InputError
from pplbench.models.base import Model
from pplbench.plan.budget import least_budget
from pplbench.plan.cases import Fit
from pplbench.records.json_form import to_row
from pplbench.records.request import Outcome
from pplbench.records.result import Budget, Result, SameModel
from pplbench.records.scores import ErrorCurve, Scores
from pplbench.scoring.cost import with_cost, with_starts
from pplbench.scoring.evidence import Evidence
from pplbench.scoring.metrics import METRICS
from pplbench.store.names import fit_name
from pplbench.version import __version__
from pplbench.worker.files import digest


def unscored(fit: Fit) -> Result:
    """What the plan alone says."""
    case, entry = fit
    return Result(
        label=entry.label,
        ppl=entry.ppl.name,
        method=entry.method,
        kind=entry.kind,
        case=case.point,
        repeat=case.repeat,
        model=case.model.info.name,
        trials=entry.trials,
        num_warmup=entry.num_warmup,
        num_draws=entry.num_draws,
        threads=entry.resources.threads,
        dtype=entry.resources.dtype,
        device=entry.resources.device,
        profiled=case.spec["profile_run"],
        color=entry.color,
        fit=fit_name(entry.label, case.point, case.repeat),
        program=entry.own.written if entry.own else None,
        chains=entry.chains,
    )


def scored(result: Result, evidence: Evidence, outcome: Outcome) -> Result:
    """For a fit that has all its trials. `outcome` is that of its last worker."""
    result = with_cost(result, evidence.trials, evidence.folder.peak_mb)
    if evidence.fit.case.spec.get("interleave"):
        result = with_starts(result, evidence.trials)
    if seconds := evidence.fit.entry.budget:
        # A run that resumes under a smaller budget keeps what the larger one bought.
        seconds = max(seconds, least_budget(evidence.earlier, result.num_warmup + result.num_draws))
        result = replace(
            result,
            iterations=result.num_warmup + result.num_draws,
            spent_s=sum(result.trial_s) + sum(each.infer_s for each in evidence.earlier),
            budget=Budget(seconds, attempts=len(evidence.earlier) + 1),
        )
    try:
        checked = replace(
            result,
            same_model=_same_model(evidence, outcome),
            why_no_lpd=_why_no_lpd(evidence, outcome),
            color=None,
        )
        return replace(_measured(checked, evidence), color=result.color)
    except OSError:
        raise
    except Exception as error:
        with evidence.folder.log.open("a", encoding="utf-8") as log:
            traceback.print_exc(file=log)
        cause = InputError.from_plugin("Scoring failed", error)
        return replace(result, status="failed", message=f"{cause} The draws are kept.")


def _same_model(evidence: Evidence, outcome: Outcome) -> SameModel:
    entry = evidence.fit.entry
    if surveyed := evidence.data.surveyed(entry):
        return surveyed.same_model
    if entry.different_model:
        return SameModel("different", message=entry.different_model)
    if not entry.ppl.density:
        return SameModel("not_checked", message=f"{entry.ppl.name} gives no log density.")
    if not (check := evidence.data.density_check):
        return SameModel("not_checked", message="The model gives no log joint.")
    if not (densities := evidence.folder.densities()):
        return SameModel("not_checked", message=outcome.message)
    return check.judge(densities, entry.resources.dtype)


def _why_no_lpd(evidence: Evidence, outcome: Outcome) -> str | None:
    if not (surveyed := evidence.data.surveyed(evidence.fit.entry)):
        return None
    if surveyed.log_lik and not evidence.predictions:
        return f"Its log likelihoods failed: {outcome.message}"
    return surveyed.why_no_lpd


def _measured(result: Result, evidence: Evidence) -> Result:
    """A folder forgets its scores whenever a worker writes in it, so the key needs no draws."""
    has_events = type(evidence.data.model).known_events is not Model.known_events
    judged = evidence.reference or has_events
    threshold = evidence.fit.case.spec["accuracy_threshold"] if judged else None
    model = evidence.data.model_digest, evidence.data.names_in(evidence.fit.entry)
    key = digest([__version__, to_row(result), model, threshold])
    if kept := evidence.folder.scored_under(key):
        return kept
    with threadpool_limits(1):  # Other cores may be timing other fits.
        for metric in METRICS:
            result = metric(result, evidence)
        changed = not _same_arrays(evidence.draws, evidence.returned)
        posterior = evidence.draws if changed else None
        evidence.folder.save_scores(key, model[0], result, _scores(evidence), posterior)
    return result


def _scores(evidence: Evidence) -> Scores:
    curve = moments = None
    if (errors := evidence.errors) and evidence.reference:
        shown = slice(None) if evidence.fit.entry.kind == "chains" else slice(-1, None)
        draws, moments = errors.draws[shown], evidence.reference.moments
        iterations = evidence.fit.entry.num_warmup + draws - 1
        gradients = evidence.gradients[0][iterations] if evidence.gradients else None
        curve = ErrorCurve(draws, evidence.cost[draws - 1], errors.errors[shown], gradients)
    return Scores(
        log_likelihood=evidence.log_likelihood(),
        times=evidence.times[0],
        diagnostics=evidence.diagnostics.values,
        findings=evidence.findings,
        accuracy=curve,
        reference=moments,
    )


def _same_arrays(draws: xr.Dataset, others: xr.Dataset) -> bool:
    return draws.keys() == others.keys() and all(
        draws[name].variable.equals(others[name].variable) for name in draws
    )
