"""Logistic regression on the German credit table, with standard normal priors."""

from collections.abc import Mapping

import numpy as np
import xarray as xr

from pplbench import Variable
from pplbench_long_runs.densities import bernoulli, normal
from pplbench_long_runs.german_credit.table import read_table
from pplbench_long_runs.posterior import FixedPosterior


class GermanCredit(FixedPosterior):
    name = "german_credit"

    def data(self) -> xr.Dataset:
        return read_table()

    def variables(self, data: xr.Dataset) -> dict[str, Variable]:
        return {"alpha": Variable(), "beta": Variable({"feature": data["feature"].to_numpy()})}

    def log_joint(self, values: Mapping[str, np.ndarray], data: xr.Dataset) -> float:
        alpha, beta = values["alpha"], values["beta"]
        logits = alpha + data["X"].to_numpy() @ beta
        return normal(alpha) + normal(beta) + bernoulli(data["Y"].to_numpy(), logits)
