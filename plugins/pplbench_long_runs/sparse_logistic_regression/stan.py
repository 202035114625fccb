"""Sparse logistic regression in Stan, non-centred."""

from pathlib import Path

from pplbench_long_runs.sparse_logistic_regression.mapping import parameters, variables

__all__ = ["parameters", "source", "variables"]

source = Path(__file__).with_name("model.stan")
