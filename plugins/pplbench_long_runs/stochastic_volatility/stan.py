"""Stochastic volatility in Stan, non-centred."""

from pathlib import Path

from pplbench_long_runs.stochastic_volatility.mapping import parameters, variables

__all__ = ["parameters", "source", "variables"]

source = Path(__file__).with_name("model.stan")
