"""NumPyro's NUTS on logistic regression, without pplbench: one scan, compiled ahead.

python -P benchmarks/bare/numpyro.py DATA.npz NUM_WARMUP NUM_DRAWS SEED...
"""

import json
import os
import sys
import time
from typing import Any

import jax
import numpy as np
import numpyro
import numpyro.distributions as dist
from numpyro.infer import NUTS


def main() -> None:
    os.environ["NPROC"] = "1"  # XLA reads it when it first computes.
    numpyro.enable_x64()
    data = np.load(sys.argv[1])
    num_warmup, num_draws, *seeds = map(int, sys.argv[2:])

    def model(columns: jax.Array, y: jax.Array) -> None:
        alpha = numpyro.sample("alpha", dist.Normal(0.0, float(data["alpha_scale"])))
        with numpyro.plate("feature", int(data["k"])):
            prior = dist.Normal(float(data["beta_loc"]), float(data["beta_scale"]))
            beta = numpyro.sample("beta", prior)
        numpyro.sample("Y", dist.Bernoulli(logits=alpha + beta @ columns), obs=y)

    def run(key: jax.Array, *arrays: jax.Array) -> dict[str, jax.Array]:
        kernel = NUTS(model)

        def step(state: Any, _: None) -> tuple[Any, dict[str, jax.Array]]:
            state = kernel.sample(state, arrays, {})
            return state, state.z | {"steps": state.num_steps}

        state = kernel.init(key, num_warmup, None, arrays, {})
        return jax.lax.scan(step, state, length=num_warmup + num_draws)[1]

    arrays = jax.device_put((np.ascontiguousarray(data["X"].T), data["Y"]))
    keys = [jax.random.key(seed) for seed in seeds]
    compiled = jax.jit(run).lower(keys[0], *arrays).compile()
    started = time.perf_counter()
    draws = [jax.device_get(compiled(key, *arrays)) for key in keys]
    infer_s = time.perf_counter() - started
    gradients = sum(int(chain["steps"].sum()) for chain in draws)
    print(json.dumps({"infer_s": infer_s, "gradients": gradients}))


if __name__ == "__main__":
    main()
