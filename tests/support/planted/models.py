"""Two models, each of which has a fault on request."""

from dataclasses import dataclass

import numpy as np
import xarray as xr
from scipy import stats

from pplbench import Model, ModelInfo, Problem, Variable, hookimpl


@dataclass
class Mixture(Model):
    """An equal mixture of two normals, centred at -5 and 5. Only their sd is unknown."""

    n: int
    fault: str

    def variables(self, data):
        return {"sd": Variable(support="positive")}

    def generate(self, seed):
        rng = np.random.default_rng(seed)
        sd = rng.lognormal(0, 0.2)
        shape = {"one_per_batch": (2, 1), "one_for_all": (1, 1)}.get(self.fault, (2, self.n))
        values = rng.normal(rng.choice([-5, 5], shape), sd, (2, self.n))
        return Problem(*(xr.Dataset({"y": ("item", y)}) for y in values), xr.Dataset({"sd": sd}))

    def log_likelihood(self, draws, data):
        z = (data["y"].to_numpy() - [[[-5]], [[5]]]) / (sd := draws["sd"].to_numpy()[:, None])
        constant = 0 if self.fault == "no_constant" else 0.5 * np.log(2 * np.pi)
        values = np.logaddexp(*(-0.5 * z**2)) - np.log(2 * sd) - constant
        return xr.DataArray(values, dims=("draw", "item"))


@dataclass
class Regression(Model):
    n: int
    fault: str

    row_dim = "item"

    def variables(self, data):
        dims = {"feature": 3 if self.fault == "wrong_size" else 2}
        support = "positive" if self.fault == "wrong_support" else "real"
        return {"beta": Variable(dims, support), "sd": Variable(support="positive")}

    def generate(self, seed):
        rng = np.random.default_rng({"unseeded": None, "one_seed": 0}.get(self.fault, seed))
        beta, sd, x = rng.normal(size=2), rng.lognormal(0.5, 0.2), rng.normal(size=(2, self.n, 2))
        slopes = {"flipped_sign": -beta, "swapped": beta[::-1]}.get(self.fault, beta)
        noise = sd**2 if self.fault == "variance_as_sd" else sd
        y = x @ slopes + noise * rng.standard_t(
            3 if self.fault == "heavy_tails" else 1e9, (2, self.n)
        )
        train, test = (
            xr.Dataset({"X": (("item", "feature"), x[part]), "Y": ("item", y[part])})
            for part in (0, int(self.fault != "copied_test"))
        )
        truth = xr.Dataset({"beta": ("feature", beta), "sd": sd})
        return Problem(train, test, truth.drop_vars(["sd"] * (self.fault == "partial_truth")))

    def log_likelihood(self, draws, data):
        if self.fault != "by_position":
            draws, data = draws.transpose("draw", ...), data.transpose("item", ...)
        mean, sd = draws["beta"].values @ data["X"].values.T, draws["sd"].values[:, None]
        sd = sd.mean() if self.fault == "mixes_draws" else sd
        y = data["Y"].values - (self.fault == "mixes_rows") * data["Y"].values.mean()
        values = stats.norm.logpdf(y, mean, sd)
        return values if self.fault == "unlabelled" else xr.DataArray(values, dims=("draw", "item"))

    def likelihood_sums(self, draws, data):
        if self.fault != "averaged_sums":
            return None
        values = self.log_likelihood(draws, data).values
        return values.sum(axis=1), np.log(np.exp(values).mean(axis=0))

    def log_joint(self, values, data):
        sd = values["sd"] ** (2 if self.fault == "other_joint" else 1)
        residuals = data["Y"].values - data["X"].values @ values["beta"]
        prior = stats.norm.logpdf(values["beta"]).sum()
        prior += stats.lognorm.logpdf(values["sd"], 0.2, scale=np.exp(0.5))
        return prior + stats.norm.logpdf(residuals, 0, sd).sum()


@hookimpl
def pplbench_models():
    args = {"n": {"default": 100}, "fault": {"default": "none"}}
    return [ModelInfo(m, f"{__name__}:{m.title()}", args=args) for m in ("mixture", "regression")]
