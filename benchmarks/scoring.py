"""Scoring and data generation, beside PPL Bench 0.0.3.

Both sides score the same 1,000 draws on the same test set, each in a fresh process on one thread.
The original's `evaluate_posterior_predictive` gives a total per draw. `pplbench.score` gives those
totals, which must agree, and the pointwise score too. Times are CPU seconds of that one call;
memory is the whole process's resident peak, with its imports and data.

The original comes from PyPI, into an environment of its own in the user's cache. It needs about
9 GB of memory here, and runs once per case.
"""

import json
import os
import resource
import subprocess
import sys
import tempfile
import time
import venv
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple


class Case(NamedTuple):
    model: str
    original: str
    args: dict[str, int]
    speedup: float


CASES = [
    Case("logistic_regression", "LogisticRegression", {"n": 200_000}, 5),
    Case("robust_regression", "RobustRegression", {"n": 200_000}, 8),
    Case("crowd_sourced_annotation", "CrowdSourcedAnnotation", {"n": 100_000, "k": 100}, 20),
]
REQUIREMENTS = ["pplbench==0.0.3", "jsonargparse==4.20.0"]
DRAWS, SEED = 1000, 1
MEMORY_MB = 400
GENERATION_SPEEDUP = 20
WARM_UP = {"n": 10}  # The first Dataset of a process imports Dask, if that is installed.
# Ten times the rows may take ten times as long, and a fifth more for the noise in two timings.
TIME_GROWTH = 12
# The memory may grow by the data, and by half as much again for the pointwise scores.
MEMORY_GROWTH = 1.5


def main() -> int:
    original = original_python()
    met: list[bool] = []

    def report(what: str, figure: str, target: str, ok: bool) -> None:
        print(f"  {what:<18}{figure:<38}{target:<16}{'ok' if ok else 'MISS'}", flush=True)
        met.append(ok)

    def report_speed(what: str, ours: float, theirs: float, target: float) -> None:
        figure = f"{theirs / ours:.1f}x ({ours:.3f} s, original {theirs:.2f} s)"
        report(what, figure, f"at least {target}x", theirs >= target * ours)

    print(__doc__.split("\n\n")[1])
    with tempfile.TemporaryDirectory() as folder:
        for case in CASES:
            print(f"\n{case.model} {case.args}")
            data_mb = child(sys.executable, "prepare", case, folder)["data_mb"]
            ours = child(sys.executable, "score_ours", case, folder)
            theirs = child(original, "score_original", case, folder)
            error = max(
                abs(a / b - 1) for a, b in zip(ours["totals"], theirs["totals"], strict=True)
            )
            report("same totals", f"{error:.0e} relative", "under 1e-9", error < 1e-9)
            report_speed("scoring", ours["cpu_s"], theirs["cpu_s"], case.speedup)
            figure = f"{ours['peak_mb']:.0f} MB (original {theirs['peak_mb']:.0f} MB)"
            report("memory", figure, f"under {MEMORY_MB} MB", ours["peak_mb"] < MEMORY_MB)

            large = case._replace(args=case.args | {"n": 10 * case.args["n"]})
            more_data = child(sys.executable, "prepare", large, folder)["data_mb"] - data_mb
            scaled = child(sys.executable, "score_ours", large, folder)
            growth, more = scaled["cpu_s"] / ours["cpu_s"], scaled["peak_mb"] - ours["peak_mb"]
            figure = f"{growth:.1f}x the time"
            report("10x rows: time", figure, f"at most {TIME_GROWTH}x", growth <= TIME_GROWTH)
            figure, limit = f"{more:+.0f} MB (data {more_data:+.0f} MB)", MEMORY_GROWTH * more_data
            report("10x rows: memory", figure, f"at most {limit:+.0f} MB", more <= limit)

        crowd = CASES[-1]
        ours = child(sys.executable, "generate_ours", crowd, folder)
        theirs = child(original, "generate_original", crowd, folder)
        report_speed("generation", ours["cpu_s"], theirs["cpu_s"], GENERATION_SPEEDUP)
    return 0 if all(met) else 1


def original_python() -> str:
    from platformdirs import user_cache_path

    prefix = user_cache_path("pplbench") / "benchmarks" / "original-0.0.3"
    python, ready = prefix / "bin" / "python", prefix / "ready"
    if not ready.exists():
        print(f"Installing the original into {prefix}", flush=True)
        venv.create(prefix, clear=True, symlinks=True, with_pip=True)
        subprocess.run(
            [python, "-m", "pip", "install", "-q", "--no-compile", *REQUIREMENTS], check=True
        )
        ready.touch()
    return str(python)


def child(python: str, task: str, case: Case, folder: str) -> dict[str, Any]:
    """Run one of the functions below. This process stays small, as children inherit its peak."""
    threads = {f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL")}
    command = [python, "-I", __file__, task, json.dumps(case), folder]
    done = subprocess.run(command, env=os.environ | threads, stdout=subprocess.PIPE, check=True)
    return json.loads(done.stdout.splitlines()[-1])


def prepare(case: Case, folder: Path) -> dict[str, Any]:
    """Save a test set, and draws scattered closely about Z₁, as a posterior's are."""
    import numpy as np

    model = our_model(case)
    problem, rng = model.generate(SEED), np.random.default_rng(SEED)
    draws = problem.truth.drop_vars("true_label", errors="ignore").expand_dims(draw=DRAWS)
    for name, variable in model.variables(problem.train).items():
        draws[name] = draws[name] * rng.lognormal(0, 0.02, draws[name].shape)
        if variable.support == "simplex":
            draws[name] = draws[name] / draws[name].sum(draws[name].dims[-1])
    for name, dataset in (("draws", draws), ("test", problem.test)):
        dims = {key: array.dims for key, array in dataset.data_vars.items()}
        (folder / f"{name}.json").write_text(json.dumps([dims, dataset.attrs]))
        np.savez(folder / name, **{key: dataset[key].to_numpy() for key in dims})
    return {"data_mb": problem.test.nbytes / 1e6}


def score_ours(case: Case, folder: Path) -> dict[str, Any]:
    from pplbench import score

    model, draws, test = our_model(case), read(folder, "draws"), read(folder, "test")
    result, cost = measure(lambda: score(model, draws, test))
    return cost | {"totals": result.log_likelihood.tolist()}


def score_original(case: Case, folder: Path) -> dict[str, Any]:
    model, draws, test = original_model(case), read(folder, "draws"), read(folder, "test")
    result, cost = measure(lambda: model.evaluate_posterior_predictive(draws, test))
    return cost | {"totals": result.tolist()}


def generate_ours(case: Case, folder: Path) -> dict[str, Any]:
    model = our_model(case)
    our_model(case._replace(args=WARM_UP)).generate(SEED)
    return measure(lambda: model.generate(SEED))[1]


def generate_original(case: Case, folder: Path) -> dict[str, Any]:
    model = original_model(case)
    model.generate_data(SEED, **WARM_UP)
    return measure(lambda: model.generate_data(SEED, **case.args))[1]


def our_model(case: Case) -> Any:
    from pplbench import get_model

    return get_model(case.model, **case.args)


def original_model(case: Case) -> Any:
    return getattr(import_module(f"pplbench.models.{case.model}"), case.original)


def read(folder: Path, name: str) -> Any:
    import numpy as np
    import xarray as xr

    dims, attrs = json.loads((folder / f"{name}.json").read_text())
    with np.load(folder / f"{name}.npz") as arrays:
        return xr.Dataset({key: (dims[key], arrays[key]) for key in dims}, attrs=attrs)


def measure(call: Callable[[], Any]) -> tuple[Any, dict[str, Any]]:
    start = time.process_time()
    result = call()
    cpu_s = time.process_time() - start
    unit = 1 if sys.platform == "darwin" else 1024
    peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e6
    return result, {"cpu_s": cpu_s, "peak_mb": peak_mb}


if __name__ == "__main__":
    if len(sys.argv) == 1:
        sys.exit(main())
    task, case, folder = sys.argv[1:]
    print(json.dumps(globals()[task](Case(*json.loads(case)), Path(folder))))
