"""Gaussian posteriors that count their own calls, and a way to run a sampler as the worker does."""

from dataclasses import replace
from pathlib import Path
from pkgutil import resolve_name

import numba
import numpy as np

from pplbench.worker import CGradient, Settings, Unconstrained
from pplbench.worker.own_sampler import OwnSampler
from pplbench_samplers.plugin import pplbench_samplers
from tests.plugins.ppl_contract import has_mean

SAMPLERS = {sampler.name: sampler for sampler in pplbench_samplers()}
ENSEMBLES = [name for name, sampler in SAMPLERS.items() if sampler.chains]
SINGLE = [name for name in SAMPLERS if name not in ENSEMBLES]
DIM = 3
SD = np.array([0.5, 1.0, 3.0])
PRECISION = np.linalg.inv(np.outer(SD, SD) * (0.5 + 0.5 * np.eye(DIM)))
DATA = {"mean": np.array([1.0, -2.0, 0.5])}
_CALLS, _WALL, _BROKEN = range(DIM, DIM + 3)
_FIRST = slice(DIM + 3, 2 * DIM + 3)


@numba.cfunc("int32(intp, CPointer(float64), CPointer(float64), CPointer(float64), voidptr)")
def _gradient(dim, x, gradient, value, context):
    state = numba.carray(context, 2 * DIM + 3, np.float64)
    value[0] = 0.0
    for i in range(dim):
        if state[_CALLS] == 0:
            state[DIM + 3 + i] = x[i]
        gradient[i] = 0.0
        for j in range(dim):
            gradient[i] += PRECISION[i, j] * (state[j] - x[j])
        value[0] += gradient[i] * (x[i] - state[i]) / 2
    state[_CALLS] += 1
    if x[0] < state[_WALL]:
        value[0] = -np.inf
    return state[_CALLS] > state[_BROKEN]


class InPython(Unconstrained):
    """Below `wall`, the first element has no density. After `broken` calls, each is an error."""

    dim, native = DIM, None

    def __init__(self, program, data, settings):
        self.state = np.zeros(2 * DIM + 3)
        self.bind(data)

    def bind(self, data):
        self.state[:DIM] = data["mean"]
        self.state[[_WALL, _BROKEN]] = data.get("wall", -np.inf), data.get("broken", np.inf)

    def reseed(self, seed):
        self.state[_CALLS] = self.densities = self.in_python = 0

    @property
    def gradients(self):
        return self.state[_CALLS]

    @property
    def first_point(self):
        return self.state[_FIRST]

    def log_density(self, x):
        self.densities = getattr(self, "densities", 0) + 1
        offset = x - self.state[:DIM]
        return -np.inf if x[0] < self.state[_WALL] else -offset @ PRECISION @ offset / 2

    def log_density_and_gradient(self, x):
        self.in_python += 1
        self.state[_CALLS] += 1
        if self.gradients > self.state[_BROKEN]:
            raise ZeroDivisionError("the program's own error")
        return self.log_density(x), PRECISION @ (self.state[:DIM] - x)

    def constrain(self, points):
        return {"x": points}

    def unconstrain(self, parameters, point):
        return parameters["x"]


class InC(InPython):
    def c_gradient(self):
        return CGradient(_gradient.address, self.state.ctypes.data)


def settings_of(num_warmup=0, num_draws=1, infer_args=None):
    sizes = num_warmup, num_draws, infer_args or {}
    return Settings(*sizes, {}, {}, 1, "float64", "cpu", None, {}, Path(), Path())


def defaults(name):
    return {key: schema["default"] for key, schema in SAMPLERS[name].infer_args.items()}


def compiled(
    name, posterior=InC, data=DATA, program=None, sizes=(300, 1500), chains=None, **infer_args
):
    settings = settings_of(*sizes, defaults(name) | infer_args)
    settings = replace(settings, chains=chains or SAMPLERS[name].chains)
    sampler = OwnSampler(program, settings, posterior, resolve_name(SAMPLERS[name].code))
    sampler.compile(data)
    return sampler


def holds(points, mean, sd=SD):
    z = (points - mean) / sd
    return has_mean(z[None], 0) and has_mean(z[None] ** 2, 1)
