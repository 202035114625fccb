"""Draws, references and rows that no worker made."""

import numpy as np
import xarray as xr
from scipy.signal import lfilter

from pplbench import Variable
from pplbench.records.json_form import from_row, to_json, to_row
from pplbench.records.result import Result, Spread
from pplbench.stats.accuracy import measure
from pplbench.stats.reference import Reference
from pplbench.worker.protocol import Conditions, Trial


def normal_chains(rng, shape, rho=0.0):
    """Stationary AR(1) chains of standard normals, over (chain, draw, scalar)."""
    noise = rng.standard_normal(shape)
    if not rho:
        return noise
    noise[:, 1:] *= np.sqrt(1 - rho**2)
    return lfilter([1], [1, -rho], noise, axis=1)


def binary_chains(rng, shape, p, stay):
    """Each step keeps its value with probability `stay`, and else draws afresh."""
    renewed = np.where(rng.random(shape) < stay, 0, np.arange(shape[1])[:, None])
    return np.take_along_axis(rng.random(shape) < p, np.maximum.accumulate(renewed, axis=1), 1)


def accuracy_of(x, mean=0, sd=1, kurtosis=3, ess=np.inf, support="real", **keys):
    variables = {"x": Variable({"i": x.shape[2]}, support)}
    moments = [np.broadcast_to(1.0 * m, x.shape[2]) for m in (mean, sd, kurtosis, ess, ess)]
    reference = Reference.of("model", {"x": np.stack(moments)}, variables)
    return measure(xr.Dataset({"x": (("chain", "draw", "i"), x)}), reference, variables, **keys)


def row(label, seconds=1.0, *, ess=2000.0, trial_s=None, reached=None, error=None, **keys):
    """A finished fit. `reached` is its time to accuracy, which is known to within a tenth."""
    trial_s = [seconds / 4] * 4 if trial_s is None else list(trial_s)
    result = to_row(Result(
        label=label, ppl=label, method="nuts", kind="chains", case={}, repeat=0, model="m",
        data="d", hardware="h", fit=label, num_warmup=1000, num_draws=1000, rhat_max=1.001,
        trials=len(trial_s), trial_s=trial_s, infer_s=sum(trial_s),
        ess_bulk=Spread(*[ess] * 3), ess_per_s=Spread(*[ess and ess / sum(trial_s)] * 3),
    ))  # fmt: skip
    if reached or error:
        result |= {"error": error or 0.002, "time_to_accuracy_s": reached, "times_measured": True}
        result["accuracy"] |= {"threshold": 0.01, "floor": 0.002, "p_value": 1.0, "worst": "mean"}
        result["accuracy"] |= {"low_s": reached / 1.1, "high_s": reached * 1.1} if reached else {}
    result["accuracy"] |= keys.pop("accuracy", {})
    return result | keys


def point(label, folds, **keys):
    figures = {"lpd": float(np.mean(folds)), "lpd_sd": 0.0, "lpd_folds": list(folds)}
    return row(label, ess=None, kind="point", **figures | keys)


def results(rows):
    return [from_row(to_json(each)) for each in rows]


def trial(**keys):
    return Trial(**{
        "values": {}, "warmup": None, "stats": {}, "work": None, "gradients": None,
        "divergences": None, "extras": {}, "seed": 1, "compile_s": 0.0, "compile_cached": None,
        "infer_s": 1.0, "cpu_s": None, "peak_mb": None, "ticks": np.empty((0, 2)),
        "conditions": Conditions("host", "hardware", {}),
    } | keys)  # fmt: skip
