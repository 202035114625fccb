"""The one metrics layer: from a fit's saved trials to its figures, alike for every PPL."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import xarray as xr

from pplbench.metrics.cost import Trial, iteration_times
from pplbench.metrics.diagnostics import diagnose
from pplbench.metrics.predictive import Score, score
from pplbench.models.base import Findings, Model, Problem
from pplbench.plan.cases import Workload
from pplbench.plan.entries import Entry
from pplbench.store.datasets import dataset_to_tree, figure_to_tree
from pplbench.store.fit_folder import FitFolder, labelled
from pplbench.store.summary import SPREAD, Row
from pplbench.verdicts.accuracy import measure
from pplbench.verdicts.figures import against_reference, coverage, importance_ratios
from pplbench.verdicts.importance import leave_one_out
from pplbench.verdicts.reference import Reference
from pplbench.verdicts.same_model import beyond_support

_FOLDS = 20


@dataclass(frozen=True)
class Assessment:
    figures: Row
    """For the fit's row."""
    details: dict[str, Any]
    """Arrays for plots, saved as `scores.npz`."""
    posterior: xr.Dataset
    changed: bool
    """Whether `posterior` differs from the trials' own draws."""


def assess(
    fit: FitFolder,
    entry: Entry,
    workload: Workload,
    trials: Sequence[Trial],
    reference: Reference | None,
    threshold: float,
) -> Assessment:
    """`trials` holds all but the draws, which are read from `fit`."""
    model, problem = workload.model, workload.problem
    returned = fit.draws(entry.trials)
    draws = resampled(returned, trials)
    finite = all(np.isfinite(array.to_numpy()).all() for array in draws.values())
    findings, identified, strayed = Findings(), None, None
    if finite:
        strayed = beyond_support(draws, workload.variables)
        draws = model.relabel(draws, problem).transpose("chain", "draw", ...)
        findings = model.evaluate(draws, problem, [trial["extras"] for trial in trials])
        identified = model.identified(draws, problem)
    if identified is None:
        diagnostics = diagnose(draws, workload.variables, entry.kind)
    else:
        diagnostics = diagnose(identified, {}, entry.kind)

    iterations = entry.num_warmup + entry.num_draws
    log_likelihood = np.full((entry.trials, iterations), np.nan)
    figures: Row = {"same_model": asdict(strayed)} if strayed else {}
    if problem.has_test:
        scores, log_likelihood[:, entry.num_warmup :] = _predictive(model, problem, draws, entry)
        figures |= scores
        log_likelihood[:, : entry.num_warmup] = _warmup_log_likelihood(fit, entry, workload)
        finite = finite and bool((log_likelihood[:, entry.num_warmup :] < np.inf).all())

    flags = set(diagnostics.flags)
    flags |= set() if finite else {"non_finite"}
    flags |= {"divergences"} if any(trial["divergences"] for trial in trials) else set()
    bulk = diagnostics.defined("ess_bulk")
    gradients = sum(trial["gradients"] or np.nan for trial in trials)
    timings = [iteration_times(trial, iterations, entry.kind) for trial in trials]
    figures |= {
        "times_measured": all(measured for _, measured in timings),
        "ess_per_gradient": _spread(bulk / gradients),
        "rhat_max": _spread(diagnostics.defined("rhat"))["max"],
        "ess_bulk": _spread(bulk),
        "ess_tail": _spread(diagnostics.defined("ess_tail")),
        "ess_per_s": _spread(bulk / sum(trial["infer_s"] for trial in trials)),
        "constants": diagnostics.constants,
        "metrics": {k: None if v is None else float(v) for k, v in findings.metrics.items()},
    }
    details: dict[str, Any] = {
        "log_likelihood": log_likelihood,
        "times": np.array([times for times, _ in timings]),
        "times_measured": figures["times_measured"],
        "diagnostics": dataset_to_tree(diagnostics.values),
        "arrays": dataset_to_tree(findings.arrays),
        "figures": {name: figure_to_tree(figure) for name, figure in findings.figures.items()},
    }
    if finite and entry.kind != "point":
        figures |= importance_ratios(trials) | _without_reference(workload, draws, identified)
        chains = entry.kind == "chains"
        quantities = draws if identified is None else draws.assign(identified.data_vars)
        if reference and (accuracy := measure(quantities, reference, workload.variables, chains)):
            times, trial_s = details["times"][:, entry.num_warmup :], [t["infer_s"] for t in trials]
            found, arrays = against_reference(
                accuracy, reference, threshold, times, trial_s, chains
            )
            figures, details = figures | found, details | arrays
            flags |= {"biased"} if accuracy.biased else set()
    figures["flags"] = sorted(flags)
    return Assessment(figures, details, draws, changed=not _same_arrays(draws, returned))


def _without_reference(workload: Workload, draws: xr.Dataset, identified: xr.Dataset | None) -> Row:
    model, problem = workload.model, workload.problem
    # Intervals of unidentified variables say nothing about Z₁.
    figures = coverage(draws, problem.truth, workload.variables) if identified is None else {}
    if model.pointwise and not problem.has_test:
        with np.errstate(all="ignore"):
            loo = leave_one_out(model, draws, problem.train)
        figures |= {"loo": loo} if loo else {}
    return figures


def resampled(draws: xr.Dataset, trials: Sequence[Trial]) -> xr.Dataset:
    """Systematic resampling by `log_weight`. Copies stay adjacent, so ESS falls as it should."""
    if not any("log_weight" in trial["stats"] for trial in trials):
        return draws
    count, picks = draws.sizes["draw"], []
    for trial in trials:
        log_weight = np.asarray(trial["stats"].get("log_weight", np.zeros(count)), float)
        if not np.isfinite(log_weight.max()):
            raise ValueError("log_weight must hold no NaN or +inf, and at least one finite value")
        mass = np.cumsum(np.exp(log_weight - log_weight.max()))
        offset = np.random.default_rng([trial["seed"], 2]).random()
        picks.append(np.searchsorted(mass, mass[-1] * (np.arange(count) + offset) / count))
    rows = np.arange(len(trials))[:, None]
    return draws.copy(data={name: array.to_numpy()[rows, picks] for name, array in draws.items()})


def _predictive(
    model: Model, problem: Problem, draws: xr.Dataset, entry: Entry
) -> tuple[Row, np.ndarray]:
    """The row's predictive figures, and the test log likelihood over (chain, draw)."""
    totals, lpds = [], []
    summed: Any = 0.0
    log_summed: Any = -np.inf
    with np.errstate(all="ignore"):
        for chain in range(entry.trials):
            scored = score(model, draws.isel(chain=chain, drop=True), problem.test)
            totals.append(scored.log_likelihood)
            lpds.append(scored.lpd)
            summed = summed + scored.pointwise
            log_summed = np.logaddexp(log_summed, scored.pointwise)
        # Pooling separate optimisations would score an ensemble, which no trial delivered.
        pooled = entry.kind != "point"
        pointwise = log_summed - np.log(entry.trials) if pooled else summed / entry.trials
        whole = Score(np.array(totals), pointwise)
        figures: Row = {"pll": whole.pll}
        if model.pointwise:
            spread = np.std(lpds, ddof=1) if entry.trials > 1 else None
            figures |= {"lpd": whole.lpd, "lpd_se": whole.lpd_se, "lpd_sd": spread}
            folds = np.array_split(pointwise, min(_FOLDS, pointwise.size))
            figures["lpd_folds"] = [fold.mean() for fold in folds]  # For paired comparisons
    return figures, whole.log_likelihood


def _warmup_log_likelihood(fit: FitFolder, entry: Entry, workload: Workload) -> np.ndarray:
    """Only plots use it. NaN where the PPL keeps no warm-up."""
    result = np.full((entry.trials, entry.num_warmup), np.nan)
    for chain, trial in enumerate(fit.trials(entry.trials if entry.num_warmup else 0)):
        if warmup := trial["warmup"]:
            draws = labelled({k: array[None] for k, array in warmup.items()}, workload.variables)
            with np.errstate(all="ignore"):
                result[chain] = score(workload.model, draws, workload.problem.test).log_likelihood
    return result


def _spread(figures: np.ndarray) -> Mapping[str, float | None]:
    if not figures.size:
        return dict.fromkeys(SPREAD)
    return {"min": figures.min(), "median": np.median(figures), "max": figures.max()}


def _same_arrays(draws: xr.Dataset, others: xr.Dataset) -> bool:
    return draws.keys() == others.keys() and all(
        draws[name].variable.equals(others[name].variable) for name in draws
    )
