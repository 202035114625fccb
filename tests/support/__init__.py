"""Helpers and NumPy-only plugins that the tests of several layers share."""

from pathlib import Path

SUPPORT = Path(__file__).parent
PPLS = {"stan", "httpstan", "cmdstanpy", "pymc", "pytensor", "torch", "pyro", "jax", "numpyro"}
