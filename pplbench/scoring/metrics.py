"""Every metric, alike for every PPL. Each adds its figures to a fit's result."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from pplbench.records.result import Accuracy, Result
from pplbench.scoring.evidence import Evidence
from pplbench.scoring.predictive import leave_one_out_of
from pplbench.stats.calibration import coverage
from pplbench.stats.flags import Signs, raised_flags
from pplbench.stats.importance import khat, khat_limit
from pplbench.stats.same_model import beyond_support
from pplbench.stats.stopping import allowing_for_stop
from pplbench.stats.uncertainty import log_count, log_time

_FOLDS = 20


def _own_findings(result: Result, evidence: Evidence) -> Result:
    metrics = evidence.findings.metrics.items()
    return replace(result, metrics={k: None if v is None else float(v) for k, v in metrics})


def _support(result: Result, evidence: Evidence) -> Result:
    if result.same_model.status == "different" or not evidence.draws_finite:
        return result
    strayed = beyond_support(evidence.unweighted, evidence.data.variables)
    return replace(result, same_model=strayed or result.same_model)


def _convergence(result: Result, evidence: Evidence) -> Result:
    diagnostics = evidence.diagnostics
    gradients = sum(trial.gradients or np.nan for trial in evidence.trials)
    convergence = diagnostics.convergence
    if convergence.cause and result.kind == "chains":
        needed = diagnostics.iterations_needed(result.num_warmup + result.num_draws)
        convergence = replace(convergence, iterations=needed)
    return replace(
        result,
        convergence=convergence,
        ess_variance=diagnostics.spread("ess_variance"),
        rhat_max=diagnostics.spread("rhat").max,
        rhat_nested=diagnostics.spread("rhat_nested").max,
        ess_bulk=diagnostics.spread("ess_bulk"),
        ess_tail=diagnostics.spread("ess_tail"),
        ess_per_s=diagnostics.spread("ess_bulk", per=sum(result.trial_s)),
        ess_per_gradient=diagnostics.spread("ess_bulk", per=gradients),
        constants=diagnostics.constants,
        times_measured=evidence.times[1],
    )


def _prediction(result: Result, evidence: Evidence) -> Result:
    if not evidence.test_score:
        if evidence.data.problem.has_test and not evidence.data.defined:
            return replace(result, why_no_lpd="The model has no log_likelihood.")
        return result
    whole, lpds = evidence.test_score
    if not (evidence.data.model.pointwise or evidence.data.defined):
        return replace(result, pll=whole.pll)
    folds = np.array_split(whole.pointwise, min(_FOLDS, whole.pointwise.size))
    with np.errstate(all="ignore"):
        return replace(
            result,
            pll=whole.pll,
            lpd=whole.lpd,
            lpd_se=whole.lpd_se,
            lpd_sd=float(np.std(lpds, ddof=1)) if len(lpds) > 1 else None,
            lpd_folds=[fold.mean() for fold in folds],
        )


def _leave_one_out(result: Result, evidence: Evidence) -> Result:
    model, problem = evidence.data.model, evidence.data.problem
    if evidence.data.defined:
        found = evidence.is_posterior and evidence.predictions
        return replace(result, loo=found.loo) if found else result
    if problem.has_test or not (model.pointwise and evidence.is_posterior):
        return result
    with np.errstate(all="ignore"), suppress(NotImplementedError):
        return replace(result, loo=leave_one_out_of(model, evidence.draws, problem.train))
    return result


def _importance_ratios(result: Result, evidence: Evidence) -> Result:
    """The worst k-hat of the trials, since each has its own approximation."""
    trials = evidence.trials if evidence.is_posterior else []
    ratios = [trial.stats["log_ratio"].ravel() for trial in trials if "log_ratio" in trial.stats]
    shapes = [shape for shape in map(khat, ratios) if shape is not None]
    if not shapes or len(shapes) < len(ratios):
        return result
    return replace(result, khat=max(shapes), khat_limit=khat_limit(ratios[0].size))


def _coverage(result: Result, evidence: Evidence) -> Result:
    # Intervals of unidentified variables say nothing about Z₁.
    if evidence.identified is not None or not evidence.is_posterior:
        return result
    data = evidence.data
    return replace(result, coverage=coverage(evidence.draws, data.problem.truth, data.variables))


def _accuracy(result: Result, evidence: Evidence) -> Result:
    if not (errors := evidence.errors):
        return result
    threshold = evidence.fit.case.spec["accuracy_threshold"]
    found = errors.cost_to(threshold, evidence.cost, log_time(result.trial_s))
    seconds, low, high = found or [None] * 3
    accuracy = Accuracy(
        errors.floor, errors.mean_error, errors.worst, errors.p_value, threshold, low, high
    )
    accuracy = replace(
        accuracy, least_error=errors.least, most_error=errors.most, provable_error=errors.provable
    )
    return replace(result, error=errors.error, time_to_accuracy_s=seconds, accuracy=accuracy)


def _gradients_to_accuracy(result: Result, evidence: Evidence) -> Result:
    if not evidence.gradients:
        return result
    (done, measured), warmup = evidence.gradients, result.num_warmup
    result, errors = replace(result, gradients_measured=measured), evidence.errors
    threshold, price = result.accuracy.threshold or 0, log_count(result.trial_gradients)
    if not (found := errors and errors.cost_to(threshold, done[warmup:], price)):
        return result
    (total, low, high), after = found, None
    if not measured:  # Warm-up may have taken any share.
        high = max(high, done[-1])
    # Draws that all arrive at the end have no part that is not tuning.
    if measured and result.kind == "chains" and not evidence.weighted:
        after = round(total - (done[warmup - 1] if warmup else 0))
    return replace(
        result,
        gradients_to_accuracy=round(total),
        gradients_to_accuracy_after_warmup=after,
        accuracy=replace(result.accuracy, low_gradients=low, high_gradients=high),
    )


def _shape(result: Result, evidence: Evidence) -> Result:
    return replace(result, shape=evidence.shape)


def _flags(result: Result, evidence: Evidence) -> Result:
    return replace(result, flags=raised_flags(Signs(result, evidence.diagnostics, evidence.finite)))


def _stopping(result: Result, evidence: Evidence) -> Result:
    if not evidence.fit.entry.budget:
        return result
    warmup_s = evidence.times[0][:, result.num_warmup - 1].sum() if result.num_warmup else 0
    return allowing_for_stop(result, evidence.earlier, float(warmup_s))


METRICS = [
    _support,
    _own_findings,
    _convergence,
    _prediction,
    _leave_one_out,
    _importance_ratios,
    _coverage,
    _accuracy,
    _gradients_to_accuracy,
    _shape,
    _flags,  # After the figures on which they are raised
    _stopping,
]
