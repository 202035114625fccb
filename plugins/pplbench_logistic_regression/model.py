"""Bayesian logistic regression, with normal priors on the intercept and the weights."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr
from scipy.special import expit

from pplbench import Design, Model, Problem, Variable, read_design, require_room
from pplbench_logistic_regression.bernoulli import log_probability, probability_sums


@dataclass(frozen=True)
class LogisticRegression(Model):
    n: int
    k: int
    alpha_scale: float
    beta_scale: float
    beta_loc: float
    rho: float
    train_frac: float

    row_dim = "item"

    def __post_init__(self) -> None:
        require_room(8 * (self.n + 3) * (self.k + 4), "model.args: the data", "Lower n or k.")

    def variables(self, data: xr.Dataset) -> dict[str, Variable]:
        return {"alpha": Variable(), "beta": Variable({"feature": data["feature"].to_numpy()})}

    def generate(self, seed: int) -> Problem:
        rng = np.random.default_rng(seed)
        alpha = rng.normal(0, self.alpha_scale)
        beta = rng.normal(self.beta_loc, self.beta_scale, self.k)
        x = rng.normal(0, rng.lognormal(0, self.rho, self.k), (self.n, self.k))
        y = (rng.random(self.n) < expit(alpha + x @ beta)).astype(np.int64)
        features = np.arange(self.k)
        train, test = Design(x, y, features).split(self.train_frac, seed=None)
        truth = {"alpha": alpha, "beta": ("feature", beta)}
        return Problem(
            self._described(train), self._described(test), xr.Dataset(truth, {"feature": features})
        )

    def load(self, source: Mapping[str, Any], seed: int) -> Problem:
        design = read_design(source, binary=True)
        train, test = design.split(self.train_frac, seed)
        return Problem(self._described(train), self._described(test), notes=design.notes)

    def log_likelihood(self, draws: xr.Dataset, data: xr.Dataset) -> xr.DataArray:
        against = _weights(draws) @ _signed_design(data)
        return xr.DataArray(log_probability(against), dims=("draw", "item"))

    def likelihood_sums(
        self, draws: xr.Dataset, data: xr.Dataset
    ) -> tuple[np.ndarray, np.ndarray] | None:
        return probability_sums(_weights(draws), _signed_design(data))

    def log_joint(self, values: Mapping[str, np.ndarray], data: xr.Dataset) -> float:
        alpha, beta = values["alpha"], values["beta"]
        return float(
            log_probability(np.append(alpha, beta) @ _signed_design(data)).sum()
            - 0.5 * (alpha / self.alpha_scale) ** 2
            - 0.5 * (((beta - self.beta_loc) / self.beta_scale) ** 2).sum()
        )

    def _described(self, rows: xr.Dataset) -> xr.Dataset:
        return rows.assign_attrs(
            n=rows.sizes["item"],
            k=rows.sizes["feature"],
            alpha_scale=float(self.alpha_scale),
            beta_scale=float(self.beta_scale),
            beta_loc=float(self.beta_loc),
        )


def _weights(draws: xr.Dataset) -> np.ndarray:
    beta = draws.variables["beta"].transpose("draw", "feature").values
    return np.column_stack([draws.variables["alpha"].values, beta])


def _signed_design(data: xr.Dataset) -> np.ndarray:
    """Times the weights, intercept first, it gives the log odds against each row's outcome."""
    x = data.variables["X"].transpose("feature", "item").values
    sign = 1.0 - 2.0 * data.variables["Y"].values
    return np.vstack([sign, x * sign])
