"""Eight schools in Stan, centred."""

from pathlib import Path

from pplbench_long_runs.eight_schools.mapping import parameters, variables

__all__ = ["parameters", "source", "variables"]

source = Path(__file__).with_name("model.stan")
