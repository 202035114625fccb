"""What a fit cost, from what its worker measured."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from pplbench.registry.records import Kind
from pplbench.store.summary import Row

Trial = Mapping[str, Any]


def cost(trials: Sequence[Trial], peak_mb: float) -> Row:
    """`peak_mb` is that of the worker's whole process tree, as seen from outside."""

    def total(key: str) -> float | None:
        values = [trial[key] for trial in trials]
        return None if None in values else sum(values)

    def distinct(key: str) -> str:
        return "; ".join(sorted({trial["conditions"][key] for trial in trials}))

    return {
        "compile_s": trials[0]["compile_s"],
        "compile_cached": trials[0]["compile_cached"],
        **{key: total(key) for key in ("infer_s", "cpu_s", "gradients", "divergences")},
        "peak_mb": max(peak_mb, *(trial["peak_mb"] or 0.0 for trial in trials)) or None,
        "trial_s": [trial["infer_s"] for trial in trials],
        "host": distinct("host"),
        "hardware": distinct("hardware"),
        "jobs": max(trial["conditions"].get("jobs", 1) for trial in trials),
        "versions": trials[0]["conditions"]["versions"],
    }


def iteration_times(trial: Trial, iterations: int, kind: Kind) -> tuple[np.ndarray, bool]:
    """Seconds into the trial at which each iteration was ready, and whether all were measured.

    Between the clock's ticks, time is shared out by each iteration's work, or else evenly. Only
    chains deliver as they go. Other kinds' draws arrive at the end, as do any that are resampled.
    """
    if kind != "chains" or "log_weight" in trial["stats"]:
        return np.full(iterations, trial["infer_s"]), True
    work = np.ones(iterations) if trial["work"] is None else np.maximum(trial["work"], 1e-9)
    effort = np.concatenate([[0.0], np.cumsum(work, dtype=float)])
    known = {int(done): seconds for done, seconds in trial["ticks"] if 0 <= done < iterations}
    known = dict(sorted(({0: 0.0} | known | {iterations: trial["infer_s"]}).items()))
    times = np.interp(effort[1:], effort[list(known)], list(known.values()))
    return times, len(known) == iterations + 1
