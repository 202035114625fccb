"""A plugin whose model and method append each seed that they get to the file `$SEED_LEDGER`."""

import os
from pathlib import Path

import numpy as np
import xarray as xr

from pplbench import PPL, Method, Model, ModelInfo, Problem, Program, Variable, hookimpl
from pplbench.worker import Draws, Inference

PPLBENCH_API = 1


def noted(kind, seed):
    with Path(os.environ["SEED_LEDGER"]).open("a") as ledger:
        print(kind, seed, file=ledger)
    return np.random.default_rng(seed)


class Ledger(Model):
    def variables(self, data):
        return {"mu": Variable()}

    def generate(self, seed):
        mu, y = noted("data", seed).normal(size=2)
        data = xr.Dataset({"y": ("row", [y])})
        return Problem(data, data, xr.Dataset({"mu": mu}))

    def log_likelihood(self, draws, data):
        return -((draws["mu"] - data["y"]) ** 2)


class Sampler(Inference):
    def compile(self, data):
        pass

    def infer(self, seed, clock):
        return Draws({"mu": noted("trial", seed).normal(size=self.settings.num_draws)})


@hookimpl
def pplbench_models():
    return [ModelInfo("ledger", f"{__name__}:Ledger")]


@hookimpl
def pplbench_ppls():
    return [PPL("ledger", [Method("nuts", f"{__name__}:Sampler")])]


@hookimpl
def pplbench_programs():
    return [Program("ledger", "ledger", __name__)]
