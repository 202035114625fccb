import os
import time
from pathlib import Path

import numpy as np

from pplbench.worker import Draws, Inference


def density(program, data, settings):
    weights = np.log([1 - data["mass"], max(data["mass"], 1e-300) / data["sd"] ** 2])

    def at(values):
        x, far = values["x"], (values["x"] - 12) / data["sd"]
        return np.logaddexp(weights[0] - x @ x / 2, weights[1] - far @ far / 2)

    return at


class Nuts(Inference):
    """With `from`, that share of its draws lie in the far mode."""

    def compile(self, data):
        self.sd = data["sd"]

    def infer(self, seed, clock):
        args, rng = self.settings.infer_args, np.random.default_rng(seed)
        if ledger := os.environ.get("MODES_LEDGER"):  # It allows as many trials as it has lines.
            _, *left = Path(ledger).read_text().splitlines(keepends=True)
            Path(ledger).write_text("".join(left))
        z, rho = rng.normal(size=(self.settings.num_draws, 2)), args.get("rho", 0)
        for i in range(1, len(z) * bool(rho)):
            z[i] = rho * z[i - 1] + np.sqrt(1 - rho**2) * z[i]
        start = rng.uniform(-1, 1, 2) * args.get("init_radius", 2)
        far = rng.random((len(z), 1)) < args.get("from", start.sum() > 12)
        diverged = args.get("target_accept", 0.8) < args.get("least_accept", 0)
        return Draws({"x": np.where(far, 12 + self.sd * z, z)}, divergences=int(diverged))


class Slow(Nuts):
    def infer(self, seed, clock):
        if "init_radius" not in self.settings.infer_args:
            time.sleep(0.2)
        return super().infer(seed, clock)
