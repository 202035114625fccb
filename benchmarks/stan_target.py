"""What a sampler pays for a gradient of a Stan program, beside the bare C call and Stan's NUTS.

Usage: python benchmarks/stan_target.py [--backend pystan|stanli] [--rounds N]

The model is logistic regression. On 20 rows, each route through `target` is compared with Stan's C
function, called from a loop in machine code. On 5,000 rows, whole trials of nutpie and BlackJAX are
compared with Stan's own NUTS on the same backend, per gradient. All take turns on one thread, and
each figure is the median over rounds, in CPU time.
"""

import argparse
import ctypes
import os
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path
from pkgutil import resolve_name
from tempfile import TemporaryDirectory
from typing import Any

import jax
import numba
import numpy as np
from threadpoolctl import threadpool_limits

import pplbench
from pplbench.execution.cache import cache_folder
from pplbench.registry.discovery import discover
from pplbench.worker import CGradient, Data, Inference, Settings, Target
from pplbench.worker.clock import Stopwatch
from pplbench.worker.own_sampler import OwnSampler
from pplbench.worker.target import Routes

MOST_EXTRA_US = 5.0
MOST_RATIO = 1.3
LEAST_GRADIENT_US = 50.0
CALLS = 2000
CALL_ROUNDS = 50

CATALOGUE = discover()
STAN = CATALOGUE.ppl("stan")


def data_of(rows: int, columns: int) -> Data:
    args = {"n": rows, "k": columns, "alpha_scale": 1, "beta_scale": 0.3, "rho": 1}
    model = pplbench.get_model("logistic_regression", **args, train_frac=1)
    return model.inputs(model.generate(1).train)


@numba.njit
def _repeat(function: Any, context: int, points: np.ndarray, out: np.ndarray) -> None:
    for x in points:
        function(len(x), x.ctypes.data, out[1:].ctypes.data, out.ctypes.data, context)


def c_loop(gradient: CGradient, points: np.ndarray) -> Callable[[], np.ndarray]:
    function = ctypes.CFUNCTYPE(ctypes.c_int, *[ctypes.c_size_t] * 5)(gradient.function)
    out = np.empty(1 + points.shape[1])

    def loop() -> np.ndarray:
        _repeat(function, gradient.context, points, out)
        return out[1:]

    return loop


def call_costs(program: Any, data: Data, settings: Settings, rounds: int) -> dict[str, np.ndarray]:
    """Microseconds per gradient in each round, by route."""
    posterior = resolve_name(str(STAN.target))(program, data, settings)
    points = np.random.default_rng(0).normal(0, 0.2, (CALLS, posterior.dim))
    target, rows = Target(posterior, points[0], Routes(posterior, settings)), list(points)
    in_jax = jax.jit(lambda xs: jax.lax.map(jax.grad(target.jax_log_density), xs)[-1])

    def in_python() -> np.ndarray:
        for x in rows:
            _, gradient = target.log_density_and_gradient(x)
        return gradient

    loops = {
        "bare C call": c_loop(posterior.c_gradient(), points),
        "target.log_density_and_gradient": in_python,
        "target.c_gradient": c_loop(target.c_gradient, points),
        "target.jax_log_density": lambda: np.asarray(in_jax(points)),
    }
    for loop in loops.values():
        np.testing.assert_allclose(loop(), in_python(), rtol=1e-12)
    costs = {name: np.empty(rounds) for name in loops}
    for turn in range(rounds):
        for name, loop in loops.items():
            start = time.process_time()
            loop()
            costs[name][turn] = 1e6 * (time.process_time() - start) / CALLS
    return costs


def inferences(program: Any, settings: Settings) -> dict[str, Inference]:
    def with_defaults(record: Any) -> Settings:
        args = {
            key: each["default"] for key, each in record.infer_args.items() if "default" in each
        }
        return replace(settings, infer_args=args)

    (own,) = (m for m in STAN.methods if (m.name, m.backend) == ("nuts", settings.backend))
    found = {"Stan's NUTS": resolve_name(own.code)(program, with_defaults(own))}
    for sampler in map(CATALOGUE.sampler, ["nutpie", "blackjax_nuts"]):
        code = resolve_name(str(STAN.target)), resolve_name(sampler.code)
        found[sampler.name] = OwnSampler(program, with_defaults(sampler), *code)
    return found


def trial_costs(program: Any, data: Data, settings: Settings, rounds: int) -> dict[str, np.ndarray]:
    """Microseconds per gradient in each round, by sampler."""
    samplers = inferences(program, settings)
    costs = {name: np.empty(rounds) for name in samplers}
    with ExitStack() as stack:
        for inference in samplers.values():
            stack.enter_context(closing(inference)).compile(data)
        for turn in range(rounds):
            for name, inference in samplers.items():
                with Stopwatch() as clock:
                    gradients = inference.infer(1 + turn, clock).gradients
                costs[name][turn] = 1e6 * np.divide(clock.cpu_s, gradients)  # type: ignore[arg-type]
    return costs


def report(costs: dict[str, np.ndarray], compare: Any, unit: str, limit: float) -> bool:
    (first, baseline), *others = costs.items()
    print(f"{first:<34}{np.median(baseline):>8.2f} µs")
    figures = {name: np.median(compare(cost, baseline)) for name, cost in others}
    for name, figure in figures.items():
        print(
            f"{name:<34}{np.median(costs[name]):>8.2f} µs{figure:>8.2f} {unit}"
            f"   at most {limit}: {'ok' if figure <= limit else 'MISS'}",
            flush=True,
        )
    return max(figures.values()) <= limit


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--backend", choices=["pystan", "stanli"], default="pystan")
    parser.add_argument("--rounds", type=int, default=7, help="trials of each sampler")
    args = parser.parse_args()
    os.environ["NPROC"] = "1"
    jax.config.update("jax_enable_x64", True)
    cache = cache_folder("compiled", "stan")
    cache.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory() as scratch, threadpool_limits(1):
        where = 1, "float64", "cpu", args.backend, {}, cache, Path(scratch)
        settings = Settings(500, 500, {}, {}, {"alpha": (), "beta": (20,)}, *where)
        resolve_name(str(STAN.configure))(settings)
        program = resolve_name("pplbench_logistic_regression.programs.stan")
        small, large = data_of(20, 20), data_of(5000, 20)
        print("A gradient on 20 rows")
        calls = call_costs(program, small, settings, CALL_ROUNDS)
        met = [report(calls, np.subtract, "µs more", MOST_EXTRA_US)]
        bare = np.median(call_costs(program, large, settings, 1)["bare C call"])
        met.append(bare >= LEAST_GRADIENT_US)
        print(
            f"\nA trial on 5,000 rows, whose bare gradient takes {bare:.0f} µs"
            f"   at least {LEAST_GRADIENT_US:.0f}: {'ok' if met[-1] else 'MISS'}"
        )
        trials = trial_costs(program, large, settings, args.rounds)
        met.append(report(trials, np.divide, "times", MOST_RATIO))
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
