"""Logistic regression on the German credit table, with a horseshoe prior."""

from collections.abc import Mapping

import numpy as np
import xarray as xr

from pplbench import Variable
from pplbench_long_runs.densities import bernoulli, log_half_cauchy, normal
from pplbench_long_runs.german_credit.table import read_table
from pplbench_long_runs.posterior import FixedPosterior


class SparseLogisticRegression(FixedPosterior):
    name = "sparse_logistic_regression"

    def data(self) -> xr.Dataset:
        return read_table()

    def variables(self, data: xr.Dataset) -> dict[str, Variable]:
        per_feature = Variable({"feature": data["feature"].to_numpy()})
        # Scales are scored as logarithms, because lambda's posterior has no variance.
        return {
            "alpha": Variable(),
            "beta": per_feature,
            "log_tau": Variable(),
            "log_lambda": per_feature,
        }

    def log_joint(self, values: Mapping[str, np.ndarray], data: xr.Dataset) -> float:
        alpha, beta = values["alpha"], values["beta"]
        log_tau, log_lambda = values["log_tau"], values["log_lambda"]
        return (
            log_half_cauchy(log_tau)
            + log_half_cauchy(log_lambda)
            + normal(alpha)
            + normal(beta, np.exp(log_tau + log_lambda))
            + bernoulli(data["Y"].to_numpy(), alpha + data["X"].to_numpy() @ beta)
        )
