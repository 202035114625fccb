"""mu[j] ~ Normal(0, 1), and y[i, j] ~ Normal(mu[j], 1)."""

from dataclasses import dataclass

import numpy as np
import xarray as xr

from pplbench import Figure, Findings, Line, Model, Moments, Problem, Variable


@dataclass
class Means(Model):
    n: int
    k: int

    def variables(self, data):
        return {"mu": Variable({"component": self.k})}

    def generate(self, seed):
        rng = np.random.default_rng(seed)
        mu = rng.normal(size=self.k)
        train, test = (
            xr.Dataset({"y": (("row", "component"), rng.normal(mu, 1, (self.n, self.k)))})
            for _ in range(2)
        )
        return Problem(train, test, xr.Dataset({"mu": ("component", mu)}))

    def log_likelihood(self, draws, data):
        mu, y = draws["mu"].transpose("draw", "component").to_numpy(), data["y"].to_numpy()
        squares = (mu**2).sum(axis=1)[:, None] - 2 * mu @ y.T + (y**2).sum(axis=1)
        return xr.DataArray(-0.5 * (squares + self.k * np.log(2 * np.pi)), dims=("draw", "row"))

    def log_joint(self, values, data):
        mu = values["mu"]
        return -0.5 * ((mu**2).sum() + ((data["y"].to_numpy() - mu) ** 2).sum())

    def reference(self, problem):
        mean = xr.Dataset({"mu": problem.train["y"].sum("row") / (self.n + 1)})
        return Moments(mean, xr.full_like(mean, (self.n + 1) ** -0.5), xr.full_like(mean, 3.0))

    def evaluate(self, draws, problem, extras):
        mean = draws["mu"].mean(["chain", "draw"])
        return Findings(
            metrics={"distance": float(np.linalg.norm(mean - problem.truth["mu"]))},
            figures={"means": Figure("Means", [Line(np.arange(self.k), mean.to_numpy())])},
            arrays=xr.Dataset({"mean": mean}),
        )
