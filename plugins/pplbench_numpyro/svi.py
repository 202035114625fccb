"""NumPyro's stochastic variational inference, with its automatic Gaussian guides."""

from typing import Any

import jax
import jax.numpy as jnp
import numpyro
from numpyro import handlers
from numpyro.distributions import ImproperUniform, constraints
from numpyro.infer import SVI, Trace_ELBO
from numpyro.infer.autoguide import AutoDiagonalNormal, AutoMultivariateNormal
from numpyro.infer.util import log_density
from numpyro.optim import Adam

from pplbench.worker import Data, Values
from pplbench_numpyro.approximation import Approximation, Fitted
from pplbench_numpyro.authored import Authored
from pplbench_numpyro.program import (
    Flat,
    flatten,
    init_strategy,
    log_joint,
    require_continuous,
    with_deterministic,
)


class _Gaussian(Approximation):
    guide: Any

    @property
    def gradients(self) -> int:
        return int(self.settings.infer_args["steps"] * self.settings.infer_args["num_particles"])

    def fit(self, key: jax.Array, initial: Values, data: Data) -> Fitted:
        require_continuous(self.program, data, can_enumerate=False)
        program = self._to_fit(data)
        args, model = self.settings.infer_args, program.model
        steps = int(args["steps"])
        guide = self.guide(model, init_loc_fn=init_strategy(program, initial, data))
        # At a constant rate the last iterate is as noisy as the posterior is wide.
        adam = Adam(
            lambda step: args["lr"] * (1 + jnp.cos(jnp.pi * step / steps)) / 2, b2=args["b2"]
        )
        svi = SVI(model, guide, adam, Trace_ELBO(int(args["num_particles"])))
        fit_key, draw_key = jax.random.split(key)
        params, _, losses = svi.run(fit_key, steps, data, progress_bar=False, stable_update=True)

        def draw(key: jax.Array) -> tuple[Values, jax.Array]:
            log_q, trace = log_density(handlers.seed(guide, key), (data,), {}, params)
            values = {
                name: site["value"]
                for name, site in trace.items()
                if site["type"] == "sample" and not site["infer"].get("is_auxiliary")
            }
            return with_deterministic(program, values, data), log_q

        values, log_q = jax.vmap(draw)(jax.random.split(draw_key, self.settings.num_draws))
        return Fitted(values, values, log_q, -losses)

    def log_p(self, point: Any, data: Data) -> jax.Array:
        return log_joint(self._to_fit(data), point, data)

    def _to_fit(self, data: Data) -> Any:
        if isinstance(self.program, Authored):
            return _OneSite(flatten(self.program, data))
        return self.program


class _OneSite:
    """A program as one unconstrained vector, so that a guide fits the density that NUTS samples.

    Given the program itself, a guide would freeze any support that depends on other parameters,
    and SVI would change the model by optimising its `numpyro.param` sites.
    """

    def __init__(self, flat: Flat) -> None:
        self.flat = flat

    def model(self, data: Data) -> None:
        anywhere = ImproperUniform(constraints.real_vector, (), self.flat.start.shape)
        point = numpyro.sample("_pplbench_point", anywhere)
        with handlers.block():
            log_p, values = self.flat.log_density(point), self.flat.constrain(point)
        numpyro.factor("_pplbench_density", log_p)
        for name, value in values.items():
            numpyro.deterministic(name, value)


class MeanField(_Gaussian):
    guide = AutoDiagonalNormal


class FullRank(_Gaussian):
    guide = AutoMultivariateNormal
