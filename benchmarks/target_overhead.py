"""What the harness adds to a gradient call of your own sampler, on German credit.

Usage: python benchmarks/target_overhead.py [german_credit.csv] [--rounds N]

Each PPL runs in a fresh process on one thread, in float64. The bare call is the PPL's own compiled
value and gradient of the same program, from a NumPy vector to a float and a NumPy vector. The other
is `target.log_density_and_gradient`, as a sampler receives it. Both must give the same numbers.
They take turns in short rounds, and the ratio is the median over rounds of their CPU times' ratio.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from pkgutil import resolve_name
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

import pplbench
from pplbench.execution.cache import cache_folder
from pplbench.registry.discovery import discover
from pplbench.worker import Data, Settings
from pplbench.worker.target import Routes, Target

TABLE = Path(__file__).resolve().parents[2] / "shared/data/tables/german_credit.csv"
LIMIT = 1.10
CALLS = 100

Gradient = Callable[[np.ndarray], tuple[float, np.ndarray]]


def bare_numpyro(program: Any, data: Data) -> Gradient:
    import jax
    from jax.flatten_util import ravel_pytree
    from numpyro.infer.util import initialize_model

    start, potential, _, _ = initialize_model(jax.random.key(0), program.model, model_args=(data,))
    _, unravel = ravel_pytree(start.z)
    both = jax.jit(jax.value_and_grad(lambda x: -potential(unravel(x))))

    def call(x: np.ndarray) -> tuple[float, np.ndarray]:
        value, gradient = both(x)
        return float(value), np.asarray(gradient)

    return call


def bare_pymc(program: Any, data: Data) -> Gradient:
    function = program.model(data).logp_dlogp_function(ravel_inputs=True)
    function.set_extra_values({})
    compiled = function._pytensor_function  # What PyMC's own NUTS calls.
    compiled.trust_input = True

    def call(x: np.ndarray) -> tuple[float, np.ndarray]:
        value, gradient = compiled(x)
        return float(value), gradient

    return call


def bare_pyro(program: Any, data: Data) -> Gradient:
    import torch
    from pyro.infer.mcmc.util import initialize_model
    from pyro.ops.integrator import potential_grad

    tensors = {
        k: v if isinstance(v, int) else torch.tensor(v, dtype=torch.float64)
        for k, v in data.items()
    }
    _, potential, _, _ = initialize_model(
        program.model, (tensors,), jit_compile=True, skip_jit_warnings=True
    )

    def call(x: np.ndarray) -> tuple[float, np.ndarray]:
        point = torch.from_numpy(x)
        gradients, value = potential_grad(potential, {"alpha": point[0], "beta": point[1:]})
        return -value.item(), -np.append(gradients["alpha"].numpy(), gradients["beta"].numpy())

    return call


BARE = {"numpyro": bare_numpyro, "pymc": bare_pymc, "pyro": bare_pyro}


def measure(name: str, table: Path, rounds: int, scratch: Path) -> dict[str, float]:
    catalogue = discover()
    model = pplbench.get_model("logistic_regression", alpha_scale=1, beta_scale=1, train_frac=1)
    source = {"path": str(table), "target": "bad_credit", "standardize": True}
    data = model.inputs(model.load(source, 0).train)
    ppl, cache = catalogue.ppl(name), cache_folder("compiled", name)
    cache.mkdir(parents=True, exist_ok=True)
    settings = Settings(0, 1, {}, {}, {}, 1, "float64", "cpu", None, {}, cache, scratch)
    resolve_name(str(ppl.configure))(settings)
    program = resolve_name(f"pplbench_logistic_regression.programs.{name}")
    posterior = resolve_name(str(ppl.target))(program, data, settings)
    points = list(np.random.default_rng(0).normal(0, 0.2, (CALLS, posterior.dim)))
    prepared = {**data, **program.prepare(data)} if hasattr(program, "prepare") else data
    target = Target(posterior, points[0], Routes(posterior, settings))
    calls = [BARE[name](program, prepared), target.log_density_and_gradient]
    for x in points:
        bare, ours = (np.append(*call(x)) for call in calls)
        np.testing.assert_allclose(ours, bare, rtol=1e-6, atol=1e-8)

    seconds = np.empty((rounds, 2))
    for turn in range(rounds):
        for side in (turn % 2, 1 - turn % 2):
            call, start = calls[side], time.process_time()
            for x in points:
                call(x)
            seconds[turn, side] = time.process_time() - start
    bare, ours = 1e6 * np.median(seconds, axis=0) / CALLS
    return {"bare": bare, "ours": ours, "ratio": float(np.median(seconds[:, 1] / seconds[:, 0]))}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", nargs="?", type=Path, default=TABLE)
    parser.add_argument("--rounds", type=int, default=100)
    parser.add_argument("--only", choices=BARE, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if not args.table.is_file():
        parser.error(f"{args.table} was not found. Give the path of german_credit.csv.")
    if args.only:
        with TemporaryDirectory() as scratch:
            print(json.dumps(measure(args.only, args.table, args.rounds, Path(scratch))))
        return 0
    threads = {f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL", "NUMBA")}
    print(f"{'PPL':<10}{'bare µs':>10}{'target µs':>12}{'ratio':>8}   target")
    met = []
    for name in BARE:
        command = [sys.executable, "-P", __file__, *sys.argv[1:], "--only", name]
        done = subprocess.run(command, env=os.environ | threads, stdout=subprocess.PIPE, check=True)
        found = json.loads(done.stdout.splitlines()[-1])
        met.append(found["ratio"] < LIMIT)
        print(
            f"{name:<10}{found['bare']:>10.1f}{found['ours']:>12.1f}{found['ratio']:>8.3f}"
            f"   under {LIMIT:.2f}: {'ok' if met[-1] else 'MISS'}",
            flush=True,
        )
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
