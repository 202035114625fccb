"""The targets in Stan. Sizes and constants are data, so each is compiled once."""

from pathlib import Path
from types import SimpleNamespace


def _program(file: str) -> SimpleNamespace:
    return SimpleNamespace(source=Path(__file__).with_name(file))


# Each name is written out, since that is how pplbench finds the files to hash and to ship.
gaussian = _program("gaussian.stan")
ill_conditioned_gaussian = _program("ill_conditioned_gaussian.stan")
correlated_gaussian = _program("correlated_gaussian.stan")
funnel = _program("funnel.stan")
banana = _program("banana.stan")
rosenbrock = _program("rosenbrock.stan")
student_t = _program("student_t.stan")
mixture = _program("mixture.stan")
dirichlet = _program("dirichlet.stan")
linear_regression = _program("linear_regression.stan")
flow_circuit = _program("flow_circuit.stan")
