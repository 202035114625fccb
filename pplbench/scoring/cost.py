"""What a fit cost, from what its worker measured."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from pplbench.records.plugins import Kind
from pplbench.records.result import Result
from pplbench.worker.protocol import Trial

_LOOSENESS = 0.02  # A method's steps leave out the few gradients that find a first step size.
_MOST_DENSITIES = 3  # Per gradient, which costs about as much


def with_cost(result: Result, trials: Sequence[Trial], peak_mb: float) -> Result:
    """`peak_mb` is that of the worker's whole process tree, as seen from outside."""
    conditions = [trial.conditions for trial in trials]
    infer_s, jit_s = sum(trial.infer_s for trial in trials), _total([t.jit_s for t in trials])
    sampler_s = _total([trial.sampler_s for trial in trials])
    gradients = _total([trial.gradients for trial in trials])
    return replace(
        result,
        compile_s=trials[0].compile_s + sum(trial.jit_s or 0 for trial in trials),
        jit_s=jit_s,
        overhead_s=None if sampler_s is None else max(infer_s - sampler_s, 0.0),
        compile_cached=trials[0].compile_cached,
        infer_s=infer_s,
        cpu_s=_total([trial.cpu_s for trial in trials]),
        gradients=gradients,
        gradients_self_reported=any(trial.self_reported for trial in trials) if gradients else None,
        divergences=_total([trial.divergences for trial in trials]),
        peak_mb=max(peak_mb, *(trial.peak_mb or 0.0 for trial in trials)) or None,
        trial_s=[trial.infer_s for trial in trials],
        trial_gradients=_each([trial.gradients for trial in trials]),
        host="; ".join(sorted({each.host for each in conditions})),
        hardware="; ".join(sorted({each.hardware for each in conditions})),
        jobs=max(each.jobs for each in conditions),
        versions=conditions[0].versions,
    )


def with_starts(result: Result, trials: Sequence[Trial]) -> Result:
    return replace(result, trial_started=_each([trial.started for trial in trials]))


def _each(values: Sequence[Any]) -> Sequence[Any]:
    return () if None in values else values


def _total(values: Sequence[Any]) -> Any:
    return None if None in values else sum(values)


def iteration_times(trial: Trial, iterations: int, kind: Kind) -> tuple[np.ndarray, bool]:
    """Seconds into the trial at which each iteration was ready, and whether all were measured.

    Between the clock's ticks, time is shared out by each iteration's work, or else evenly. Only
    chains deliver as they go. Other kinds' draws arrive at the end, as do any that are resampled.
    """
    if kind != "chains" or "log_weight" in trial.stats:
        return np.full(iterations, trial.infer_s), True
    work = np.ones(iterations) if trial.work is None else np.maximum(trial.work, 1e-9)
    effort = np.concatenate([[0.0], np.cumsum(work, dtype=float)])
    known = {int(done): seconds for done, seconds in trial.ticks if 0 <= done < iterations}
    known = dict(sorted(({0: 0.0} | known | {iterations: trial.infer_s}).items()))
    times = np.interp(effort[1:], effort[list(known)], list(known.values()))
    return times, len(known) == iterations + 1


def paid_in_gradients(trials: Sequence[Trial]) -> bool:
    """Not if a few of them only start off a sampler that goes by densities."""
    extras = (trial.extras for trial in trials if isinstance(trial.extras, dict))
    densities = sum(each.get("density_calls") or 0 for each in extras)
    counts = [trial.gradients or 0 for trial in trials]
    return all(counts) and densities <= _MOST_DENSITIES * sum(counts)


def iteration_gradients(trial: Trial, iterations: int, kind: Kind) -> tuple[np.ndarray, bool]:
    """As `iteration_times`, for a trial that has a count of gradients."""
    assert trial.gradients
    if kind != "chains" or "log_weight" in trial.stats:
        return np.full(iterations, float(trial.gradients)), True
    work = np.ones(iterations) if trial.work is None else np.maximum(trial.work, 0)
    done = np.cumsum(work, dtype=float)
    if trial.work is not None and abs(trial.gradients - done[-1]) <= _LOOSENESS * trial.gradients:
        return np.maximum(done + trial.gradients - done[-1], 0), True
    return done * trial.gradients / max(done[-1], 1e-9), False
