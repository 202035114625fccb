"""What a sampler pays for a gradient of a Stan program, beside the bare C call and Stan's NUTS.

Usage: python benchmarks/stan_target.py [--backend pystan|cmdstan|stanli] [--rounds N]

The model is logistic regression. On 20 rows, each route through `target` is compared with Stan's C
function, called from a loop in machine code. On 5,000 rows, whole trials of nutpie and BlackJAX are
compared with Stan's own NUTS on the same backend, per gradient. Stan's trials also pay for reading
data and writing draws, so the bare call is timed beside them. All take turns on one thread, and
each figure is the median over rounds, in CPU time.
"""

import argparse
import ctypes
import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, redirect_stderr, redirect_stdout
from dataclasses import replace
from functools import partial
from io import StringIO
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
from pplbench.execution.tools import locate
from pplbench.registry.discovery import discover
from pplbench.worker import CGradient, Data, Inference, Settings, Target
from pplbench.worker.clock import Stopwatch
from pplbench.worker.own_sampler import OwnSampler
from pplbench.worker.target import Routes

MOST_EXTRA_US = 5.0
MOST_RATIO = 1.3
LEAST_GRADIENT_US = 50.0
COLUMNS = 20
CALL_ROUNDS = 50
POINTS = np.random.default_rng(0).normal(0, 0.2, (2000, 1 + COLUMNS))
BARE, OWN = "bare C call", "Stan's NUTS"

CATALOGUE = discover()
STAN = CATALOGUE.ppl("stan")
NUTS = {method.backend: method for method in STAN.methods if method.name == "nuts"}

Costs = dict[str, np.ndarray]
"""Microseconds per gradient in each round."""


def data_of(rows: int) -> Data:
    args = {"n": rows, "k": COLUMNS, "alpha_scale": 1, "beta_scale": 0.3, "rho": 1}
    model = pplbench.get_model("logistic_regression", **args, train_frac=1)
    return model.inputs(model.generate(1).train)


@numba.njit
def _repeat(function: Any, context: int, points: np.ndarray, out: np.ndarray) -> None:
    for x in points:
        function(len(x), x.ctypes.data, out[1:].ctypes.data, out.ctypes.data, context)


def c_loop(gradient: CGradient) -> np.ndarray:
    function = ctypes.CFUNCTYPE(ctypes.c_int, *[ctypes.c_size_t] * 5)(gradient.function)
    out = np.empty(1 + POINTS.shape[1])
    _repeat(function, gradient.context, POINTS, out)
    return out[1:]


def loop_cost(loop: Callable[[], np.ndarray], seed: int) -> float:
    start = time.process_time()
    loop()
    return (time.process_time() - start) / len(POINTS)


def trial_cost(inference: Inference, seed: int) -> float:
    with Stopwatch() as clock:
        gradients = inference.infer(seed, clock).gradients
    assert clock.cpu_s and gradients, "CPU time needs /proc"
    return clock.cpu_s / gradients


def in_turn(timers: dict[str, Callable[[int], float]], rounds: int) -> Costs:
    seconds = [[timer(seed) for timer in timers.values()] for seed in range(1, 1 + rounds)]
    return dict(zip(timers, 1e6 * np.transpose(seconds), strict=True))


def call_costs(program: Any, data: Data, settings: Settings) -> Costs:
    posterior = resolve_name(str(STAN.target))(program, data, settings)
    target, rows = Target(posterior, POINTS[0], Routes(posterior, settings)), list(POINTS)
    in_jax = jax.jit(lambda xs: jax.lax.map(jax.grad(target.jax_log_density), xs)[-1])

    def in_python() -> np.ndarray:
        for x in rows:
            _, gradient = target.log_density_and_gradient(x)
        return gradient

    loops: dict[str, Callable[[], np.ndarray]] = {
        BARE: partial(c_loop, posterior.c_gradient()),
        "target.log_density_and_gradient": in_python,
        "target.c_gradient": partial(c_loop, target.c_gradient),
        "target.jax_log_density": lambda: np.asarray(in_jax(POINTS)),
    }
    for loop in loops.values():
        np.testing.assert_allclose(loop(), in_python(), rtol=1e-12)
    return in_turn({name: partial(loop_cost, loop) for name, loop in loops.items()}, CALL_ROUNDS)


def inferences(program: Any, settings: Settings) -> Iterator[tuple[str, Inference]]:
    def with_defaults(record: Any) -> Settings:
        schemas = record.infer_args.items()
        args = {key: schema["default"] for key, schema in schemas if "default" in schema}
        return replace(settings, infer_args=args)

    own = NUTS[settings.backend]
    yield OWN, resolve_name(own.code)(program, with_defaults(own))
    for sampler in map(CATALOGUE.sampler, ["nutpie", "blackjax_nuts"]):
        code = resolve_name(str(STAN.target)), resolve_name(sampler.code)
        yield sampler.name, OwnSampler(program, with_defaults(sampler), *code)


def trial_costs(program: Any, data: Data, settings: Settings, rounds: int) -> Costs:
    timers: dict[str, Callable[[int], float]] = {}
    with ExitStack() as stack:
        for name, inference in inferences(program, settings):
            stack.enter_context(closing(inference)).compile(data)
            timers[name] = partial(trial_cost, inference)
            timers[name](0)  # PyStan forks in its first trial, which is unsafe once JAX runs.
        posterior = resolve_name(str(STAN.target))(program, data, settings)
        timers[BARE] = partial(loop_cost, partial(c_loop, posterior.c_gradient()))
        timers[BARE](0)
        return in_turn(timers, rounds)


def line(name: str, cost: np.ndarray, figures: str = "", met: bool = True) -> bool:
    print(f"{name:<34}{np.median(cost):>8.2f} µs   {figures}{'' if met else ': MISS'}".rstrip())
    return met


def report(calls: Costs, trials: Costs) -> bool:
    print("A gradient on 20 rows")
    met = [line(BARE, bare := calls.pop(BARE))]
    for name, cost in calls.items():
        extra = float(np.median(cost - bare))
        figures = f"{extra:.2f} µs more, at most {MOST_EXTRA_US:g}"
        met.append(line(name, cost, figures, extra <= MOST_EXTRA_US))

    print("\nA trial on 5,000 rows, per gradient")
    bare, own = trials.pop(BARE), trials.pop(OWN)
    slow_enough = bool(np.median(bare) >= LEAST_GRADIENT_US)
    met.append(line(BARE, bare, f"at least {LEAST_GRADIENT_US:g}", slow_enough))
    line(OWN, own, f"{np.median(own / bare):.2f} times bare")
    for name, cost in trials.items():
        ratio = float(np.median(cost / own))
        figures = f"{np.median(cost / bare):.2f} times bare, {ratio:.2f} times Stan's"
        met.append(line(name, cost, f"{figures}, at most {MOST_RATIO}", ratio <= MOST_RATIO))
    return all(met)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--backend", choices=NUTS, default="pystan")
    parser.add_argument("--rounds", type=int, default=7, help="trials of each sampler")
    args = parser.parse_args()
    tools = {}
    for tool in NUTS[args.backend].tools:
        if not (found := locate(tool)):
            parser.error(f"{tool.name} was not found. Run `pplbench setup {tool.name}`.")
        tools[tool.name] = found.path
    os.environ["NPROC"] = "1"
    jax.config.update("jax_enable_x64", True)
    cache = cache_folder("compiled", "stan")
    cache.mkdir(parents=True, exist_ok=True)
    program = resolve_name("pplbench_logistic_regression.programs.stan")
    with (
        TemporaryDirectory() as scratch,
        threadpool_limits(1),
        redirect_stdout(StringIO()),  # Stan's progress
        redirect_stderr(StringIO()),
    ):
        where = 1, "float64", "cpu", args.backend, tools, cache, Path(scratch)
        settings = Settings(1000, 1000, {}, {}, {"alpha": (), "beta": (COLUMNS,)}, *where)
        trials = trial_costs(program, data_of(5000), settings, args.rounds)
        calls = call_costs(program, data_of(20), settings)
    return 0 if report(calls, trials) else 1


if __name__ == "__main__":
    sys.exit(main())
