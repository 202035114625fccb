"""Independent draws from the exact posterior, spoilt as `infer_args` asks."""

import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

from pplbench.worker import Draws, Inference

_SLEEP = "import time; time.sleep(60)"
_HOG = "import time; held = bytearray(b'x') * (600 << 20); time.sleep(60)"


def density(program, data, settings):
    return lambda values: program.log_density(values, data)


class Lazy:
    """Like a JAX array, it is returned at once and computed when it is read."""

    def __init__(self, array):
        self.array = array

    def __array__(self, dtype=None, copy=None):
        time.sleep(1)
        return self.array


class Exact(Inference):
    def compile(self, data):
        self.mean, self.sd = self.program.posterior(data)
        self.calls = 0

    def infer(self, seed, clock):
        args, warmup = self.settings.infer_args, self.settings.num_warmup
        self.calls += 1
        # With TOY_CURED, a fault is cured without a change to the spec or its files.
        active = self.calls > args.get("after", 0) and "TOY_CURED" not in os.environ
        active = active and self.settings.num_draws > args.get("beyond_draws", 0)
        fault = args.get("fault") if active else None
        self._misbehave(fault, args)
        sum(range(args.get("work", 0)))  # A fixed amount of computing
        iterations = warmup + self.settings.num_draws
        time.sleep(args.get("wait", 0) + args.get("wait_per_iteration", 0) * iterations)
        rng = np.random.default_rng(0 if fault == "one_seed" else seed)
        shape = (warmup + self.settings.num_draws, len(self.mean))
        mu = rng.normal(self.mean, self.sd * args.get("spread", 1), shape)
        if rho := args.get("rho"):
            z = (mu - self.mean) * np.sqrt(1 - rho**2)
            for i in range(1, iterations):
                mu[i] = self.mean + rho * (mu[i - 1] - self.mean) + z[i]
        if warmup < args.get("needs_warmup", 0):
            mu += 3 * self.sd * rng.normal()
        mu[:warmup] += args.get("warmup_offset", 0)
        stats = {}
        if fault == "weighted":
            z = (mu[warmup:] - self.mean) / self.sd
            stats["log_weight"] = -0.5 * (z**2).sum(axis=1) * (1 - args["spread"] ** -2)
        elif fault == "constant":
            mu[:] = self.mean
        elif fault == "nan":
            mu[-1, 0] = np.nan
        elif fault == "short":
            mu = mu[:-300]
        elif fault == "lazy":
            return Draws({"mu": Lazy(mu[warmup:])})
        elif fault == "transposed":
            return Draws({"mu": mu[warmup:].T})
        return Draws.split(
            {"mu": mu},
            warmup,
            gradients=round(len(mu) * args.get("gradients", 1)),
            sampler_s=args.get("sampler_s"),
            divergences=args.get("divergences", 0),
            stats=stats,
            extras=args.get("extras", {"modules": sorted(sys.modules), "pid": os.getpid()}),
        )

    def _misbehave(self, fault, args):
        if fault == "raise":
            raise RuntimeError("planted")
        if fault in ("hang", "hog"):
            code = _SLEEP if fault == "hang" else _HOG
            child = subprocess.Popen([sys.executable, "-c", code])
            Path(args["pids"]).write_text(f"{os.getpid()} {child.pid}")
            time.sleep(60)
