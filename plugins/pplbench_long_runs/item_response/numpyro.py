"""Item response in NumPyro."""

import jax.numpy as jnp
import numpyro
import numpyro.distributions as dist

from pplbench.worker import Data


def model(data: Data) -> None:
    with numpyro.plate("student", data["num_students"]):
        ability = numpyro.sample("ability", dist.Normal())
    with numpyro.plate("item", data["num_items"]):
        difficulty = numpyro.sample("difficulty", dist.Normal())
        discrimination = jnp.exp(numpyro.sample("log_discrimination", dist.Normal(0.0, 0.5)))
    logits = discrimination[:, None] * (ability - difficulty[:, None])
    numpyro.sample("Y", dist.Bernoulli(logits=logits), obs=data["Y"])
