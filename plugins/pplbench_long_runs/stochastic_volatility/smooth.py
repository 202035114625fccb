"""The NumPyro program of the reference run, which has no funnel.

The data fix the slow waves of `h`, and the prior the fast ones, so neither a centred nor a
non-centred form suits all. Here each cosine wave is sampled in units of about its sd given `phi`
and `sigma`.
"""

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
from scipy.fft import dct, idct

from pplbench.worker import Data, Values

# The Fisher information of one return about its log variance. Any value gives the same posterior.
_INFORMATION = 0.5


def model(data: Data) -> None:
    mu = numpyro.sample("mu", dist.Normal())
    phi = numpyro.sample("phi", dist.Beta(20.0, 1.5))
    sigma = numpyro.sample("sigma", dist.HalfNormal())
    u = numpyro.sample("u", dist.ImproperUniform(dist.constraints.real, (), (data["n"],)))
    units = _units(phi, sigma, data["n"])
    h = jax.scipy.fft.idct(units * u, norm="ortho")
    numpyro.factor("jacobian", jnp.log(units).sum())
    numpyro.sample("first", dist.Normal(mu, sigma / jnp.sqrt(1 - phi**2)), obs=h[0])
    numpyro.sample("later", dist.Normal(mu + phi * (h[:-1] - mu), sigma), obs=h[1:])
    numpyro.sample("Y", dist.Normal(0.0, jnp.exp(h / 2)), obs=data["Y"])


def variables(draws: Values, data: Data) -> Values:
    units = _units(draws["phi"][:, None], draws["sigma"][:, None], data["n"])
    return {"h": idct(units * draws["u"], norm="ortho")}


def parameters(values: Values, data: Data) -> tuple[Values, float]:
    units = _units(values["phi"], values["sigma"], data["n"])
    return {**values, "u": dct(values["h"], norm="ortho") / units}, -np.log(units).sum()


def _units(phi: np.ndarray, sigma: np.ndarray, n: int) -> np.ndarray:
    prior_precision = (1 + phi**2 - 2 * phi * np.cos(np.pi * np.arange(n) / n)) / sigma**2
    return (prior_precision + _INFORMATION) ** -0.5
