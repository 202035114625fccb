"""A NumPy-only PPL for the toy model, with a target, and a method that breaks rules on request."""

import os
import threading
import time

import numpy as np

from pplbench import PPL, Method, Program, hookimpl
from pplbench.worker import Draws, Inference, Unconstrained


class Right:
    prior_sd = 1.0

    @classmethod
    def posterior(cls, data):
        precision = len(data["y"]) + cls.prior_sd**-2
        return data["y"].sum(axis=0) / precision, precision**-0.5


class FixedStart(Right):
    @staticmethod
    def initial(data, rng):
        return {"mu": np.zeros(data["y"].shape[1])}


class WrongPrior(Right):
    prior_sd = 0.2


def density(program, data, settings):
    mean, sd = program.posterior(data)
    return lambda values: -0.5 * np.sum(((values["mu"] - mean) / sd) ** 2)


class Target(Unconstrained):
    """Its points are mu / 2, so that draws must be mapped back."""

    def __init__(self, program, data, settings):
        self.program, self.native = program, self.log_density
        self.bind(data)

    def bind(self, data):
        self.mean, self.sd = (value / 2 for value in self.program.posterior(data))
        self.dim = len(self.mean)

    def log_density(self, x):
        return -0.5 * np.sum(((x - self.mean) / self.sd) ** 2)

    def log_density_and_gradient(self, x):
        return self.log_density(x), (self.mean - x) / self.sd**2

    def constrain(self, points):
        return {"mu": 2 * points}

    def unconstrain(self, parameters, point):
        return parameters["mu"] / 2


def work(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        pass


def fill_later(array, values):
    time.sleep(0.2)
    array[:] = values


class Exact(Inference):
    def compile(self, data):
        self.fault, self.seen, self.trials = self.settings.infer_args.get("fault"), set(), 0
        self.mean, self.sd = self.program.posterior(data)

    def bind(self, data):
        if self.fault != "ignores_bind":
            self.mean, self.sd = self.program.posterior(data)

    def infer(self, seed, clock):
        fault, self.trials = self.fault, self.trials + 1
        entropy = {"ignores_seed": 0, "keeps_state": [seed, self.trials]}
        entropy["differs_by_process"] = [seed, os.getpid()]
        rng = np.random.default_rng(entropy.get(fault, seed))
        mu = rng.normal(self.mean, self.sd, (self.settings.num_draws, len(self.mean)))
        if fault == "caches" and seed not in self.seen:
            self.seen.add(seed)
            work(0.06)
        elif fault == "compiles_late" and self.trials == 1:
            work(0.3)
        elif fault == "works_on" and self.trials == 1:
            threading.Thread(target=work, args=[60], daemon=True).start()
        elif fault == "fills_later":
            mu, values = np.zeros_like(mu), mu
            threading.Thread(target=fill_later, args=[mu, values]).start()
        return Draws({"mu": mu.T if fault == "transposes" else mu})


@hookimpl
def pplbench_ppls():
    methods = [Method("exact", f"{__name__}:Exact")]
    hooks = {"density": f"{__name__}:density", "target": f"{__name__}:Target"}
    return [
        *(PPL(name, methods, **hooks) for name in ("right", "wrong", "declared")),
        *(PPL(name, methods) for name in ("right_unseen", "wrong_unseen")),
    ]


@hookimpl
def pplbench_programs():
    return [
        *(Program("means", ppl, f"{__name__}:Right") for ppl in ("right", "right_unseen")),
        *(Program("means", ppl, f"{__name__}:WrongPrior") for ppl in ("wrong", "wrong_unseen")),
        Program("means", "declared", f"{__name__}:WrongPrior", different_model="A narrow prior."),
    ]
