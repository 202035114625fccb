"""What the harness adds to each PPL's `infer_s`, and how quickly the light commands start.

NUTS on logistic regression runs through pplbench and through a bare script that makes the same
compiled call with the same seeds. Their last draws must be equal, which shows that both did the
same work. XLA rounds NumPyro's two loops differently, and warm-up amplifies that, so there the
gradient counts must agree to 5% instead. The two take turns, and each side's best round counts.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np

import pplbench
from pplbench.plan.plan import make_plan

# Enough for a few seconds of sampling each.
ITERATIONS = {"stan": 3000, "pymc": 2000, "pyro": 200, "numpyro": 4000}
ARGS = {"n": 4000, "k": 10, "alpha_scale": 1, "beta_scale": 1, "rho": 0.3}
TRIALS, ROUNDS = 2, 3
OVERHEAD = 0.10
START_SHARE = {"--help": 0.25, "list": 0.5}
ONE_THREAD = {f"{library}_NUM_THREADS": "1" for library in ("OMP", "MKL", "OPENBLAS", "NUMBA")}


def main() -> int:
    met = [compare(ppl) for ppl in sys.argv[1:] or ITERATIONS]
    importing = best_time([sys.executable, "-c", "import pymc"])
    for argument, share in START_SHARE.items():
        seconds = best_time([str(Path(sys.executable).with_name("pplbench")), argument])
        figure = f"{seconds / importing:.2f} of import pymc ({seconds:.2f} s, {importing:.2f} s)"
        met.append(report(argument, figure, f"at most {share}", seconds <= share * importing))
    return 0 if all(met) else 1


def spec_for(ppl: str) -> dict[str, Any]:
    return {
        "model": {"class": "logistic_regression", "args": ARGS},
        "iterations": ITERATIONS[ppl],
        "trials": TRIALS,
        "figures": {"generate_pll": False},
        "ppls": [{"name": ppl, "inference": {"class": "nuts"}}],
    }


def compare(ppl: str) -> bool:
    plan = make_plan(spec := spec_for(ppl))
    (case,), (entry,) = plan.cases, plan.cases[0].entries
    numbers = [entry.num_warmup, entry.num_draws, *(entry.trial_seed(0, n) for n in range(TRIALS))]
    ours, bare = [], []
    with tempfile.TemporaryDirectory() as folder:
        np.savez(data := Path(folder, "data.npz"), **plan.data(case).inputs)
        script = Path(__file__).with_name("bare") / f"{ppl}.py"
        command = [sys.executable, "-P", str(script), str(data), *map(str, numbers)]
        for number in range(ROUNDS):
            run = pplbench.run(spec, Path(folder, str(number)), progress=False)
            answer = json.loads(output_of(command).splitlines()[-1])
            if "gradients" in answer:
                np.testing.assert_allclose(run.rows[0]["gradients"], answer["gradients"], rtol=0.05)
            else:
                last_alpha = run.posterior(entry.label)["alpha"][:, -1]
                np.testing.assert_allclose(last_alpha, answer["last_alpha"], rtol=1e-9)
            ours.append(run.rows[0]["infer_s"])
            bare.append(answer["infer_s"])
    ratio = min(ours) / min(bare)
    figure = f"{ratio:.3f} of the bare script ({min(ours):.2f} s, {min(bare):.2f} s)"
    return report(ppl, figure, f"within {OVERHEAD:.0%}", abs(ratio - 1) <= OVERHEAD)


def output_of(command: list[str]) -> str:
    environment = os.environ | ONE_THREAD | {"PYTHONHASHSEED": "0"}
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    return done.stdout


def best_time(command: list[str]) -> float:
    times = []
    for _ in range(ROUNDS):
        started = time.perf_counter()
        output_of(command)
        times.append(time.perf_counter() - started)
    return min(times)


def report(what: str, figure: str, target: str, ok: bool) -> bool:
    print(f"{what:<9}{figure:<48}{target:<14}{'ok' if ok else 'MISS'}", flush=True)
    return ok


if __name__ == "__main__":
    sys.exit(main())
