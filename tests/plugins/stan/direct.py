"""Calls on the methods themselves. Those that load PyStan run in a fresh interpreter."""

import ctypes
import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from pkgutil import resolve_name
from unittest.mock import patch

import numpy as np
import pytest

from pplbench.execution.cache import cache_folder
from pplbench.execution.tools import locate
from pplbench.worker import Settings
from pplbench.worker.clock import Stopwatch


def tool_path(ppl):
    [tool] = resolve_name(f"pplbench_{ppl}.plugin:pplbench_ppls")()[0].methods[-1].tools
    if not (found := locate(tool)):
        pytest.skip(f"run `pplbench setup {tool.name}`")
    return found.path


def settings(scratch, **changes):
    defaults = {
        "num_warmup": 100,
        "num_draws": 100,
        "infer_args": {},
        "compile_args": {},
        "shapes": {},
        "threads": 1,
        "dtype": "float64",
        "device": "cpu",
        "backend": None,
        "tools": {},
        "cache": cache_folder("compiled", "stan"),
        "scratch": scratch,
    }
    return Settings(**defaults | changes)


def infer(method, seed):
    with Stopwatch() as clock:
        return method.infer(seed, clock)


def apart(function, *args):
    """PyStan forks, which is unsafe in a process where other tests have started threads."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *args).result()


def trials(given, program, data_sets):
    """One trial per data set, all with seed 1, and how often Stan was really called."""
    backend = resolve_name(f"pplbench_stan.{given.backend}")
    method = backend.NUTS(resolve_name(program), given)
    sampler = {"pystan": "httpstan.services_stub.call", "cmdstan": "cmdstanpy.model.RunSet"}
    name = sampler[given.backend]
    method.compile(data_sets[0])
    results = []
    with (
        patch(name, wraps=resolve_name(name)) as calls,
        patch.object(backend, "compiled", side_effect=AssertionError("bind compiled")),
    ):
        for data in data_sets:
            if data is not method.data:
                method.bind(data)
            results.append(infer(method, 1))
    method.close()
    return results, calls.call_count


def densities(given, program, data, points):
    density = resolve_name("pplbench_stan.density:density")(resolve_name(program), data, given)
    return [density(point) for point in points]


def call_c(target, x):
    """The status, value and gradient from the target's C function."""
    addresses = target.c_gradient()
    function = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_size_t, *[ctypes.c_void_p] * 4)
    value, gradient = np.full(1, np.nan), np.full(len(x), np.nan)
    pointers = [array.ctypes.data for array in (x, gradient, value)]
    return function(addresses.function)(len(x), *pointers, addresses.context), value[0], gradient
