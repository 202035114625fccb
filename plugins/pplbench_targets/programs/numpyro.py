"""The targets in NumPyro.

Each density is written out as a factor. NumPyro's distributions would work out their normalising
constants at every gradient, which on targets this cheap is much of the time.
"""

from collections.abc import Callable
from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
from numpyro.distributions import ImproperUniform, constraints

from pplbench.worker import Data


@dataclass(frozen=True)
class _Program:
    log_density: Callable[[Data], jax.Array]
    prepare: Callable[[Data], Data] = lambda data: {}

    def model(self, data: Data) -> None:
        numpyro.factor("log_density", self.log_density(data))


def _free(name: str, *shape: int, support: constraints.Constraint = constraints.real) -> jax.Array:
    return numpyro.sample(name, ImproperUniform(support, (), shape))


def _half_squares(z: jax.Array) -> jax.Array:
    return 0.5 * jnp.sum(z * z)


@_Program
def gaussian(data: Data) -> jax.Array:
    return -_half_squares(_free("x", data["dim"]))


def _scaled(data: Data) -> jax.Array:
    return -_half_squares(_free("x", data["dim"]) * data["inverse_sd"])


ill_conditioned_gaussian = _Program(_scaled, lambda data: {"inverse_sd": 1 / data["sd"]})


@_Program
def correlated_gaussian(data: Data) -> jax.Array:
    return -_half_squares(data["whitening"] @ _free("x", data["dim"]))


@_Program
def funnel(data: Data) -> jax.Array:
    omega, x = _free("omega"), _free("x", data["dim"])
    return -(omega**2) / 18 - data["dim"] / 2 * omega - _half_squares(x) * jnp.exp(-omega)


@_Program
def banana(data: Data) -> jax.Array:
    x = _free("x", 2)
    return -(x[0] ** 2) / 200 - (x[1] - 0.03 * (x[0] ** 2 - 100)) ** 2 / 2


@_Program
def rosenbrock(data: Data) -> jax.Array:
    x, y = _free("x", data["pairs"]), _free("y", data["pairs"])
    return -0.5 * jnp.sum((x - 1) ** 2 + (y - x**2) ** 2 / 0.1)


@_Program
def student_t(data: Data) -> jax.Array:
    x, nu = _free("x", data["dim"]), data["nu"]
    return -(nu + 1) / 2 * jnp.sum(jnp.log1p(x * x / nu))


@_Program
def mixture(data: Data) -> jax.Array:
    x = _free("x", data["dim"])
    tilt = data["separation"] / 2 * x[0]  # Each mode is a standard normal, tilted along this axis.
    return jnp.logaddexp(np.log(0.3) - tilt, np.log(0.7) + tilt) - _half_squares(x)


@_Program
def dirichlet(data: Data) -> jax.Array:
    x = _free("x", data["dim"], support=constraints.simplex)
    return jnp.sum((data["alpha"] - 1) * jnp.log(x))


@_Program
def linear_regression(data: Data) -> jax.Array:
    beta, sigma2 = _free("beta", data["dim"]), _free("sigma2", support=constraints.positive)
    misfit = _half_squares(data["Y"] - data["X"] @ beta) + _half_squares(beta / data["beta_scale"])
    power = data["prior_shape"] + 1 + (data["n"] + data["dim"]) / 2
    return -power * jnp.log(sigma2) - (data["prior_scale"] + misfit) / sigma2


def _circuit(data: Data) -> jax.Array:
    x, cosh, sinh = _free("x", data["dim"]), data["cosh_skew"], data["sinh_skew"]
    hypotenuse = jnp.sqrt(1 + x * x)
    y = cosh * x - sinh * hypotenuse  # That is sinh(asinh(x) − skew).
    leaves = -0.5 * ((y[:, None] - data["leaf_mean"]) / data["leaf_sd"]) ** 2 - data["log_sd"]
    top = jax.lax.stop_gradient(leaves.max(axis=1))
    total = jnp.sum(top + jnp.log(cosh - sinh * x / hypotenuse))
    # The regions wait in a queue, and each round joins them in pairs. Rescaling averts underflow.
    queue, weights = jnp.exp(leaves - top[:, None]), data["weights"]
    while count := len(queue) // 2:
        left, right = queue[: 2 * count].reshape(count, 2, -1).swapaxes(0, 1)
        sums = (weights[:count] * left[:, None, :, None] * right[:, None, None, :]).sum(axis=(2, 3))
        top = jax.lax.stop_gradient(sums.max(axis=1))
        total += jnp.sum(jnp.log(top))
        queue, weights = jnp.concatenate([queue[2 * count :], sums / top[:, None]]), weights[count:]
    return total + jnp.log(queue[0, 0])


def _circuit_constants(data: Data) -> Data:
    skew, sd = data["skew"], data["leaf_sd"]
    return {"cosh_skew": np.cosh(skew), "sinh_skew": np.sinh(skew), "log_sd": np.log(sd)}


flow_circuit = _Program(_circuit, _circuit_constants)
